import inspect
import json

import great_expectations.expectations as gxe
import pytest
import sqlglot

from tests.gx_duckdb.catalogue import BAD, CASES, GOOD, PAGE, page_with_current_table
from tidegate.gx_duckdb import evidence

CHECKS = [case.check for case in CASES]


@pytest.fixture
def tables(db):
    db.connection.execute(f"CREATE SCHEMA other; CREATE TABLE other.good AS {GOOD}; CREATE TABLE bad AS {BAD}")
    return db.batch("SELECT * FROM other.good"), db.batch("SELECT * FROM bad")


def outcomes(db, batch, result_format):
    found, columns = {}, batch.columns()
    for case, result in zip(CASES, db.validate(batch, CHECKS, result_format), strict=True):
        json.dumps(result.to_json_dict())
        proof = evidence(batch, result)
        if proof.failing_rows_sql:
            rows = db.connection.execute(proof.failing_rows_sql)
            assert [column[0] for column in rows.description] == columns, case.name
            assert len(rows.fetchall()) == proof.failed_rows, case.name
        found[case.name] = db.error(result) or (result.success, proof.failed_rows)
    return found


@pytest.mark.parametrize("result_format", ["BOOLEAN_ONLY", "BASIC", "SUMMARY", "COMPLETE"])
def test_each_type_passes_the_good_table_and_fails_the_bad(db, tables, result_format):
    good, bad = tables
    expected = {case.name: (False, case.failed_rows) for case in CASES}
    if result_format == "BOOLEAN_ONLY":  # Only GX's result holds this count.
        expected["ExpectQueryResultsToMatchComparison"] = (False, None)
    assert outcomes(db, bad, result_format) == expected
    assert {name: found for name, found in outcomes(db, good, result_format).items() if found[0] is not True} == {}


def test_without_shortcuts_the_answers_are_the_same_and_the_sql_translates(db, tables):
    db.engine.shortcuts = lambda: None
    sent = db.record_statements()
    assert outcomes(db, tables[1], "SUMMARY") == {case.name: (False, case.failed_rows) for case in CASES}
    for sql in sent:
        if not sql.startswith("DESCRIBE"):
            tree = sqlglot.parse_one(sql, "duckdb")
            assert not list(tree.find_all(sqlglot.exp.Anonymous)), sql


def test_the_cases_cover_every_type_that_gx_implements():
    exported = {
        name
        for name, kind in vars(gxe).items()
        if inspect.isclass(kind) and issubclass(kind, gxe.Expectation) and not kind.is_abstract()
    }
    assert {case.name for case in CASES} == exported


def test_the_table_in_the_docs_is_current():
    assert PAGE.read_text(encoding="utf-8") == page_with_current_table(), "run: python -m tests.gx_duckdb.catalogue"
