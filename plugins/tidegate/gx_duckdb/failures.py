"""The rows that fail a check, and the samples of them that GX's result formats show."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from great_expectations.constants import MAX_RESULT_RECORDS

from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.sql import subquery, untrue


@dataclass(frozen=True)
class Failures:
    count: int
    judged: int
    #: Selects all of them, with the batch's columns.
    sql: str
    #: Selects enough of them for a sample, where that is cheaper.
    sample_sql: str | None = None


def rows_where(domain: Domain, failing: str, among: str | None) -> Failures:
    count, judged = domain.measure(domain.counting(among, failing), domain.counting(among))
    return Failures(count, judged, domain.select("*", among, failing))


def rows_unless(domain: Domain, passing: str) -> Failures:
    """Every row that is not skipped fails, unless the condition is true of it."""
    return rows_where(domain, untrue(passing), domain.not_skipped)


def plain(value: Any) -> Any:
    """A value that GX can store in a result."""
    match value:
        case None | str() | int() | float() | date():
            return value
        case Decimal():
            return float(value)
        case list() | tuple():
            return [plain(item) for item in value]
        case dict():
            return {str(key): plain(item) for key, item in value.items()}
    return str(value)


def first_rows(domain: Domain, select: str, limit: int) -> list[dict[str, Any]]:
    return plain(domain.scans.rows(f"SELECT * FROM {subquery(select)} AS failing LIMIT {int(limit)}"))


def unexpected_rows(domain: Domain, failures: Failures, result_format: dict[str, Any]) -> list[dict[str, Any]]:
    complete = result_format["result_format"] == "COMPLETE"
    limit = MAX_RESULT_RECORDS if complete else min(result_format["partial_unexpected_count"], MAX_RESULT_RECORDS)
    if not (failures.count and limit):
        return []
    return first_rows(domain, failures.sample_sql or failures.sql, min(limit, failures.count))


def unexpected_values(domain: Domain, failures: Failures, result_format: dict[str, Any]) -> list[Any]:
    rows, names = unexpected_rows(domain, failures, result_format), [column.name for column in domain.columns]
    if domain.kwargs.get("column_list"):
        return [{name: row[name] for name in names} for row in rows]
    return [row[names[0]] if len(names) == 1 else tuple(row[name] for name in names) for row in rows]


def unexpected_index_list(domain: Domain, failures: Failures, result_format: dict[str, Any]) -> list[Any] | None:
    if not result_format.get("unexpected_index_column_names"):
        return None
    keys = [domain.named(name).name for name in result_format["unexpected_index_column_names"]]
    rows = unexpected_rows(domain, failures, result_format)
    if rows and result_format.get("exclude_unexpected_values"):
        return [{key: [row[key] for row in rows] for key in keys}]
    return [{name: row[name] for name in [*keys, *(column.name for column in domain.columns)]} for row in rows]


def unexpected_index_query(domain: Domain, failures: Failures, result_format: dict[str, Any]) -> str | None:
    return None if result_format.get("return_unexpected_index_query") is False else failures.sql
