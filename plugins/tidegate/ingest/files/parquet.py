"""Parquet, which keeps its types."""

from pathlib import Path

import duckdb

from tidegate.ingest.files.failures import Unreadable
from tidegate.ingest.files.names import column_names
from tidegate.ingest.files.options import MAX_UNPACKED_BYTES, FileOptions
from tidegate.ingest.files.scratch import check_size, path_literal
from tidegate.ingest.source import Scan
from tidegate.warehouse.sql import quote_all


def scan_parquet(path: Path, scratch: Path, options: FileOptions) -> Scan:
    file = path_literal(path, scratch)
    reader = f"read_parquet({file}, hive_partitioning = false)"
    try:
        with duckdb.connect() as connection:
            headers = [column[0] for column in connection.execute(f"DESCRIBE SELECT * FROM {reader}").fetchall()]
            [(size,)] = connection.execute(
                f"SELECT sum(total_uncompressed_size) FROM parquet_metadata({file})"
            ).fetchall()
    except duckdb.Error:
        raise Unreadable("it is damaged Parquet, perhaps cut short. Fetch or export it again") from None
    check_size(size or 0, MAX_UNPACKED_BYTES)
    names = column_names(headers, options)
    return Scan(f"SELECT * FROM {reader} AS file({quote_all(names)})", names)
