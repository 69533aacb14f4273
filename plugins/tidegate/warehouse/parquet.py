"""Parquet files for a server's bulk loader, in types that every engine has."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tidegate.warehouse.base import Warehouse
from tidegate.warehouse.sql import literal, quote

#: Our own rule names the columns; dlt's would mangle every letter outside ASCII.
NAMES_AS_GIVEN: Any = {"names": "direct", "json": None}
#: A file is about a million rows, and the loaders take several at once.
_FILE_SIZE = "ROW_GROUP_SIZE 122880, ROW_GROUPS_PER_FILE 8"
#: The type that each of DuckDB's becomes. Any other becomes text.
_PORTABLE = {
    r"BOOLEAN|INTEGER|BIGINT|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)|DATE|TIMESTAMP( WITH TIME ZONE)?|BLOB": None,
    r"U?(TINY|SMALL)INT": "INTEGER",
    r"UINTEGER": "BIGINT",
    r"UBIGINT|HUGEINT": "DECIMAL(38,0)",
    r"TIMESTAMP_\w+": "TIMESTAMP",
}


@dataclass(frozen=True)
class ParquetFiles:
    #: Those that have rows.
    paths: tuple[Path, ...]
    #: In DuckDB's names.
    columns: dict[str, str]

    @classmethod
    def write(cls, local: Warehouse, sql: str, folder: Path) -> "ParquetFiles":
        """Write the rows of a query on a local DuckDB."""
        from pyarrow.parquet import read_metadata

        given = local.query_columns(sql)
        columns = {name: _portable(kind) for name, kind in given.items()}
        values = {
            name: f"to_json({quote(name)})" if kind[-1] == "]" or kind.startswith(("STRUCT", "MAP")) else quote(name)
            for name, kind in given.items()
        }
        listed = ", ".join(f"CAST({values[name]} AS {kind}) AS {quote(name)}" for name, kind in columns.items())
        local.execute(f"COPY (SELECT {listed} FROM ({sql})) TO {literal(folder)} (FORMAT parquet, {_FILE_SIZE})")
        return cls(tuple(path for path in sorted(folder.glob("*.parquet")) if read_metadata(path).num_rows), columns)

    def load_with_dlt(self, destination: Any, dataset: str, table: str) -> Any:
        """Hand the files as they are to a dlt destination. Returns the pipeline."""
        import dlt
        from dlt.common.libs.pyarrow import py_arrow_to_table_schema_columns
        from pyarrow.parquet import read_schema

        pipeline = dlt.pipeline(
            "tidegate", str(self.paths[0].parent / "dlt"), destination=destination, dataset_name=dataset
        )
        pipeline.config.restore_from_destination = False
        imports = [dlt.mark.with_file_import(str(path), "parquet") for path in self.paths]
        columns = py_arrow_to_table_schema_columns(read_schema(self.paths[0]))
        resource = dlt.resource((one for one in imports), name=table, columns=columns, file_format="parquet")
        schema = dlt.Schema("tidegate", normalizers=NAMES_AS_GIVEN.copy())
        pipeline.run(resource, schema=schema, write_disposition="append")
        return pipeline


def _portable(kind: str) -> str:
    return next((becomes or kind for pattern, becomes in _PORTABLE.items() if re.fullmatch(pattern, kind)), "VARCHAR")
