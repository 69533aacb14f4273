"""What is sent to the database, and what one broken check does to the rest."""

from contextlib import nullcontext
from types import SimpleNamespace

import great_expectations.expectations as gxe
import pytest
from great_expectations.expectations.row_conditions import Column

from tidegate.gx_duckdb import DuckDBExecutionEngine, evidence, shortcuts, text_rules
from tidegate.gx_duckdb.columns import Column as TextColumn

KEYS = "SELECT 'v' || range // 100 AS vector, range % 100 AS period FROM range(60000)"
UNIQUE = gxe.ExpectCompoundColumnsToBeUnique(column_list=["vector", "period"])


def test_passing_checks_share_one_scan_and_their_evidence_takes_none(db):
    batch = db.batch(KEYS)
    checks = [
        UNIQUE,
        gxe.ExpectColumnValuesToNotBeNull(column="vector", severity="warning"),
        gxe.ExpectColumnValuesToMatchRegex(column="vector", regex="^v", row_condition=Column("period") > 5),
        gxe.ExpectColumnMeanToBeBetween(column="period", min_value=1),
        gxe.ExpectColumnDistinctValuesToBeInSet(column="period", value_set=list(range(100))),
        gxe.ExpectTableRowCountToEqual(value=60000),
        gxe.ExpectColumnToExist(column="vector"),
    ]
    sent = db.record_statements()
    results = db.validate(batch, checks, "COMPLETE")
    assert all(result.success and evidence(batch, result).rows_judged for result in results)
    assert [sql.split()[0] for sql in sent] == ["DESCRIBE", "SELECT"]


def test_a_broken_check_hides_no_other(db):
    broken = {
        "vectr": gxe.ExpectColumnValuesToNotBeNull(column="vectr"),
        "missing )": gxe.ExpectColumnValuesToMatchRegex(column="vector", regex="("),
        "syntax error": gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch} WHERE"),
        "convert": gxe.UnexpectedRowsExpectation(unexpected_rows_query="FROM {batch} WHERE vector::INT > 1"),
        "compared with dates": gxe.ExpectColumnValuesToBeBetween(column="period", min_value="2020-01-01"),
        "Cannot partition": gxe.ExpectColumnKLDivergenceToBeLessThan(
            column="perod", partition_object=None, threshold=1
        ),
        "greater than max": gxe.ExpectColumnValuesToBeBetween(column="period", min_value=2, max_value=1),
    }
    sound = [UNIQUE, gxe.ExpectColumnValuesToBeBetween(column="period", min_value=1)]
    passing, failing, *errors = db.validate(db.batch(KEYS), [*sound, *broken.values()])
    assert passing.success
    assert failing.result["unexpected_count"] == 600
    for words, result in zip(broken, errors, strict=True):
        assert words in db.error(result)


def test_a_scan_converts_text_once_for_all_its_checks(db):
    checks = [
        gxe.ExpectColumnValuesToBeBetween(column="x", min_value=1, max_value=9),
        gxe.ExpectColumnMeanToBeBetween(column="x", min_value=6, max_value=6),
    ]
    batch, sent = db.column(["2", "10"]), db.record_statements()
    assert [result.success for result in db.validate(batch, checks, "BOOLEAN_ONLY")] == [False, True]
    assert "".join(sent).count(TextColumn("x", "VARCHAR").number) == 1


def test_an_interrupt_ends_the_validation_and_is_not_retried():
    def interrupted(_):
        raise RuntimeError("Query interrupted")  # What DuckDB raises for Ctrl-C.

    engine = DuckDBExecutionEngine(
        lambda: nullcontext(SimpleNamespace(execute=interrupted, extract_statements=interrupted))
    )
    with pytest.raises(KeyboardInterrupt):
        engine.scans.answer(lambda: engine.scans.aggregates("t", ["max(x)"]))


def test_each_validation_sees_the_data_afresh(db):
    batch, check = db.column(["a"]), gxe.ExpectColumnValuesToBeUnique(column="x")
    assert db.judge(batch, check) == (True, 0, 1)
    db.connection.execute("INSERT INTO t0 VALUES ('a')")
    assert db.judge(batch, check) == (False, 2, 2)


@pytest.mark.parametrize("repeated", [1, 201, shortcuts.MOST_SUSPECTS + 1])
def test_repeated_keys_are_counted_exactly(db, repeated):
    batch = db.batch(f"{KEYS} UNION ALL ({KEYS} LIMIT {repeated}) UNION ALL VALUES ('v', NULL), ('v', NULL), (NULL, 1)")
    assert db.judge(batch, UNIQUE) == (False, 2 * repeated + 2, 60003 + repeated)
    found = evidence(batch, batch.validate(UNIQUE))
    sample = set(db.fetch(found.sample_rows_sql))
    assert sample and sample <= set(db.fetch(found.failing_rows_sql))


def test_a_key_that_is_only_suspected_does_not_fail(db, monkeypatch):
    monkeypatch.setattr(shortcuts.Shortcuts, "may_repeat", lambda *_: "period = 7")
    assert db.judge(db.batch(KEYS), UNIQUE) == (True, 0, 60000)


def test_python_parses_only_so_many_values(db, monkeypatch):
    monkeypatch.setattr(text_rules, "MOST_VALUES_PARSED", 10)
    batch = db.batch("SELECT (DATE '2000-01-01' + range::INT)::TEXT AS day, range::TEXT AS doc FROM range(11)")
    assert db.judge(batch, gxe.ExpectColumnValuesToMatchStrftimeFormat(column="day", strftime_format="%Y-%m-%d"))[0]
    assert db.judge(batch, gxe.ExpectColumnValuesToBeDateutilParseable(column="day"))[0]
    assert db.judge(batch, gxe.ExpectColumnValuesToBeJsonParseable(column="doc"))[0]
    refused = batch.validate(gxe.ExpectColumnValuesToMatchJsonSchema(column="doc", json_schema={"type": "integer"}))
    assert "over 10 distinct values" in db.error(refused)


def test_a_json_schema_loads_nothing_from_outside(db, tmp_path):
    (tmp_path / "schema.json").write_text("{}")
    check = gxe.ExpectColumnValuesToMatchJsonSchema(
        column="x", json_schema={"$ref": (tmp_path / "schema.json").as_uri()}
    )
    assert "Unresolvable" in db.error(db.column(["1"]).validate(check))
