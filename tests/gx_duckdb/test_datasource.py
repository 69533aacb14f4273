import duckdb
import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
import pytest
import sqlalchemy as sa
from great_expectations.datasource.fluent.interfaces import TestConnectionError as CannotConnect
from great_expectations.datasource.fluent.sql_datasource import SqlAddBatchDefinitionError

from tests.gx_duckdb.catalogue import PAGE

DAYS = "SELECT DATE '2023-12-01' + range::INT AS day FROM range(100) UNION ALL SELECT NULL"


@pytest.fixture
def path(tmp_path):
    with duckdb.connect(tmp_path / "my data.duckdb") as connection:
        connection.execute(f"CREATE SCHEMA raw; CREATE TABLE raw.days AS {DAYS}; CREATE VIEW recent AS FROM raw.days")
    return tmp_path / "my data.duckdb"


def row_count(batch):
    return batch.validate(gxe.ExpectTableRowCountToBeBetween(min_value=0)).result["observed_value"]


def test_a_file_is_only_read_and_is_free_between_validations(db, path):
    source = db.context.data_sources.add_duckdb(name="file", connection_string=f"duckdb:///{path}")
    batch = source.add_table_asset("recent").add_batch_definition_whole_table("all").get_batch()
    assert row_count(batch) == 101
    assert batch.head(2).data.shape == (2, 1)
    # DuckDB refuses this while any read-only connection to the file is open.
    with duckdb.connect(path) as writer:
        writer.execute("DELETE FROM raw.days WHERE day IS NULL")
    assert row_count(batch) == 100
    with source.get_engine().connect() as connection, pytest.raises(sa.exc.DBAPIError, match="read-only"):
        connection.exec_driver_sql("DROP VIEW recent")


@pytest.mark.filterwarnings("ignore:`schema_name` is deprecated")
def test_the_example_in_the_docs(path, monkeypatch, capsys):
    monkeypatch.chdir(path.rename(path.with_name("warehouse.duckdb")).parent)
    exec(PAGE.read_text(encoding="utf-8").split("```")[1].removeprefix("python"), {})
    assert capsys.readouterr().out == "True 0 29\n"


def test_settings_in_the_address_apply(db, path):
    source = db.context.data_sources.add_duckdb(name="file", connection_string=f"duckdb:///{path}?threads=1")
    assert source.get_execution_engine().rows("SELECT current_setting('threads') AS n") == [{"n": 1}]


def test_a_missing_file_table_or_date_column_is_refused(db, path):
    with pytest.raises(CannotConnect, match="does not exist"):
        db.context.data_sources.add_duckdb(name="none", connection_string=f"duckdb:///{path}.typo")
    assert list(path.parent.iterdir()) == [path]
    with pytest.raises(CannotConnect, match="nowhere"):
        db.source.add_table_asset("nowhere")
    with pytest.raises(SqlAddBatchDefinitionError, match="INTEGER"):
        db.source.add_query_asset("q", "SELECT 1 AS day").add_batch_definition_monthly("month", "day")


@pytest.mark.filterwarnings("ignore:`schema_name` is deprecated")
def test_a_saved_project_reloads_and_its_checkpoint_builds_data_docs(path, tmp_path, monkeypatch):
    monkeypatch.setenv("WAREHOUSE", f"duckdb:///{path}")
    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    source = context.data_sources.add_duckdb(name="file", connection_string="${WAREHOUSE}")
    months = source.add_table_asset("days", schema_name="raw").add_batch_definition_monthly("month", "day")
    checks = [
        gxe.ExpectTableRowCountToEqual(value=29),
        gxe.ExpectColumnValuesToBeOfType(column="day", type_="DATE"),
        gxe.ExpectColumnMostCommonValueToBeInSet(column="day", value_set=["2024-02-01"]),
    ]
    suite = context.suites.add(gx.ExpectationSuite("suite", checks))
    definition = context.validation_definitions.add(gx.ValidationDefinition(name="v", data=months, suite=suite))
    context.checkpoints.add(gx.Checkpoint(name="c", validation_definitions=[definition])).run()

    context = gx.get_context(mode="file", project_root_dir=tmp_path)
    (result,) = context.checkpoints.get("c").run({"year": 2024, "month": 2}).run_results.values()
    assert [each.success for each in result.results] == [True, True, False]
    assert context.build_data_docs()


@pytest.mark.parametrize("day", ["day", "day::TEXT", "day::TIMESTAMP AT TIME ZONE 'UTC'"])
def test_batches_by_year_month_and_day(db, day):
    db.connection.execute("SET TimeZone = 'America/Toronto'")
    asset = db.source.add_query_asset("days", f"SELECT {day} AS day FROM ({DAYS}); ")
    months = asset.add_batch_definition_monthly("month", "day")
    assert row_count(asset.add_batch_definition_yearly("year", "day").get_batch({"year": 2023})) == 31
    assert row_count(months.get_batch({"year": 2024, "month": 2})) == 29
    assert row_count(months.get_batch()) == 9
    assert (
        row_count(asset.add_batch_definition_daily("day", "day").get_batch({"year": 2024, "month": 1, "day": 11})) == 1
    )


def test_a_lent_connection_shows_its_frames_and_is_left_as_it_was(db):
    db.connection.register("frame", pd.DataFrame({"x": [1, 1]}))
    db.connection.execute("CREATE TABLE kept AS SELECT 1 AS x")
    batch = db.batch("SELECT * FROM frame")
    assert db.judge(batch, gxe.ExpectColumnValuesToBeUnique(column="x")) == (False, 2, 2)
    with pytest.raises(ValueError, match="one SELECT"):
        db.engine.rows("SELECT 1; DELETE FROM kept")
    assert db.fetch("FROM kept") == [(1,)]
