import tempfile
from pathlib import Path

import duckdb
import pytest
from dlt.common.runtime.run_context import RunContext, switched_run_context

from include.macro.sources import sources
from include.macro.synthetic import serve
from tidegate.ingest.source import Request, Scan
from tidegate.project import Project, Settings

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def synthetic():
    with serve("2020-05-27") as server:
        yield server


@pytest.fixture
def macro_sources(tmp_path):
    """Lists the sources of a project that has the shipped .dlt/config.toml."""
    (tmp_path / ".dlt").mkdir()
    (tmp_path / ".dlt/config.toml").write_bytes((ROOT / ".dlt/config.toml").read_bytes())
    return lambda: {source.table: source for source in sources(Project(tmp_path, Settings()))}


@pytest.fixture
def fetch(tmp_path, monkeypatch, macro_sources):
    """Fetches a table from a loopback server, with no waiting. A setting of None is unset."""
    monkeypatch.setenv("RUNTIME__REQUEST_BACKOFF_FACTOR", "0")
    monkeypatch.setenv("SOURCES__FRED__REQUESTS_PER_SECOND", "1000")

    def run(server, table, settings=None, **asked):
        for name, value in (server.settings | (settings or {})).items():
            monkeypatch.delenv(name, raising=False) if value is None else monkeypatch.setenv(name, value)
        with switched_run_context(RunContext(str(tmp_path))):
            return macro_sources()[table].fetch(Request(Path(tempfile.mkdtemp(dir=tmp_path)), **asked))

    return run


@pytest.fixture
def delivered():
    """A delivery's rows, as an Arrow table."""

    def read(delivery):
        if isinstance(delivery.data, Scan):
            with duckdb.connect() as connection:
                return connection.sql(delivery.data.sql).to_arrow_table()
        [table] = delivery.data
        return table

    return read
