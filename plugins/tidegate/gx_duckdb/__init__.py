"""DuckDB for Great Expectations. Importing this adds `context.data_sources.add_duckdb`."""

from tidegate.gx_duckdb import corrections, metrics  # noqa: F401  (importing them registers them with GX)
from tidegate.gx_duckdb.datasource import DuckDBDatasource, add_connection, add_engine
from tidegate.gx_duckdb.engine import DuckDBExecutionEngine
from tidegate.gx_duckdb.results import Evidence, evidence

__all__ = ["DuckDBDatasource", "DuckDBExecutionEngine", "Evidence", "add_connection", "add_engine", "evidence"]
