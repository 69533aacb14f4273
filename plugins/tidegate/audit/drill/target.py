"""The scratch copy that faults are drawn from. Its SQL runs only on DuckDB."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random
from typing import Any, TypeVar

from tidegate.audit.comparison import number, text
from tidegate.audit.profile.columns import Column, measure_columns
from tidegate.specs import Series
from tidegate.warehouse import Warehouse
from tidegate.warehouse.sql import quote, quote_all

T = TypeVar("T")
#: The delivery's rows, with their place in it and whether they are of the newest period.
COPY, ROW, IS_NEW = "tidegate_drill.delivery", "tidegate_row", "tidegate_is_new"
#: What stands as published: the rows before the newest period, or else an identical earlier delivery.
BASELINE = "tidegate_drill.published"


class CannotApply(Exception):
    """Why a kind of fault cannot be put into this table."""


@dataclass(frozen=True)
class Target:
    warehouse: Warehouse
    columns: Sequence[Column]
    #: Only with a period, and more than one of them.
    series: Series | None
    #: The columns that identify a row, if any are known.
    key: tuple[str, ...]
    #: The oldest earlier load that is still stored.
    earlier: str | None

    @classmethod
    def of(
        cls,
        warehouse: Warehouse,
        live: str,
        series: Series | None,
        key: Sequence[str],
        earlier: str | None,
        apart: bool,
        masked: Collection[str],
    ) -> "Target":
        """`live` selects the delivery. With `apart`, each series has a newest period of its own."""
        rows = warehouse.count(live)
        columns = measure_columns(warehouse, live, rows, masked)
        is_new = "TRUE"
        if series and series.period:
            window = f"OVER (PARTITION BY {quote_all(series.key)})" if apart and series.key else "OVER ()"
            newest = f"coalesce({text(series.period)} = max({text(series.period)}) {window}, FALSE)"
            has_past = warehouse.count(f"SELECT 1 FROM ({live}) QUALIFY NOT {newest} LIMIT 1")
            is_new = newest if has_past else is_new
            key = key or (*series.key, series.period)
        numbered = f"SELECT *, row_number() OVER () AS {ROW} FROM ({live})"
        warehouse.create_table(COPY, f"SELECT *, {is_new} AS {IS_NEW} FROM ({numbered}) ORDER BY {ROW}")
        target = cls(warehouse, columns, None if is_new == "TRUE" else series, tuple(key), earlier)
        warehouse.create_table(BASELINE, target.select(f"NOT {IS_NEW}" if target.series else "TRUE"))
        return target

    @cached_property
    def rows(self) -> int:
        return self.warehouse.count(f"FROM {COPY}")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def period(self) -> str:
        if not self.series or not self.series.period:
            raise CannotApply("it needs `series` in the spec, and two periods or more")
        return self.series.period

    def select(self, where: str = "TRUE", changed: dict[str, str] | None = None) -> str:
        listed = ", ".join(f"{(changed or {}).get(name, quote(name))} AS {quote(name)}" for name in self.names)
        return f"SELECT {listed} FROM (FROM {COPY} WHERE {where})"

    def rewritten(self, column: str, where: str, value: str) -> str:
        """The delivery with other numbers in a column. In `value`, {x} is the number that was there."""
        # Fifteen digits hide the noise of binary arithmetic, and keep the smallest number from turning 0.
        new = f"CAST(printf('%.15g', CAST({value.replace('{x}', number(column))} AS DOUBLE)) AS DOUBLE)"
        is_text = self.column(column).stored_as == "VARCHAR"
        return self.replaced(column, where, f"CAST({new} AS VARCHAR)" if is_text else new)

    def replaced(self, column: str, where: str, value: str) -> str:
        return self.select(changed={column: f"CASE WHEN {where} THEN {value} ELSE {quote(column)} END"})

    def column(self, name: str) -> Column:
        """A spec may spell the name in another case."""
        return next(column for column in self.columns if column.name.lower() == name.lower())

    def number_column(self, random: Random) -> str:
        if self.series and self.series.value:
            return self.column(self.series.value).name
        quantities = (column.name for column in self.columns if column.is_quantity and column.name not in self.key)
        return one_of(random, quantities, "the table has no column of quantities")

    def pick(self, random: Random, where: str, expression: str = ROW) -> Any:
        """One of the distinct values that an expression has in the rows that meet a condition, all equally likely."""
        values = f"SELECT DISTINCT {expression} FROM {COPY} WHERE {where}"
        if not (count := self.warehouse.count(values)):
            raise CannotApply("no row would be changed by it")
        return self.warehouse.value(f"{values} ORDER BY 1 LIMIT 1 OFFSET {random.randrange(count)}")

    def pick_series(self, random: Random, where: str) -> tuple[str, str]:
        """A condition that selects a random series, and words for it that give no value away."""
        if not self.series or not self.series.key:
            raise CannotApply("it needs `series` with a key in the spec")
        identity = f"hash({quote_all(self.series.key)})"
        chosen = f"{identity} = {self.pick(random, where, identity)}"
        return chosen, f"the series of row {self.warehouse.value(f'SELECT max({ROW}) FROM {COPY} WHERE {chosen}'):,}"


def one_of(random: Random, choices: Iterable[T], otherwise: str) -> T:
    if not (listed := list(choices)):
        raise CannotApply(otherwise)
    return random.choice(listed)
