"""Arithmetic that must hold between the rows of a long table, to within what rounding can explain."""

from abc import ABC
from typing import ClassVar

from great_expectations.compatibility import pydantic

from tidegate.audit.comparison import number, text
from tidegate.audit.expectations.base import Loads
from tidegate.audit.expectations.probes import EPSILON, Probe
from tidegate.audit.expectations.rows import ValueExpectation
from tidegate.warehouse.sql import literal, quote, quote_all


class IdentityExpectation(ValueExpectation, ABC):
    """A cell that lacks one of the members, as when it is suppressed, is not judged."""

    #: The column whose members the identity relates.
    column: str
    #: With the period, the columns that make a cell, in which each member has one row.
    within: list[str] = []  # noqa: RUF012  (pydantic copies defaults)
    #: Judge only the cells that meet this condition on `within`. Unlike `where_sql`, it needs no pivot of its own.
    cells_sql: str | None = None
    #: The unit to which the figures are rounded.
    rounded_to: float = pydantic.Field(ge=0)

    def needed_columns(self) -> list[str]:
        return [*super().needed_columns(), self.column, *self.within]

    def _pivot(self, loads: Loads, members: list[str], failing: str) -> Probe:
        """A row for each cell and a column for each member. A failing row takes the key of the first member."""
        cell = list(dict.fromkeys([*filter(None, [self.period]), *self.within]))
        keys = [name for name in self.key if name not in (*cell, self.column)]
        member = f"trim({text(self.column)})"
        narrow = [*map(quote, cell + keys), f"{member} AS tg_member", f"{number(self.value)} AS tg_value"]
        source = f"(SELECT {', '.join(narrow)} FROM {loads.candidate} AS tg_row WHERE {self._chosen}) AS tg_members"

        def pick(what: str, member: str) -> str:
            return f"max(CASE WHEN tg_member = {literal(member)} THEN {what} END)"

        key_names = {name: quote(f"{name} of {members[0]}") for name in keys}
        named_by = [f"{literal(members[0])} AS {quote(self.column)}"] if self.column in self.key else []
        return Probe(
            source=source + (f" GROUP BY {quote_all(cell)}" if cell else ""),
            columns=[
                *map(quote, cell),
                *(f"{pick('tg_value', member)} AS {quote(member)}" for member in members),
                *(f"{pick(quote(name), members[0])} AS {alias}" for name, alias in key_names.items()),
            ],
            judged=" AND ".join(
                [f"({self.cells_sql or 'TRUE'}\n)", *(f"{quote(name)} IS NOT NULL" for name in members)]
            ),
            failing=failing,
            shown=[
                *(f"{alias} AS {quote(name)}" for name, alias in key_names.items()),
                *named_by,
                quote_all(cell + members),
            ],
        )


class ExpectPartsToSumToTotal(IdentityExpectation):
    """Each figure, the total too, may be off by half a rounding unit."""

    description: str | None = "The parts add up to their total, within rounding."
    total: str
    parts: list[str] = pydantic.Field(min_items=1)
    less: list[str] = []  # noqa: RUF012
    fault: ClassVar[str] = "totals differ from the sum of their parts"

    def probe(self, loads: Loads) -> Probe:
        members = [self.total, *self.parts, *self.less]
        added = " - ".join([" + ".join(map(quote, self.parts)), *map(quote, self.less)])
        # A double is good to 15 digits, so the sum's own error grows with the figures.
        size = " + ".join(f"abs({quote(member)})" for member in members)
        allowed = f"{len(members) * self.rounded_to / 2} + {EPSILON} + 1e-14 * ({size})"
        return self._pivot(loads, members, f"abs({quote(self.total)} - ({added})) > {allowed}")


class ExpectRateToFollowFromLevels(IdentityExpectation):
    """The rate must be one that the levels could have given before rounding, which allows more in a small group."""

    description: str | None = "The rate follows from its levels, within rounding."
    rate: str
    numerator: str
    denominator: str
    per: float = pydantic.Field(default=100, gt=0)
    #: The unit to which the rate is rounded, if not that of the levels.
    rate_rounded_to: float | None = pydantic.Field(default=None, ge=0)
    fault: ClassVar[str] = "rates do not follow from their levels"

    def probe(self, loads: Loads) -> Probe:
        rate, top, bottom = map(quote, members := [self.rate, self.numerator, self.denominator])
        half = self.rounded_to / 2
        give = (self.rounded_to if self.rate_rounded_to is None else self.rate_rounded_to) / 2 + EPSILON
        # Multiplied out, so that a denominator near zero divides nothing.
        too_high = f"{rate} - {give} > 0 AND ({rate} - {give}) * ({bottom} - {half}) > {self.per} * ({top} + {half})"
        too_low = f"({rate} + {give}) * ({bottom} + {half}) < {self.per} * ({top} - {half})"
        return self._pivot(loads, members, f"({too_high}) OR {too_low} OR {rate} < -{give}")
