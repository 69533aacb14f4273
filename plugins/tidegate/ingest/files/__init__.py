"""Files as people save them, turned into a DuckDB SELECT. Importing this loads no DuckDB."""

from tidegate.ingest.files.failures import explain
from tidegate.ingest.files.names import column_name
from tidegate.ingest.files.options import FileOptions
from tidegate.ingest.files.scan import scan_file

__all__ = ["FileOptions", "column_name", "explain", "scan_file"]
