"""SQL that compares and combines stored tables."""

import re
from collections.abc import Iterable, Mapping, Sequence

from tidegate.warehouse.base import Warehouse
from tidegate.warehouse.sql import quote, quote_all, relation

NUMBER = re.compile(r"(U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|REAL|DOUBLE|DECIMAL|NUMERIC)\b(?!\[)", re.IGNORECASE)


def select_all(name: str) -> str:
    return f"SELECT * FROM {relation(name)}"


def as_text(columns: Iterable[str], sql: str) -> str:
    """The columns as text, so that rows compare even where a type has changed."""
    selected = ", ".join(f"CAST({quote(name)} AS VARCHAR) AS {quote(name)}" for name in columns)
    return f"SELECT {selected} FROM ({sql}) AS typed"


def matches(columns: Sequence[str], others: str) -> str:
    """A condition for `rows_where`: the row equals, in these columns and as text, some row of the query `others`."""
    equal = " AND ".join(
        f"other.{quote(name)} IS NOT DISTINCT FROM CAST(kept.{quote(name)} AS VARCHAR)" for name in columns
    )
    return f"EXISTS (SELECT 1 FROM ({as_text(columns, others)}) AS other WHERE {equal})"


def no_more_often(columns: Sequence[str], one: str, other: str) -> str:
    """The values of these columns, as text, that the query `one` has no more often than `other`."""
    names = quote_all(columns)
    both = " UNION ALL ".join(
        f"SELECT {names}, {weight} AS tidegate_weight FROM ({as_text(columns, sql)}) AS weighed"
        for sql, weight in ((one, 1), (other, -1))
    )
    return f"SELECT {names} FROM ({both}) AS tallied GROUP BY {names} HAVING sum(tidegate_weight) <= 0"


def rows_where(sql: str, condition: str) -> str:
    return f"SELECT * FROM ({sql}) AS kept WHERE {condition}"


def stacked(*parts: tuple[Mapping[str, str], str]) -> str:
    """Queries, each given with its columns' types, joined by name. No column or value is lost."""
    types: dict[str, list[str]] = {}
    for columns, _ in parts:
        for name, kind in columns.items():
            types.setdefault(name, []).append(kind)

    def value(name: str, columns: Mapping[str, str]) -> str:
        kinds = types[name]
        agree = len(set(kinds)) == 1 or all(NUMBER.match(kind) for kind in kinds)
        if name in columns and agree:
            return quote(name)
        return f"CAST({quote(name) if name in columns else 'NULL'} AS {kinds[0] if agree else 'VARCHAR'})"

    def aligned(columns: Mapping[str, str], sql: str) -> str:
        named = ", ".join(f"{value(name, columns)} AS {quote(name)}" for name in types)
        return f"SELECT {named} FROM ({sql}) AS part"

    return " UNION ALL ".join(aligned(columns, sql) for columns, sql in parts)


def same_rows(warehouse: Warehouse, one: str, other: str) -> bool:
    columns = warehouse.columns(one)
    if columns != warehouse.columns(other) or warehouse.count(select_all(one)) != warehouse.count(select_all(other)):
        return False
    names = ", ".join(map(quote, columns))
    tallies = [f"SELECT {names}, count(*) FROM {relation(name)} GROUP BY {names}" for name in (one, other)]
    return warehouse.count(" EXCEPT ".join(tallies)) == 0
