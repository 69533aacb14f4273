"""The rows of an asset that a spec judges: all of them, or one month's."""

import re
from dataclasses import dataclass
from functools import cached_property

from tidegate.audit.scope import Scope
from tidegate.errors import TidegateError
from tidegate.specs import Asset
from tidegate.specs.written import BatchDefinition
from tidegate.warehouse import Warehouse
from tidegate.warehouse.sql import literal, quote

#: The first seven characters of 2020, 2020-04, 2020-04-15 and 2019/2020.
_PERIOD = re.compile(r"\d{4}([-/]\d\d)?")


@dataclass(frozen=True)
class Rows:
    warehouse: Warehouse
    sql: str
    #: Why no check applies to these rows, if none does.
    not_applicable: str = ""

    @cached_property
    def empty(self) -> bool:
        return not self.warehouse.rows(f"SELECT 1 AS found FROM ({self.sql}) AS batch LIMIT 1")

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.warehouse.query_columns(f"{self.sql}\n"))


def rows_of(asset: Asset, batch_definition: BatchDefinition, scope: Scope) -> Rows:
    whole = scope.select(asset)
    if batch_definition == "full":
        return Rows(scope.warehouse, whole)
    if scope.month and not re.fullmatch(r"\d{4}-(0[1-9]|1[0-2])", scope.month):
        raise TidegateError(f"{scope.month} is no month. Write it as YYYY-MM.")
    period = f"substr(CAST({quote(asset.by_month or '')} AS VARCHAR), 1, 7)"
    found = {
        row["period"] for row in scope.warehouse.rows(f"SELECT DISTINCT {period} AS period FROM ({whole}) AS batch")
    }
    periods = {text for text in found if text and _PERIOD.fullmatch(text)}
    if found and not periods:
        raise TidegateError(f"No value of {asset.by_month} reads as 2020, 2020-04 or 2020-04-15, so it has no months.")
    if not periods:
        return Rows(scope.warehouse, whole)
    # A row dated by its year alone belongs to each month of that year.
    wanted = periods & {scope.month, scope.month[:4]} if scope.month else {max(periods)}
    if not wanted:
        return Rows(scope.warehouse, whole, f"Does not apply: {asset.name} has no rows for {scope.month}.")
    listed = ", ".join(map(literal, sorted(wanted)))
    return Rows(scope.warehouse, f"SELECT * FROM ({whole}) AS batch WHERE {period} IN ({listed})")
