"""DuckDB: one file, which one process at a time may write."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import duckdb

from tidegate.errors import TemporaryError, TidegateError
from tidegate.warehouse.base import Warehouse
from tidegate.warehouse.sql import literal, quote, relation

log = logging.getLogger(__name__)
#: Larger work spills to disk beside the database file.
MEMORY_LIMIT = "3GB"


class DuckDBWarehouse(Warehouse):
    dialect = "duckdb"
    exclusive = True

    def __init__(self, path: Path | None = None, lock_timeout: float = 900) -> None:
        """With no path, the warehouse is in memory and lasts while it is open."""
        self.path = path
        self.lock_timeout = lock_timeout
        self._connection: duckdb.DuckDBPyConnection | None = None

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        assert self._connection is not None, "the warehouse is not open"
        return self._connection

    def exists(self) -> bool:
        return self.path is None or self.path.exists()

    @contextmanager
    def open(self, *, read_only: bool = False) -> Iterator[Self]:
        if self._connection is not None:
            yield self
            return
        with self._connect_in_turn(read_only) as self._connection:
            try:
                self.execute(f"SET memory_limit = '{MEMORY_LIMIT}'; SET enable_progress_bar = false")
                yield self
            finally:
                self._connection = None

    def _connect_in_turn(self, read_only: bool) -> duckdb.DuckDBPyConnection:
        """DuckDB's own lock on the file is the queue: it covers other programs too, and a kill frees it."""
        if self.path is None:
            return duckdb.connect()
        if read_only and not self.exists():
            raise TidegateError(f"There is no warehouse at {self.path} yet. Make it with `tidegate run`.")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        started, told = time.monotonic(), False
        while True:
            try:
                return duckdb.connect(self.path, read_only=read_only)
            except duckdb.IOException as error:
                if "lock" not in str(error).lower().replace(str(self.path).lower(), ""):
                    raise TidegateError(f"Cannot open the warehouse: {error}") from error
                waited = time.monotonic() - started
                if waited > self.lock_timeout:
                    raise TemporaryError(
                        f"Waited {self.lock_timeout:g} s for the warehouse. {error}\n"
                        "No data changed. Close that program, then run again."
                    ) from None
                if waited > 2 and not told:
                    log.warning("Waiting for the warehouse. %s", error)
                    told = True
                time.sleep(0.05)

    def rows(self, sql: str) -> list[dict[str, Any]]:
        result = self.connection.execute(sql)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def execute(self, sql: str) -> None:
        self.connection.execute(sql)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()

    def query_columns(self, sql: str) -> dict[str, str]:
        return {
            row["column_name"]: row["column_type"] for row in self.rows(f"DESCRIBE SELECT * FROM ({sql}) AS described")
        }

    def export(self, sql: str, path: Path) -> None:
        kind = "parquet" if path.suffix.lower() == ".parquet" else "csv"
        self.execute(f"COPY ({sql}) TO {literal(path)} (FORMAT {kind})")

    def dlt_destination(self) -> Any:
        import dlt

        return dlt.destinations.duckdb(self.connection)

    @contextmanager
    def lend_to_dbt(self) -> Iterator[dict[str, Any]]:
        # dbt runs in this process and so shares our instance of the database, which holds the file for it.
        with self.open():
            yield {"type": "duckdb", "path": str(self.path), "keep_open": False, "threads": 2}

    def add_gx_datasource(self, context: Any, name: str) -> Any:
        from tidegate.gx_duckdb import add_connection

        return add_connection(context, name, self.connection)

    def copy_marts(self, marts: dict[str, str], live_since: datetime) -> None:
        """Replace the copy of the marts that dashboards may keep open."""
        if self.path is None or not marts:
            return
        copy = self.path.with_stem(f"{self.path.stem}_marts")
        if copy.exists() and copy.stat().st_mtime >= live_since.replace(tzinfo=UTC).timestamp():
            return
        draft = copy.with_name(f"{copy.name}.draft")
        for leftover in (draft, Path(f"{draft}.wal")):
            leftover.unlink(missing_ok=True)
        self.execute(f"ATTACH {literal(draft)} AS tidegate_copy")
        try:
            for public, stored in marts.items():
                self.execute(f"CREATE SCHEMA IF NOT EXISTS tidegate_copy.{quote(public.split('.')[0])}")
                self.execute(f"CREATE TABLE tidegate_copy.{relation(public)} AS FROM {relation(stored)}")
        finally:
            self.execute("DETACH tidegate_copy")
        # A log left by a reader who wrote to the old copy would make the new one unopenable.
        Path(f"{copy}.wal").unlink(missing_ok=True)
        draft.replace(copy)
