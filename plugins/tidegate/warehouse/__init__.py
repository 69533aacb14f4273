"""The warehouse: one small interface, a module per engine, and the ledger."""

from importlib import import_module
from pathlib import Path

from tidegate.errors import TidegateError, missing_extra
from tidegate.project import Project
from tidegate.warehouse.address import Address
from tidegate.warehouse.base import Warehouse

__all__ = ["Warehouse", "warehouse_of"]
OVERRIDE = "TIDEGATE_WAREHOUSE"
_CONNECTION = "connection:"
#: Each engine's class, by the name of its module and its extra.
_SERVERS = {"postgres": "PostgresWarehouse", "trino": "TrinoWarehouse", "bigquery": "BigQueryWarehouse"}


def warehouse_of(project: Project) -> Warehouse:
    """The project's one warehouse, not yet open."""
    setting = project.variable(OVERRIDE) or _duckdb_variable(project) or project.settings.warehouse
    if setting.startswith(_CONNECTION):
        return _server(project, project.connection_uri(setting.removeprefix(_CONNECTION).strip()))
    if _names_a_server(setting):
        return _server(project, setting)
    from tidegate.warehouse.duckdb import DuckDBWarehouse

    return DuckDBWarehouse(_duckdb_path(project, setting), project.settings.lock_timeout_seconds)


def _names_a_server(setting: str) -> bool:
    return setting.startswith(_CONNECTION) or "://" in setting.removeprefix("duckdb:///")


def _server(project: Project, url: str) -> Warehouse:
    address = Address.parse(url)
    try:
        module = import_module(f"{__name__}.{address.engine}")
    except ImportError as error:
        raise missing_extra(f"This warehouse, for {error.name},", address.engine) from None
    return getattr(module, _SERVERS[address.engine])(address, project.settings.lock_timeout_seconds)


def _duckdb_variable(project: Project) -> str | None:
    prefix = project.settings.name.upper()
    names = (f"{prefix}_DUCKDB_PATH", f"{prefix}_DUCKDB_URL")
    paths = {name: _duckdb_path(project, address) for name in names if (address := project.variable(name))}
    if len(set(paths.values())) > 1:
        raise TidegateError(f"{' and '.join(names)} name different warehouses. Nothing was run. Unset one of them.")
    if paths and _names_a_server(project.settings.warehouse):
        raise TidegateError(f"{min(paths)} names a file, and tidegate.yml a server. Nothing was run. Remove one.")
    return str(paths.popitem()[1]) if paths else None


def _duckdb_path(project: Project, address: str) -> Path:
    path = address.removeprefix("duckdb:///")
    if "://" in path or path in ("", ":memory:"):
        raise TidegateError("The warehouse must be a DuckDB file: a path, or duckdb:///PATH. Nothing was run.")
    return (project.root / Path(path).expanduser()).resolve()
