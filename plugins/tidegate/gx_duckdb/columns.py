"""A column seen as numbers, moments or text, and how it compares with a rule's values and with other columns."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from functools import cached_property
from numbers import Real
from typing import Any

from dateutil.parser import isoparse

from tidegate.gx_duckdb.sql import all_of, any_of, is_in, literal, quote


class Kind(Enum):
    NUMBER = "numbers"
    MOMENT = "dates"
    BOOLEAN = "booleans"
    TEXT = "text"
    OTHER = "other values"


_KINDS = {
    Kind.NUMBER: r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL(\(.*\))?",
    Kind.MOMENT: r"DATE|TIMESTAMP[\w ]*",
    Kind.BOOLEAN: r"BOOLEAN",
    Kind.TEXT: r"VARCHAR(\(\d+\))?|JSON|ENUM\(.*\)",
}
_TIME = "[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)?"
_WITHOUT_ZONE = f"^[0-9]{{4}}(-[0-9]{{2}}(-[0-9]{{2}}({_TIME})?)?)?$"
_WITH_ZONE = f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}{_TIME}(Z| UTC|[+-][0-9]{{2}}(:?[0-9]{{2}})?)$"
#: From here on, a float cannot tell neighbouring integers apart: long ids, for one.
_LONG = 2**53


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    #: The SQL that yields it, where that is not its name.
    expression: str | None = None

    @cached_property
    def kind(self) -> Kind:
        return next((kind for kind, types in _KINDS.items() if re.fullmatch(types, self.type)), Kind.OTHER)

    @property
    def is_float(self) -> bool:
        return self.type in ("FLOAT", "DOUBLE")

    @cached_property
    def value(self) -> str:
        """NaN is missing, as in pandas. DuckDB would rank it above every number."""
        stored = self.expression or quote(self.name)
        if self.is_float:
            return f"CASE WHEN NOT isnan({stored}) THEN {stored} END"
        return f"CAST({stored} AS VARCHAR)" if self.kind is Kind.TEXT and self.type != "VARCHAR" else stored

    @property
    def present(self) -> str:
        return f"{self.value} IS NOT NULL"

    @property
    def text(self) -> str:
        return self.value if self.kind is Kind.TEXT else f"CAST({self.value} AS VARCHAR)"

    @property
    def number(self) -> str:
        return self.read_as(Kind.NUMBER)

    @property
    def conversions(self) -> list[str]:
        """Costly enough for a scan to work each out once, however many checks use it."""
        return [self.read_as(Kind.NUMBER), self.read_as(Kind.MOMENT)] if self.kind is Kind.TEXT else []

    def read_as(self, kind: Kind) -> str:
        """Null where text does not convert."""
        if kind is self.kind:
            return self.value
        if kind is Kind.TEXT:
            return self.text
        if self.kind is Kind.TEXT and kind is not Kind.OTHER:
            return _converted(self.value, kind)
        if (self.kind, kind) == (Kind.BOOLEAN, Kind.NUMBER):
            return f"CAST({self.value} AS INTEGER)"
        raise TypeError(f'The column "{self.name}" is {self.type}, and cannot be compared with {kind.value}.')

    def compare(self, operator: str, value: Any) -> str:
        kind, written = self._operand(value)
        compared = f"{self.read_as(kind)} {operator} {written}"
        if self.kind is Kind.TEXT and _is_long(written):
            return _exact_if_long(self, compared, f"{_whole(self)} {operator} {written}")
        return compared

    def is_among(self, values: Iterable[Any]) -> str:
        """Unknown for text that does not convert, unless the set holds text too."""
        by_kind = defaultdict(list)
        for value in values:
            if is_missing(value):
                continue
            try:
                kind, written = self._operand(value)
                self.read_as(kind)
            except (TypeError, ValueError):
                continue  # No value of this column can equal it.
            by_kind[kind].append(written)
        found = any_of(self._is_in(kind, written) for kind, written in by_kind.items())
        return f"coalesce({found}, FALSE)" if Kind.TEXT in by_kind and len(by_kind) > 1 else found

    def _is_in(self, kind: Kind, literals: list[str]) -> str:
        found = is_in(self.read_as(kind), literals)
        long = list(filter(_is_long, literals)) if self.kind is Kind.TEXT else []
        return _exact_if_long(self, found, is_in(_whole(self), long)) if long else found

    def _operand(self, value: Any) -> tuple[Kind, str]:
        """What to read the column as to compare it with a value, and the value as SQL."""
        if isinstance(value, str):
            value = self._parsed(value)
        if isinstance(value, bool) and self.kind is not Kind.NUMBER:
            return Kind.BOOLEAN, literal(value)
        if isinstance(value, Real | Decimal):
            return Kind.NUMBER, self._number_literal(value)
        if isinstance(value, date):
            return Kind.MOMENT, self._moment_literal(value)
        if self.kind is Kind.OTHER:
            return Kind.OTHER, f"CAST({literal(value)} AS {self.type})"
        return Kind.TEXT, literal(value)

    def _parsed(self, text: str) -> Any:
        if self.kind is Kind.NUMBER:
            return int(text) if text.lstrip("-").isdigit() else float(text)
        return isoparse(text) if self.kind is Kind.MOMENT else text

    def _number_literal(self, value: Any) -> str:
        if abs(value) < (_LONG if isinstance(value, float) else 2**127) and value == int(value):
            return literal(int(value))
        if self.is_float or self.kind is Kind.TEXT:
            # A bare 0.1 is a decimal, whose cast can be one bit away from the column's own 0.1.
            return f"CAST('{value}' AS {self.type if self.is_float else 'DOUBLE'})"
        return literal(value)

    def _moment_literal(self, value: date) -> str:
        """A moment with no zone is in UTC, whatever the connection's zone."""
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if self.type.endswith("TIME ZONE"):
            return literal(moment)
        return literal(
            moment.date() if self.type == "DATE" and moment.time() == time() else moment.replace(tzinfo=None)
        )


def _converted(text: str, kind: Kind) -> str:
    if kind is Kind.NUMBER:
        # The cast alone would accept 'nan', 'inf' and '1_000'.
        number = f"TRY_CAST({text} AS DOUBLE)"
        return (
            f"CASE WHEN abs({number}) <= 1.7976931348623157e308 AND {text} NOT LIKE '%!_%' ESCAPE '!' THEN {number} END"
        )
    if kind is Kind.MOMENT:
        # The cast alone would accept 'infinity' and '1-2-3', refuse a month or a year, and drop an offset.
        whole = f"CASE length({text}) WHEN 4 THEN {text} || '-01-01' WHEN 7 THEN {text} || '-01' ELSE {text} END"
        return (
            f"CASE WHEN regexp_matches({text}, '{_WITHOUT_ZONE}') THEN TRY_CAST({whole} AS TIMESTAMP) "
            f"WHEN regexp_matches({text}, '{_WITH_ZONE}') THEN TRY_CAST({text} AS TIMESTAMPTZ) AT TIME ZONE 'UTC' END"
        )
    return f"CASE lower({text}) WHEN 'true' THEN TRUE WHEN 'false' THEN FALSE END"


def _is_long(written: str) -> bool:
    return written.lstrip("-").isdigit() and abs(int(written)) >= _LONG


def _whole(column: Column) -> str:
    return f"TRY_CAST({column.value} AS DECIMAL(38, 0))"


def _exact_if_long(column: Column, as_floats: str, as_integers: str) -> str:
    long = f"abs({column.number}) >= {_LONG} AND ({as_floats}) IS NOT NULL"
    return f"coalesce(CASE WHEN {long} THEN {as_integers} END, {as_floats})"


def is_missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def compare_columns(left: Column, operator: str, right: Column) -> str:
    """Text is converted to the other column's kind. Two texts are equal as text, and ordered as numbers or dates."""

    def compared_as(kind: Kind) -> str:
        compared = f"{left.read_as(kind)} {operator} {right.read_as(kind)}"
        if kind is not Kind.NUMBER or left.is_float or right.is_float:
            return compared
        text = left if left.kind is Kind.TEXT else right
        return _exact_if_long(text, compared, f"{_whole(left)} {operator} {_whole(right)}")

    kinds = {left.kind, right.kind}
    if kinds == {Kind.TEXT} and operator not in ("=", "<>"):
        return f"coalesce({compared_as(Kind.NUMBER)}, {compared_as(Kind.MOMENT)})"
    if len(kinds) == 1 or Kind.TEXT not in kinds:
        return f"{left.value} {operator} {right.value}"
    (typed,) = kinds - {Kind.TEXT}
    return compared_as(Kind.TEXT if typed is Kind.OTHER else typed)


def within(column: Column, bounds: dict[str, Any]) -> str:
    low, high = bounds.get("min_value"), bounds.get("max_value")
    if low is None and high is None:
        raise ValueError("min_value and max_value cannot both be None")
    if type(low) is type(high) and low > high:  # type: ignore[operator]
        raise ValueError("min_value cannot be greater than max_value")
    return all_of(
        [
            None if low is None else column.compare(">" if bounds.get("strict_min") else ">=", low),
            None if high is None else column.compare("<" if bounds.get("strict_max") else "<=", high),
        ]
    )
