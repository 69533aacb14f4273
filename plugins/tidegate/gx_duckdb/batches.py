"""Which rows of an asset make a batch: all, or those of a year, a month or a day."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from great_expectations.core.partitioners import (
    ColumnPartitionerDaily,
    ColumnPartitionerMonthly,
    ColumnPartitionerYearly,
)
from great_expectations.datasource.fluent import sql_datasource

from tidegate.gx_duckdb.columns import Kind
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.scans import Scans
from tidegate.gx_duckdb.sql import table_name

if TYPE_CHECKING:
    from tidegate.gx_duckdb.engine import DuckDBExecutionEngine


def asset_sql(spec: Mapping[str, Any]) -> str:
    if query := spec.get("query"):
        return query.strip().rstrip("; \t\r\n")
    return f"SELECT * FROM {table_name(str(spec['table_name']), spec.get('schema_name'))}"


def batch_sql(engine: "DuckDBExecutionEngine", spec: Mapping[str, Any]) -> str:
    if "partitioner_method" not in spec:
        return asset_sql(spec)
    name = spec["partitioner_kwargs"]["column_name"]
    whole, moment = dated(engine, spec, name)
    period = spec["batch_identifiers"][name]
    return whole.select("*", *(f"extract({part} FROM {moment}) = {int(number)}" for part, number in period.items()))


def dated(engine: "DuckDBExecutionEngine", spec: Mapping[str, Any], column_name: str) -> tuple[Domain, str]:
    """The whole asset, and the SQL of each row's date."""
    whole = Domain(Scans(engine), asset_sql(spec), {"column": column_name})
    moment = whole.column.read_as(Kind.MOMENT)
    return whole, f"({moment} AT TIME ZONE 'UTC')" if whole.column.type.endswith("TIME ZONE") else moment


def _periods(self: Any, sql_asset: Any) -> list[dict[str, Any]]:
    engine = sql_asset.datasource.get_execution_engine()
    with engine.kept_open():
        whole, moment = dated(engine, sql_asset.spec, self.column_name)
        parts = ", ".join(f'CAST(extract({part} FROM {moment}) AS INTEGER) AS "{part}"' for part in self.param_names)
        return engine.rows(whole.select(f"DISTINCT {parts}", f"extract(year FROM {moment}) IS NOT NULL"))


class Yearly(sql_datasource.SqlPartitionerYear):
    param_defaults = _periods


class Monthly(sql_datasource.SqlPartitionerYearAndMonth):
    param_defaults = _periods


class Daily(sql_datasource.SqlPartitionerYearAndMonthAndDay):
    param_defaults = _periods


PARTITIONERS: dict[Any, Any] = {
    ColumnPartitionerYearly: Yearly,
    ColumnPartitionerMonthly: Monthly,
    ColumnPartitionerDaily: Daily,
}
