import os

import pytest

from tests.engines import servers

# No Google library may look for a metadata server. They read this as they are imported.
os.environ["NO_GCE_CHECK"] = "true"

#: One process runs all of an engine's tests, so that each server starts once.
ENGINES = {
    name: pytest.param(name, marks=pytest.mark.xdist_group(name))
    for name in ("trino", "postgres", "bigquery", "duckdb")
}


def on(*names):
    """Run a test on only these engines."""
    return pytest.mark.parametrize("engine", [ENGINES[name] for name in names], indirect=True)


@pytest.fixture(scope="session")
def postgres():
    with servers.postgres("fsync=off") as server:
        yield server


@pytest.fixture(scope="session")
def trino():
    with servers.trino() as server:
        yield server


@pytest.fixture(scope="session")
def bigquery():
    with servers.bigquery() as server:
        yield server


@pytest.fixture(params=ENGINES.values())
def engine(request):
    return request.param


@pytest.fixture
def address(engine, request, tmp_path, monkeypatch):
    """An empty warehouse, which every project then uses."""
    server = None if engine == "duckdb" else request.getfixturevalue(engine)
    address = server.new_warehouse() if server else str(tmp_path / "conformance.duckdb")
    monkeypatch.setenv("TIDEGATE_WAREHOUSE", address)
    return address


@pytest.fixture
def warehouse(address, tmp_path):
    from tidegate.project import Project, Settings
    from tidegate.warehouse import warehouse_of

    with warehouse_of(Project(tmp_path, Settings())).open() as opened:
        yield opened
