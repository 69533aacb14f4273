"""Rules on how text is written: patterns, date formats and JSON."""

import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

import jsonschema
from dateutil.parser import parse

from tidegate.gx_duckdb.columns import Kind
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.sql import all_of, any_of, is_in, literal, untrue

MOST_VALUES_PARSED = 250_000
#: Look-arounds, back-references and the like, which the database's RE2 lacks.
_PYTHON_ONLY = re.compile(r"\(\?(<?[=!]|P=|[>#(]|[a-z]*[aux])|\\[1-9ZuUN]|([*+?]|[\d,]\})\+|\{,\d")
_ISO_MOMENT = "^[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9]([.][0-9]+)?Z?)?$"


def is_python_only(regex: str) -> bool:
    return bool(_PYTHON_ONLY.search(regex))


def matches_regex(domain: Domain, regex: str) -> str:
    if is_python_only(regex):
        pattern = re.compile(regex)
        return _accepted_by_python(domain, ("regex", regex), lambda text: bool(pattern.search(text)))
    return f"regexp_matches({domain.column.text}, {literal(regex)})"


def matches_like(domain: Domain, pattern: str, escape: str | None) -> str:
    return f"{domain.column.text} LIKE {literal(pattern)}" + (f" ESCAPE {literal(escape)}" if escape else "")


def matches_strftime(domain: Domain, options: dict[str, Any]) -> str:
    time_format, shortcuts = options["strftime_format"], domain.scans.engine.shortcuts()
    surely = shortcuts.surely_formatted(domain.column.text, time_format) if shortcuts else None
    accepts = _parses(lambda text: datetime.strptime(text, time_format))
    return _accepted_by_python(domain, ("strftime", time_format), accepts, surely)


def is_dateutil_parseable(domain: Domain, _: dict[str, Any]) -> str:
    column = domain.column
    surely = None
    if column.kind in (Kind.TEXT, Kind.MOMENT):
        surely = f"regexp_matches({column.text}, '{_ISO_MOMENT}') AND {column.read_as(Kind.MOMENT)} IS NOT NULL"
    return _accepted_by_python(domain, ("dateutil",), _parses(parse), surely)


def is_json(domain: Domain, _: dict[str, Any]) -> str:
    shortcuts = domain.scans.engine.shortcuts()
    surely = shortcuts.surely_json(domain.column.text) if shortcuts else None
    return _accepted_by_python(domain, ("json",), _parses(json.loads), surely)


def matches_json_schema(domain: Domain, options: dict[str, Any]) -> str:
    schema = options["json_schema"]
    validator_class = jsonschema.validators.validator_for(schema)
    validator_class.check_schema(schema)
    # With no registry of its own, the validator would download any address that a $ref names.
    validator = validator_class(schema, registry=jsonschema.validators.SPECIFICATIONS)
    is_parseable = _parses(json.loads)
    return _accepted_by_python(
        domain, ("schema", repr(schema)), lambda text: is_parseable(text) and validator.is_valid(json.loads(text))
    )


def _parses(parser: Callable[[str], object]) -> Callable[[str], bool]:
    def accepts(text: str) -> bool:
        try:
            parser(text)
        except (ValueError, ArithmeticError, RecursionError):
            return False
        return True

    return accepts


def _accepted_by_python(
    domain: Domain, rule: tuple[str, ...], accepts: Callable[[str], bool], surely: str | None = None
) -> str:
    """For rules that a Python parser defines. It sees each distinct value that the database is not sure of, once."""
    column = domain.column
    doubtful = domain.select(f"DISTINCT {column.text} AS value", column.present, surely and untrue(surely))

    def condition() -> str:
        values = [row["value"] for row in domain.scans.engine.rows(f"{doubtful} LIMIT {MOST_VALUES_PARSED + 1}")]
        if len(values) > MOST_VALUES_PARSED:
            raise ValueError(
                f'This rule would parse over {MOST_VALUES_PARSED:,} distinct values of "{column.name}" in Python. '
                "Use a smaller batch, a row condition, or a regular expression with no look-around."
            )
        good = set(filter(accepts, values))
        if 2 * len(good) < len(values):
            return any_of([surely, is_in(column.text, map(literal, sorted(good)))])
        return "NOT " + all_of([is_in(column.text, map(literal, sorted(set(values) - good)))])

    return domain.scans.once((rule, doubtful), condition)
