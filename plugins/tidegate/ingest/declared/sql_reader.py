"""Connects to a declared database and makes the dlt resource that reads it."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import dlt
import sqlalchemy as sa
from dlt.sources.sql_database import sql_table

from tidegate.digest import digest
from tidegate.errors import TemporaryError, TidegateError, nearest
from tidegate.ingest.declared.addresses import airflow_extras, masked
from tidegate.ingest.declared.database import DatabaseSettings, DatabaseSource
from tidegate.ingest.declared.sql_batches import ExactLoader
from tidegate.ingest.files import column_name

FILE_DATABASES = ("sqlite", "duckdb")
DIALECT_OF_CONNECTION = {"postgres": "postgresql"}


def read_database(source: DatabaseSource) -> Any:
    settings = source.settings
    url = _url(source)
    secrets = [url.password or "", *(value for values in url.normalized_query.values() for value in values)]
    failure: type[TidegateError] = TidegateError
    try:
        engine = sa.create_engine(url, poolclass=sa.NullPool)
        failure = TemporaryError
        with engine.connect() as connection:
            failure = TidegateError
            rows = _query(connection, source) if settings.query else _table(connection, source)
    except ImportError as error:
        problem = f"its driver is missing. Install {error.name}, or name another driver in the URL"
    except sa.exc.SQLAlchemyError as error:
        problem = masked(str(getattr(error, "orig", error)), secrets).strip().rstrip(".")
    else:
        # dlt keeps a cursor under the resource's name, and another table or query must start afresh.
        name = digest(url.host, url.port, Path(url.database or "").name, settings.table, settings.query)[:16]
        return _resource(engine, rows, _cursor(source, rows), f"rows_{name}")
    raise failure(f"{source.table}: cannot read the {url.get_backend_name()} database: {problem}. Nothing was loaded.")


def _resource(engine: sa.Engine, rows: Any, cursor: Any, name: str) -> Any:
    # A table that is already in the metadata is not reflected, so the adapter can put a query in its place.
    metadata = sa.MetaData()
    sa.Table(name, metadata)
    return sql_table(
        engine,
        table=name,
        schema=None,
        metadata=metadata,
        incremental=cursor,
        backend="pyarrow",
        reflection_level="minimal",
        table_loader_class=ExactLoader,
        table_adapter_callback=lambda _: rows,
    )


def _table(connection: sa.Connection, source: DatabaseSource) -> sa.Subquery:
    schema, _, name = str(source.settings.table).rpartition(".")
    try:
        found = sa.Table(name, sa.MetaData(), schema=schema or None, autoload_with=connection, resolve_fks=False)
    except sa.exc.NoSuchTableError:
        tables = sa.inspect(connection).get_table_names(schema or None)
        raise _error(source, f"the database has no table {source.settings.table}. {nearest(name, tables)}") from None
    # SQLite enforces no type. Going by these would round decimals, read 'false' as true and respell a cursor's dates.
    untyped = (
        (sa.Date, sa.DateTime, sa.Time, sa.Numeric, sa.Float, sa.Boolean) if connection.dialect.name == "sqlite" else ()
    )
    # Only names and types are kept: constraints are for the gate to judge.
    columns = (sa.column(column.name, None if isinstance(column.type, untyped) else column.type) for column in found.c)
    return sa.table(name, *columns, schema=schema or None).select().subquery("delivered")


def _query(connection: sa.Connection, source: DatabaseSource) -> sa.Subquery:
    query = str(source.settings.query)
    # SQLAlchemy would take :name for a parameter. The line break ends a closing comment.
    text = sa.text(re.sub(r"(?<![:\w\\]):(?=\w+(?![:\w]))", r"\\:", query.strip().rstrip(";")) + "\n")
    probe = sa.select(sa.text("*")).select_from(text.columns().subquery("delivered")).where(sa.false())
    names = list(connection.execute(probe).keys())
    if len(set(names)) < len(names):
        raise _error(source, "its query gives two columns the same name. Rename one with AS.")
    return text.columns(*(sa.column(sa.quoted_name(name, quote=True)) for name in names)).subquery("delivered")


def _cursor(source: DatabaseSource, rows: sa.FromClause) -> Any:
    if not (wanted := source.settings.cursor):
        return None
    names = {column_name(name): name for name in rows.c.keys()}  # noqa: SIM118  (it iterates over columns)
    if column_name(wanted) not in names:
        raise _error(source, f"the `cursor` {wanted} is no column. {nearest(wanted, names)}")
    # With no key to skip by, rows at the cursor's last value are read again, so a change to one is not missed.
    return dlt.sources.incremental(names[column_name(wanted)], primary_key=(), on_cursor_value_missing="include")


def _url(source: DatabaseSource) -> sa.URL:
    settings = source.settings
    address = source.project.connection_uri(settings.connection) if settings.connection else str(settings.database)
    try:
        url = _parse(address, settings)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # A bare @ would put the rest of the password in the host's name, and so in the driver's errors.
    if url is None or "@" in (url.host or "") or ("@" in (url.database or "") and url.username is None and url.host):
        raise _error(
            source, "its address is no SQLAlchemy URL. Write special characters in a password as %40 and so on."
        )
    if url.get_backend_name() not in FILE_DATABASES:
        return url
    file = source.project.root / (unquote(url.host or "") or url.database or "")
    if not file.is_file():
        raise _error(source, f"there is no database at {file}.")
    return sa.URL.create(url.drivername, database=str(file), query=url.query)


def _parse(address: str, settings: DatabaseSettings) -> sa.URL:
    url = sa.make_url(address)
    url = url.set(drivername=DIALECT_OF_CONNECTION.get(url.drivername, url.drivername))
    return url.set(query=airflow_extras(address)) if settings.connection else url


def _error(source: DatabaseSource, problem: str) -> TidegateError:
    return TidegateError(f"{source.table}: {problem} Nothing was loaded.")
