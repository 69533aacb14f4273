"""Joins the scans of several files, and finds the months of their rows."""

from collections.abc import Sequence

from tidegate.errors import nearest
from tidegate.ingest.declared.places import MONTH
from tidegate.ingest.files import explain
from tidegate.ingest.files.failures import refusal
from tidegate.ingest.source import Scan
from tidegate.warehouse.sql import literal, quote

SOURCE_MONTH = "source_month"


def stacked(scans: Sequence[Scan]) -> Scan:
    """All their rows, by column name. A column that a file lacks is null in its rows."""
    if len(scans) == 1:
        return scans[0]
    # In halves, since DuckDB limits how deep a query nests.
    first, second = stacked(scans[: len(scans) // 2]), stacked(scans[len(scans) // 2 :])
    columns = tuple(dict.fromkeys(first.columns + second.columns))
    return Scan(f"SELECT * FROM (({first.sql}) UNION ALL BY NAME ({second.sql}))", columns)


def with_month(scan: Scan, month: str, name: str) -> Scan:
    if SOURCE_MONTH in scan.columns:
        raise refusal(name, f"it already has a column {SOURCE_MONTH}. Declare `period: {SOURCE_MONTH}`")
    return Scan(f"SELECT *, {literal(month)} AS {SOURCE_MONTH} FROM ({scan.sql})", (*scan.columns, SOURCE_MONTH))


def rows_by_month(scan: Scan, period: str, name: str) -> dict[str | None, int]:
    """Rows whose `period` names no month are counted under None."""
    import duckdb

    if period not in scan.columns:
        raise refusal(
            name, f"the `period` {period} is not among its columns. {nearest(period, scan.columns).rstrip('.')}"
        )
    month = f"nullif(regexp_extract(CAST({quote(period)} AS VARCHAR), '^{MONTH}'), '')"
    try:
        with duckdb.connect() as connection:
            return dict(connection.execute(f"SELECT {month}, count(*) FROM ({scan.sql}) GROUP BY 1").fetchall())
    except duckdb.Error as error:
        raise explain(error) or error from None
