"""The interface that each engine implements."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from tidegate.warehouse.names import BUILD_STORE_PREFIX
from tidegate.warehouse.sql import quote, relation

Kind = Literal["table", "view"]


class Warehouse(ABC):
    """Methods take SQL in DuckDB's dialect and names as `schema.table`, and work inside `open()`."""

    #: The engine's name in sqlglot.
    dialect: ClassVar[str]
    #: True if nobody else can write while this is open for writing.
    exclusive: ClassVar[bool] = False

    @abstractmethod
    def open(self, *, read_only: bool = False) -> AbstractContextManager[Self]:
        """Connect, waiting for our turn if need be. Calls nest."""

    @abstractmethod
    def rows(self, sql: str) -> list[dict[str, Any]]:
        """Run a query and return all its rows."""

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All of it happens or none, and no other transaction of ours runs meanwhile."""

    @abstractmethod
    def query_columns(self, sql: str) -> dict[str, str]:
        """Each column's type, in order, without running the query."""

    @abstractmethod
    def export(self, sql: str, path: Path) -> None:
        """Write a query's rows as Parquet or CSV, by the path's suffix."""

    @abstractmethod
    def dlt_destination(self) -> Any: ...

    @abstractmethod
    def lend_to_dbt(self) -> AbstractContextManager[dict[str, Any]]:
        """Yield a dbt profile output that works for as long as the block lasts."""

    @abstractmethod
    def add_gx_datasource(self, context: Any, name: str) -> Any: ...

    def exists(self) -> bool:
        """False if there is nothing to open yet."""
        return True

    def from_dialect(self, sql: str) -> str:
        """SQL that was written for this engine, such as a dbt test's, in the form that these methods take."""
        return sql

    def build_name(self, build_id: str, alias: str) -> str:
        """Where dbt builds a model aside. A schema for each build keeps fixed index names from colliding."""
        return f"{BUILD_STORE_PREFIX}{build_id}.{alias}"

    def value(self, sql: str) -> Any:
        """The first value of a query's first row."""
        return next(iter(self.rows(sql)[0].values()))

    def columns(self, name: str) -> dict[str, str]:
        return self.query_columns(f"SELECT * FROM {relation(name)}")

    def count(self, sql: str) -> int:
        return int(self.value(f"SELECT count(*) FROM ({sql}) AS counted"))

    def relations(self) -> dict[str, Kind]:
        listed = self.rows(
            "SELECT table_schema, table_name, table_type FROM information_schema.tables"
            " WHERE table_catalog = current_database()"
        )
        return {
            f"{row['table_schema']}.{row['table_name']}": "view" if row["table_type"] == "VIEW" else "table"
            for row in listed
        }

    def views(self) -> dict[str, str]:
        """Each view's SQL."""
        listed = self.rows(
            "SELECT table_schema, table_name, view_definition FROM information_schema.views"
            " WHERE table_catalog = current_database()"
        )
        return {f"{row['table_schema']}.{row['table_name']}": row["view_definition"] or "" for row in listed}

    def create_schema(self, schema: str) -> None:
        self.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(schema)}")

    def create_table(self, name: str, sql: str) -> None:
        self.create_schema(name.split(".")[0])
        self.execute(f"CREATE TABLE {relation(name)} AS {sql}")

    def create_view(self, name: str, sql: str) -> None:
        self.create_schema(name.split(".")[0])
        self.execute(f"CREATE OR REPLACE VIEW {relation(name)} AS {sql}")

    def point(self, name: str, stored: str) -> None:
        self.create_view(name, f"SELECT * FROM {relation(stored)}")

    def points_at(self, view_sql: str, stored: str) -> bool:
        """Whether a view's SQL, as `views` gives it, is what `point` wrote."""
        return view_sql.replace('"', "").rstrip("; \n").endswith(f"SELECT * FROM {stored}")

    def drop(self, name: str, kind: Kind) -> None:
        self.execute(f"DROP {kind} IF EXISTS {relation(name)}")

    def rename(self, name: str, new_table: str, kind: Kind) -> None:
        self.execute(f"ALTER {kind} {relation(name)} RENAME TO {quote(new_table)}")

    def schemas(self) -> set[str]:
        listed = self.rows(
            "SELECT schema_name FROM information_schema.schemata WHERE catalog_name = current_database()"
        )
        return {row["schema_name"] for row in listed}

    def drop_schema(self, schema: str) -> None:
        self.execute(f"DROP SCHEMA IF EXISTS {quote(schema)}")

    def copy_marts(self, marts: dict[str, str], live_since: datetime) -> None:  # noqa: B027
        """Bring up to date any copy of the live marts (public name: stored name) that this engine's readers need."""
