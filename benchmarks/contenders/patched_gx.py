"""Stock GX through duckdb-engine, with only the patches without which these checks cannot run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb_engine
import great_expectations as gx
import sqlalchemy as sa
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.execution_engine import SqlAlchemyExecutionEngine
from sqlalchemy.dialects import postgresql

from benchmarks.contenders import Check, as_expectation, contend


def get_columns(_: Any, connection: Any, table_name: str, schema: str | None = None, **__: Any) -> list[Any]:
    """The reflection that duckdb-engine inherits from Postgres fails on pg_collation."""
    described = connection.execute(sa.text(f"DESCRIBE {schema}.{table_name}")).fetchall()
    types = {name: getattr(sa, kind.partition("(")[0], sa.types.NullType)() for name, kind, *_ in described}
    return [{"name": name, "type": kind, "nullable": True, "default": None} for name, kind in types.items()]


def execute_query(self: Any, query: Any) -> Any:
    """GX closes the connection before it fetches, whereupon duckdb-engine returns no rows."""
    with self.get_connection() as connection:
        return connection.execute(query).freeze()()


@contextmanager
def patched_source(context: Any, database: str) -> Iterator[Any]:
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    source = context.data_sources.add_sql(
        "warehouse", connection_string=f"duckdb:///{database}", kwargs={"connect_args": {"read_only": True}}
    )
    source.get_execution_engine().dialect_module = postgresql  # GX knows no regular expressions for DuckDB.
    yield source
    source.get_execution_engine().close()
    source.get_engine().dispose()


def failed_checks(database: str, checks: list[Check]) -> list[str]:
    with patched_source(gx.get_context(mode="ephemeral"), database) as source:
        asset = source.add_table_asset("lfs", "lfs", schema_name="raw")
        suite = gx.ExpectationSuite("lfs")
        for check in checks:
            kind, kwargs = as_expectation(check)
            suite.add_expectation(getattr(gx.expectations, kind)(**kwargs, meta={"id": check["id"]}))
        results: list[Any] = asset.add_batch_definition_whole_table("all").get_batch().validate(suite).results
    for result in results:
        assert result.exception_info.get("raised_exception") is False, result.exception_info
    return [result.expectation_config.meta["id"] for result in results if not result.success]


duckdb_engine.Dialect.get_columns = get_columns  # type: ignore[method-assign, assignment]
SqlAlchemyExecutionEngine.execute_query = execute_query  # type: ignore[method-assign]
if __name__ == "__main__":
    contend(failed_checks)
