"""Registers each metric for the DuckDB engine. Those not named here are inherited from GX's SQL engine."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from great_expectations.constants import MAX_DISTINCT_VALUES, MAX_RESULT_RECORDS
from great_expectations.data_context.data_context.context_factory import project_manager
from great_expectations.exceptions import MetricProviderError
from great_expectations.expectations.metrics.metric_provider import MetricProvider
from great_expectations.expectations.registry import get_metric_kwargs, register_metric

from tidegate.gx_duckdb import aggregates, failures
from tidegate.gx_duckdb.columns import Kind
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.engine import CALCULATIONS, DuckDBExecutionEngine
from tidegate.gx_duckdb.rules import RULE_NAMES, Options, find_failures
from tidegate.gx_duckdb.sql import fill_batch, subquery, untrue
from tidegate.gx_duckdb.type_names import type_class

MOST_ROWS_COMPARED = 1_000_000


class SharedScanMetric(MetricProvider):
    """Depends on no other metric, so that GX asks for all of a validation's metrics at once."""

    @classmethod
    def get_evaluation_dependencies(cls, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}


def _register(name: str, calculation: Callable[[Domain, Options], Any], *new_keys: str) -> None:
    try:
        known = get_metric_kwargs(name)
        domain_keys, value_keys = known["metric_domain_keys"], known["metric_value_keys"]
    except MetricProviderError:
        domain_keys, value_keys = ("batch_id", "row_condition", "condition_parser"), new_keys
    CALCULATIONS[name] = calculation
    register_metric(name, domain_keys, value_keys, DuckDBExecutionEngine, SharedScanMetric, calculation)


def _register_rule(rule: str) -> None:
    def summary(summarise: Callable[..., Any], domain: Domain, options: Options) -> Any:
        return summarise(domain, find_failures(rule, domain, options), options["result_format"])

    _register(f"{rule}.unexpected_count", lambda domain, options: find_failures(rule, domain, options).count)
    if not rule.startswith("column_values."):
        _register(f"{rule}.filtered_row_count", lambda domain, _: domain.count(domain.not_skipped))
    for summarise in (
        failures.unexpected_values,
        failures.unexpected_rows,
        failures.unexpected_index_list,
        failures.unexpected_index_query,
    ):
        _register(f"{rule}.{summarise.__name__}", partial(summary, summarise))


def query_failures(domain: Domain, query: str) -> failures.Failures:
    sql = fill_batch(query, domain.sql)
    (count,) = domain.scans.aggregates(f"{subquery(sql)} AS unexpected", ["count(*)"])
    return failures.Failures(count, count, sql)


def _unexpected_query_rows(domain: Domain, options: Options) -> list[dict[str, Any]]:
    found = query_failures(domain, options["unexpected_rows_query"])
    return failures.first_rows(domain, found.sql, min(found.count, MAX_RESULT_RECORDS)) if found.count else []


def _rows_to_compare(engine: Any, sql: str) -> list[dict[str, Any]]:
    """GX's own engines compare only the first 200 rows of each side."""
    if isinstance(engine, DuckDBExecutionEngine):
        rows = engine.rows(f"SELECT * FROM {subquery(sql)} AS compared LIMIT {MOST_ROWS_COMPARED + 1}")
    else:
        with engine.get_connection() as connection:
            rows = [row._asdict() for row in connection.exec_driver_sql(sql).fetchmany(MOST_ROWS_COMPARED + 1)]
    if len(rows) > MOST_ROWS_COMPARED:
        raise ValueError(f"A query to compare gives over {MOST_ROWS_COMPARED:,} rows. Aggregate it, or use a join.")
    return rows


def _comparison_rows(domain: Domain, options: Options) -> list[dict[str, Any]]:
    engine, name = domain.scans.engine, options["comparison_data_source_name"]
    # GX looks in the current context, where this source's name may belong to another database.
    if name != engine.source_name:
        engine = project_manager.get_datasources()[name].get_execution_engine()
    return _rows_to_compare(engine, options["comparison_query"])


def _head(domain: Domain, options: Options) -> pd.DataFrame:
    limit = (
        "" if options.get("fetch_all") else f" LIMIT {int(5 if options.get('n_rows') is None else options['n_rows'])}"
    )
    return pd.DataFrame(domain.scans.rows(domain.select("*") + limit), columns=list(domain.batch_columns))


def _outside(domain: Domain, options: Options) -> str:
    return untrue(domain.column.is_among(options["value_set"]))


def _values_outside(domain: Domain, options: Options) -> list[Any]:
    if not find_failures("column_values.in_set", domain, options).count:
        return []
    return aggregates.distinct_values(
        domain, _outside(domain, options), limit=options.get("limit") or MAX_DISTINCT_VALUES
    )


def _count_outside(domain: Domain, options: Options) -> int:
    if not find_failures("column_values.in_set", domain, options).count:
        return 0
    return aggregates.distinct_count(domain, _outside(domain, options))


def _non_null_proportion(domain: Domain, _: Options) -> float:
    missing = find_failures("column_values.nonnull", domain, {})
    return (missing.judged - missing.count) / missing.judged if missing.judged else 0


def _refuse(_: Domain, options: Options) -> None:
    raise ValueError(options["reason"])


_METRICS: dict[str, Callable[[Domain, Options], Any]] = {
    "check.error": _refuse,
    "batch.sql": lambda d, _: d.sql,
    "table.row_count": lambda d, _: d.count(),
    "table.columns": lambda d, _: list(d.batch_columns),
    "table.column_count": lambda d, _: len(d.batch_columns),
    "table.column_types": lambda d, _: [{"name": n, "type": type_class(c.type)()} for n, c in d.batch_columns.items()],
    "table.head": _head,
    "column.min": lambda d, _: aggregates.extreme(d, "min"),
    "column.max": lambda d, _: aggregates.extreme(d, "max"),
    "column.mean": lambda d, _: aggregates.mean(d),
    "column.sum": lambda d, _: aggregates.total(d),
    "column.standard_deviation": lambda d, _: aggregates.standard_deviation(d),
    "column.median": lambda d, _: aggregates.quantiles(d, [0.5], "linear")[0],
    "column.quantile_values": lambda d, o: aggregates.quantiles(
        d, o["quantiles"], o.get("allow_relative_error") or "nearest"
    ),
    "column.unconverted_count": lambda d, _: aggregates.unconverted(d).count if d.column.kind is Kind.TEXT else 0,
    "column.most_common_value": lambda d, o: aggregates.most_common(d, bool(o.get("as_numbers"))),
    "column.value_counts": lambda d, o: aggregates.value_counts(d, o.get("sort")),
    "column.histogram": lambda d, o: aggregates.histogram(d, o["bins"]),
    "column.non_null_count": lambda d, _: d.count(d.not_skipped),
    "column.non_null_proportion": _non_null_proportion,
    "column.unique_proportion": lambda d, _: aggregates.distinct_count(d) / (d.count(d.not_skipped) or 1),
    "column.distinct_values": lambda d, _: set(aggregates.distinct_values(d)),
    "column.distinct_values.count": lambda d, _: aggregates.distinct_count(d),
    "column.distinct_values.not_in_set": _values_outside,
    "column.distinct_values.not_in_set.count": _count_outside,
    "column.distinct_values.missing_from_column": lambda d, o: aggregates.missing_from_column(d, o["value_set"]),
    "column.distinct_values.missing_from_column.count": lambda d, o: len(
        aggregates.missing_from_column(d, o["value_set"])
    ),
    "column_values.nonnull.count": lambda d, _: d.count(d.not_skipped),
    "column_values.between.count": aggregates.count_between,
    "unexpected_rows_query.row_count": lambda d, o: query_failures(d, o["unexpected_rows_query"]).count,
    "unexpected_rows_query.table": _unexpected_query_rows,
    "base_query.table": lambda d, o: _rows_to_compare(d.scans.engine, fill_batch(o["base_query"], d.sql)),
    "comparison_query.data_source_table": _comparison_rows,
}

for _name, _calculation in _METRICS.items():
    _register(_name, _calculation)
for _name in RULE_NAMES:
    _register_rule(_name)
_register("query.rows", lambda d, o: d.scans.rows(fill_batch(o["query"], d.sql)), "query")
