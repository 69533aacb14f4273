import csv
import json
from types import SimpleNamespace

import duckdb
import pytest

from tidegate.cli import main

SPEC = """
critical:
  - type: ExpectTableColumnsToMatchOrderedList
    kwargs: {column_list: [Order ID, unit_price]}
  - type: ExpectColumnValuesToBeBetween
    kwargs: {column: Unit Price, max_value: 567, row_condition: 'col("Order ID") >= 0'}
    meta: {plan_id: PRICE}
warning:
  - type: UnexpectedRowsExpectation
    kwargs: {unexpected_rows_query: 'SELECT * FROM {batch} WHERE "Order ID" IS NULL'}
  - type: UnexpectedRowsExpectation
    kwargs: {unexpected_rows_query: 'SELECT 1 WHERE FALSE;'}
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "spec.yml").write_text(SPEC)

    def run_command(*words):
        monkeypatch.setattr("sys.argv", ["tidegate", "check", *words, "--spec", "spec.yml"])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        return SimpleNamespace(exit_code=stop.value.code, stdout=printed.out, stderr=printed.err)

    return run_command


def write(name, rows):
    with duckdb.connect() as database:
        database.execute(f"""COPY (SELECT n AS "Order ID", n AS "Unit Price" FROM range({rows}) AS t(n)) TO '{name}'""")
    return name


@pytest.mark.parametrize("name", ["orders.csv", "orders.parquet", "orders.jsonl"])
def test_each_format_passes_and_fails_and_exports_every_failing_row(run, tmp_path, name):
    assert run(write(name, 500)).exit_code == 0
    result = run(write(name, 1000), "--json", "--failing-rows", "failing.csv")
    verdict = json.loads(result.stdout)
    assert (result.exit_code, verdict["outcome"]) == (1, "critical")
    assert [check["failed_rows"] for check in verdict["checks"]] == [None, 432, 0, 0]
    rows = list(csv.DictReader((tmp_path / "failing.csv").read_text().splitlines()))
    assert sorted((row["failed_check"], int(row["order_id"])) for row in rows) == [
        ("PRICE", n) for n in range(568, 1000)
    ]


def test_a_file_with_only_its_header_is_critical(run):
    result = run(write("orders.csv", 0), "--json")
    assert result.exit_code == 1
    assert "Judged nothing: orders.csv has no rows" in result.stdout


def test_flags_say_how_to_read_the_file(run, tmp_path):
    (tmp_path / "orders.csv").write_bytes("Café\nOrder ID;Unit Price\n1;566,5\nTotal\n".encode("cp1252"))
    flags = ["--encoding", "cp1252", "--separator", ";", "--header-row", "2", "--footer-rows", "1", "--decimal", ","]
    assert run("orders.csv", *flags).exit_code == 0


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["missing.csv"], "no such file"),
        (["orders.csv", "--separator", "ab"], "--separator"),
        (["orders.csv", "--failing-rows", "./orders.csv"], "would overwrite"),
    ],
)
def test_bad_input_is_refused(run, words, says):
    write("orders.csv", 1)
    result = run(*words)
    assert result.exit_code == 3
    assert says in result.stderr


def test_the_spec_is_validated_before_the_file_is_read(run, tmp_path):
    (tmp_path / "spec.yml").write_text(SPEC.replace("max_value", "maximum"))
    assert "spec.yml:6: ExpectColumnValuesToBeBetween has no argument maximum" in run("missing.csv").stderr
