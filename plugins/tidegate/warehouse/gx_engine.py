"""GX's checks, run by a warehouse server. They are the very statements that DuckDB is given, translated."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tidegate.gx_duckdb import DuckDBExecutionEngine
from tidegate.gx_duckdb.sql import subquery
from tidegate.warehouse.base import Warehouse


class ServerExecutionEngine(DuckDBExecutionEngine):
    def __init__(self, warehouse: Warehouse, name: str) -> None:
        super().__init__(name=name)
        self.warehouse = warehouse

    @contextmanager
    def kept_open(self) -> Iterator[None]:
        with super().kept_open(), self.warehouse.open(read_only=True):
            yield

    def rows(self, sql: str) -> list[dict[str, Any]]:
        with self.kept_open():
            return self.warehouse.rows(sql)

    def columns(self, sql: str) -> dict[str, str]:
        with self.kept_open():
            return self.warehouse.query_columns(subquery(sql)[1:-1])

    def shortcuts(self) -> None:
        return None
