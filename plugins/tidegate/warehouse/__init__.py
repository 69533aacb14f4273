"""The warehouse: one small interface, a module per engine, and the ledger."""

from pathlib import Path

from tidegate.errors import TidegateError
from tidegate.project import Project
from tidegate.warehouse.base import Warehouse

__all__ = ["Warehouse", "warehouse_of"]


def warehouse_of(project: Project) -> Warehouse:
    """The project's one warehouse, not yet open."""
    from tidegate.warehouse.duckdb import DuckDBWarehouse

    prefix = project.settings.name.upper()
    names = (f"{prefix}_DUCKDB_PATH", f"{prefix}_DUCKDB_URL")
    paths = {_duckdb_path(project, address) for name in names if (address := project.variable(name))}
    if len(paths) > 1:
        raise TidegateError(f"{' and '.join(names)} name different warehouses. Nothing was run. Unset one of them.")
    path = paths.pop() if paths else _duckdb_path(project, project.settings.warehouse)
    return DuckDBWarehouse(path, project.settings.lock_timeout_seconds)


def _duckdb_path(project: Project, address: str) -> Path:
    path = address.removeprefix("duckdb:///")
    if "://" in path or path in ("", ":memory:"):
        raise TidegateError("The warehouse must be a DuckDB file: a path, or duckdb:///PATH. Nothing was run.")
    return (project.root / Path(path).expanduser()).resolve()
