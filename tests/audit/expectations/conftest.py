from datetime import date

import pyarrow as pa
import pytest

from tidegate.audit import Scope, audit
from tidegate.specs import Asset, read_spec
from tidegate.warehouse.duckdb import DuckDBWarehouse

ASSET = Asset(name="figures", table="raw_incoming.figures")
SERIES = {"key": ["id"], "period": "period", "value": "value"}


@pytest.fixture(scope="module")
def warehouse():
    with DuckDBWarehouse().open() as opened:
        opened.create_schema("loads")
        yield opened


@pytest.fixture(scope="module")
def judge(warehouse):
    """Run checks, each a type or (type, kwargs), through a real gate. A load is SQL, or (id, period, value) rows."""

    def store(name, load):
        if not isinstance(load, str):
            cells = [[None if row[index] is None else str(row[index]) for row in load] for index in range(3)]
            columns = [pa.array(column, pa.string()) for column in cells]
            warehouse.connection.register("given", pa.table(columns, ["id", "period", "value"]))
        warehouse.execute(f"CREATE OR REPLACE TABLE {name} AS {load if isinstance(load, str) else 'FROM given'}")
        return {ASSET.table: name}

    def run(published, candidate, *checks, today="2020-01-01", series=SERIES):
        pairs = [(check, {}) if isinstance(check, str) else check for check in checks]
        written = {"series": series, "critical": [{"type": kind, "kwargs": kwargs} for kind, kwargs in pairs]}
        baseline = {} if published is None else store("loads.published", published)
        scope = Scope(warehouse, store("loads.candidate", candidate), baseline, today=date.fromisoformat(today))
        results = audit(None, [read_spec(written, ASSET)], scope).checks
        for result in results:
            if result.failing_rows_sql:
                assert warehouse.count(result.failing_rows_sql) == result.failed_rows
        return results if len(results) > 1 else results[0]

    return run
