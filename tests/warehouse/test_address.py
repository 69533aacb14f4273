import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tidegate.errors import TidegateError
from tidegate.project import Project, Settings
from tidegate.warehouse import warehouse_of
from tidegate.warehouse.address import Address


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_password_is_read_whole_and_never_shown(password):
    password = f"pass{password}word"
    address = Address.parse(f"postgresql+psycopg2://me:{quote(password, safe='')}@db:6543/sales?sslmode=require")
    assert (address.engine, address.host, address.port, address.path) == ("postgres", "db", 6543, "sales")
    assert address.password == password
    assert password not in repr(address) + address.scrubbed(f"cannot log in with {password}.")


@pytest.mark.parametrize(
    "url",
    [
        *(f"postgresql://me:{start}{sign}hunter2@db/sales" for sign in "/?#" for start in ("", "12")),
        "mysql://me:hunter2@db/sales",
        "postgresql://me:hunter2@db:port/sales",
        "connection:as_json",
    ],
)
def test_a_wrong_address_is_refused_without_being_quoted(tmp_path, url):
    project = Project(tmp_path, Settings(warehouse=url), find_connection=lambda _: '{"password": "hunter2"}')
    with pytest.raises(TidegateError, match="Nothing was run") as refusal:
        warehouse_of(project)
    assert "hunter2" not in str(refusal.value)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "trino", None)
    monkeypatch.delitem(sys.modules, "tidegate.warehouse.trino", raising=False)
    with pytest.raises(TidegateError, match="`trino` extra"):
        warehouse_of(Project(tmp_path, Settings(warehouse="trino://me@127.0.0.1/lake")))


def test_the_variable_overrides_the_setting_and_a_stray_path_never_replaces_a_server(tmp_path, monkeypatch):
    project = Project(tmp_path, Settings(name="macro", warehouse="postgresql://me@127.0.0.1/sales"))
    monkeypatch.setenv("MACRO_DUCKDB_PATH", "stray.duckdb")
    with pytest.raises(TidegateError, match="MACRO_DUCKDB_PATH names a file"):
        warehouse_of(project)
    monkeypatch.setenv("TIDEGATE_WAREHOUSE", "chosen.duckdb")
    assert warehouse_of(project).path == tmp_path / "chosen.duckdb"
