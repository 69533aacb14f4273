"""Quoting. Tidegate's own SQL is written in DuckDB's dialect; other engines translate it."""

from collections.abc import Iterable
from datetime import datetime


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def quote_all(identifiers: Iterable[str]) -> str:
    return ", ".join(map(quote, identifiers))


def relation(name: str) -> str:
    """`schema.table`, quoted."""
    return ".".join(map(quote, name.split(".", 1)))


def literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool() | int():
            return str(value)
        case datetime():
            return f"CAST('{value.replace(tzinfo=None).isoformat(' ', 'microseconds')}' AS TIMESTAMP)"
    return "'" + str(value).replace("\0", "").replace("'", "''") + "'"
