"""Finds the columns that identify a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

from tidegate.audit.profile.columns import Column
from tidegate.warehouse import Warehouse
from tidegate.warehouse.sql import quote_all

MAX_KEYS = 5
#: Combinations are sought among this many columns, those with the most values.
MAX_KEY_COLUMNS = 6
#: Most combinations repeat within this many rows, and need no pass over the table.
HEAD_ROWS = 20_000


@dataclass(frozen=True)
class Table:
    warehouse: Warehouse
    sql: str
    rows: int
    columns: Sequence[Column]

    def is_unique(self, key: Sequence[Column]) -> bool:
        if prod(column.distinct + bool(column.nulls) for column in key) < self.rows:
            return False
        if any(column.distinct == self.rows for column in key):
            return True
        names = quote_all(column.name for column in key)

        def distinct(limit: int) -> int:
            return self.warehouse.count(
                f"SELECT DISTINCT * FROM (SELECT {names} FROM ({self.sql}) AS tg_row LIMIT {limit}) AS keyed"
            )

        return all(distinct(limit) == limit for limit in sorted({min(HEAD_ROWS, self.rows), self.rows}))


def candidate_keys(table: Table) -> list[tuple[str, ...]]:
    """The smallest sets of up to three columns that are unique and never null. Quantities are unique only by chance."""
    usable = [column for column in table.columns if not column.nulls and column.kind != "decimal"]
    if single := [column for column in usable if column.distinct == table.rows]:
        return [(column.name,) for column in sorted(single, key=lambda column: not column.is_identifier)[:MAX_KEYS]]
    varied = sorted((column for column in usable if not column.is_quantity), key=lambda column: -column.distinct)
    for size in (2, 3):
        for key in combinations(varied[:MAX_KEY_COLUMNS], size):
            if table.is_unique(key):
                return [tuple(column.name for column in usable if column in key)]
    return []
