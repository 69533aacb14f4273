"""Loads a delivery into a table of its own, with dlt."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dlt
import duckdb
from dlt.common import json as dlt_json
from dlt.common.runtime.run_context import RunContext, switched_run_context
from dlt.pipeline.exceptions import PipelineStepFailed

from tidegate.errors import TemporaryError, TidegateError, without_secrets
from tidegate.ingest.files import column_name, explain
from tidegate.ingest.source import InWarehouse, Scan
from tidegate.warehouse import Warehouse
from tidegate.warehouse.duckdb import DuckDBWarehouse
from tidegate.warehouse.parquet import NAMES_AS_GIVEN, ParquetFiles
from tidegate.warehouse.server import ServerWarehouse
from tidegate.warehouse.sql import quote, quote_all, relation

#: dlt puts a value that does not fit its column's type in a column with this suffix, and leaves a null behind.
VARIANT = re.compile(r"▶v_\w+$")
BOOKKEEPING = ("_dlt_id", "_dlt_load_id")
DLT_SETTINGS = {
    "normalize.model_normalizer.add_dlt_load_id": False,
    "normalize.model_normalizer.add_dlt_id": False,
    # Airflow does the retrying, and a bad file is no better the fifth time.
    "load.raise_on_max_retries": 1,
    # Each file on its way to a server takes memory, and dlt would send twenty at once.
    "load.workers": 3,
}


@contextmanager
def dlt_settings_of(root: Path) -> Iterator[None]:
    """Make dlt read the project's .dlt folder, wherever the process was started."""
    with switched_run_context(RunContext(str(root))):
        yield


class Loader:
    """One attempt. A fresh pipeline each time means no stale schema, and no package left over from a failure."""

    def __init__(self, table: str, stored: str, scratch: Path, cursor: str | None) -> None:
        self.stored, self.landed = stored, f"{stored}_dlt"
        self.table, self.folder = table, scratch / "dlt"
        self.named: dict[str, None] = {}
        self._attach(destination=None)
        self.schema = dlt.Schema(table, normalizers=NAMES_AS_GIVEN.copy())
        if cursor:
            with self.pipeline.managed_state() as state:
                state["sources"] = dlt_json.typed_loads(cursor)

    def _attach(self, destination: Any) -> None:
        dataset = self.stored.split(".")[0]
        self.pipeline = dlt.pipeline(self.table, str(self.folder), destination=destination, dataset_name=dataset)
        self.pipeline.config.restore_from_destination = False

    @property
    def cursor(self) -> str | None:
        """dlt's incremental state after this load."""
        state = self.pipeline.state.get("sources")
        return dlt_json.typed_dumps(state) if state else None

    def extract(self, data: Any) -> None:
        """Pull a resource's rows now, before the warehouse is opened, so that a slow API holds up nobody."""
        self.data = data
        if not isinstance(data, InWarehouse | Scan):
            data.max_table_nesting = 0
            with _errors_explained():
                self._extract(data.add_map(self._note_columns), self.landed)

    def _note_columns(self, item: Any) -> Any:
        """dlt forgets a column that is null in every row."""
        self.named |= dict.fromkeys(item if isinstance(item, dict) else getattr(item, "column_names", {}))
        return item

    def load(self, warehouse: Warehouse) -> bool:
        """Write what was extracted to the stored name. False if it held nothing, not even columns."""
        with _errors_explained():
            if isinstance(warehouse, ServerWarehouse):
                return self._load_on_server(warehouse)
            assert isinstance(warehouse, DuckDBWarehouse)
            return self._load_on_duckdb(warehouse)

    def _load_on_duckdb(self, warehouse: DuckDBWarehouse) -> bool:
        self._attach(warehouse.dlt_destination())
        match self.data:
            case InWarehouse():
                self._copy(warehouse, self.data.name)
            case Scan():
                self._load_scan(warehouse, self.data)
            case _:
                return self._load_resource(warehouse)
        return True

    def _load_on_server(self, warehouse: ServerWarehouse) -> bool:
        """A local DuckDB reads and types the delivery, as it would as the warehouse, and makes Parquet of it."""
        if len(self.table) > warehouse.longest_source_name:
            raise TidegateError(
                f"On {warehouse.translator.title} a source's name may have {warehouse.longest_source_name} characters, "
                f"and {self.table} has more. Nothing was loaded. Shorten it in tidegate.yml."
            )
        if isinstance(self.data, InWarehouse):
            self._copy(warehouse, self.data.name)
            return True
        with DuckDBWarehouse(self.folder.with_name("delivery.duckdb")).open() as local:
            if not isinstance(self.data, Scan) and not self._load_on_duckdb(local):
                return False
            sql = self.data.sql if isinstance(self.data, Scan) else f"SELECT * FROM {relation(self.stored)}"
            files = ParquetFiles.write(local, sql, self.folder.with_name("delivery_as_parquet"))
        if not files.paths:
            warehouse.create_empty(self.stored, files.columns)
            return True
        try:
            with dlt.config.values(DLT_SETTINGS):
                warehouse.bulk_load(self.stored, files)
        except PipelineStepFailed as error:
            raise TemporaryError(warehouse.address.scrubbed(_explained(error))) from None
        return True

    def _copy(self, warehouse: Warehouse, name: str) -> None:
        # Its owner may change it at any time, and what is published must be what was audited.
        if name.lower() not in map(str.lower, warehouse.relations()):
            raise TidegateError(f"The warehouse has no table {name}. Correct the source in tidegate.yml.")
        warehouse.create_table(self.stored, f"SELECT * FROM {relation(name)}")

    def _load_scan(self, warehouse: Warehouse, scan: Scan) -> None:
        files = f"{self.stored}_files"
        warehouse.create_view(files, scan.sql)
        try:
            # The table is made here so that it has the file's own types; dlt then fills it.
            warehouse.create_table(self.stored, f"SELECT * FROM {relation(files)} LIMIT 0")
            select = f"SELECT {quote_all(scan.columns)} FROM {relation(files)}"
            model = self.pipeline.dataset(self.schema).query(select, _execute_raw_query=True)
            columns: Any = {name: {"data_type": "text"} for name in scan.columns}
            self._extract(dlt.resource([model], name="files", columns=columns), self.stored)
            self._normalize_and_load()
        finally:
            warehouse.drop(files, "view")

    def _load_resource(self, warehouse: Warehouse) -> bool:
        self._normalize_and_load()
        if self.landed not in warehouse.relations():
            return False
        seen = self.pipeline.default_schema.get_table_columns(self.landed.split(".")[1], include_incomplete=True)
        columns = _as_delivered(
            list({self.schema.naming.normalize_identifier(str(n)): n for n in self.named} | seen),
            warehouse.columns(self.landed),
        )
        warehouse.create_table(self.stored, f"SELECT {columns} FROM {relation(self.landed)}")
        warehouse.drop(self.landed, "table")
        return True

    def _extract(self, resource: Any, name: str) -> None:
        self.pipeline.extract(resource, table_name=name.split(".")[1], write_disposition="append", schema=self.schema)

    def _normalize_and_load(self) -> None:
        with dlt.config.values(DLT_SETTINGS):
            self.pipeline.normalize()
            self.pipeline.load()


def _as_delivered(seen: list[str], landed: dict[str, str]) -> str:
    """A select list with one column for each that the source gave, holding every value that it gave."""
    selected: dict[str, str] = {}
    for name in seen:
        if name in BOOKKEEPING or VARIANT.search(name):
            continue
        parts = [quote(column) for column in landed if VARIANT.sub("", column) == name]
        as_text = ", ".join(f"CAST({part} AS VARCHAR)" for part in parts or ["NULL"])
        if column_name(name) in selected:
            raise TidegateError(f"Two columns would both be called {column_name(name)}. Rename one in the source.")
        selected[column_name(name)] = parts[0] if len(parts) == 1 else f"COALESCE({as_text})"
    return ", ".join(f"{sql} AS {quote(name)}" for name, sql in selected.items())


@contextmanager
def _errors_explained() -> Iterator[None]:
    try:
        yield
    except (PipelineStepFailed, duckdb.Error) as error:
        raise _explained(error) from None


def _explained(error: BaseException) -> TidegateError:
    cause = error
    while True:
        if isinstance(cause, TidegateError):
            return cause
        if deeper := cause.__cause__ or cause.__context__:
            cause = deeper
        else:
            break
    kind = TidegateError if isinstance(cause, ValueError | TypeError | LookupError) else TemporaryError
    message = f"The load failed, and the live data is unchanged. {type(cause).__name__}: {without_secrets(str(cause))}"
    # dlt passes on a failed job's error as text only.
    return explain(cause if isinstance(cause, duckdb.Error) else duckdb.Error(str(cause))) or kind(message)
