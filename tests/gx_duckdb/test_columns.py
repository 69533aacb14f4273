"""Raw text, odd names and column types."""

from datetime import UTC, date, datetime

import duckdb
import great_expectations.expectations as gxe
import pytest
from great_expectations.expectations.row_conditions import Column as Where
from hypothesis import given
from hypothesis import strategies as st

from tidegate.gx_duckdb.columns import Column
from tidegate.gx_duckdb.sql import fill_batch, literal, quote

NOT_NUMBERS = ["", " ", "..", "nan", "NaN", "inf", "-Infinity", "1e999", "1_0", "1,000", "0x10", "true"]
SCRATCH = duckdb.connect()


def test_a_numeric_rule_compares_values_and_fails_what_does_not_convert(db):
    batch = db.column(["9", "10", " 1e1 ", "+2.5", "101", None, *NOT_NUMBERS])
    bad, judged = len(NOT_NUMBERS), len(NOT_NUMBERS) + 5
    for check, beyond in [
        (gxe.ExpectColumnValuesToBeBetween(column="x", min_value=2, max_value=100), 1),
        (gxe.ExpectColumnValuesToBeBetween(column="x", min_value=0), 0),
        (gxe.ExpectColumnValuesToBeInSet(column="x", value_set=[9, 10, 2.5]), 1),
        (gxe.ExpectColumnValuesToNotBeInSet(column="x", value_set=[10]), 2),
        (gxe.ExpectColumnValueZScoresToBeLessThan(column="x", threshold=3, double_sided=True), 0),
        (gxe.ExpectColumnValuesToNotBeOutliers(column="x", multiplier=10), 1),
        (gxe.ExpectColumnValuesToBeIncreasing(column="x"), 1),
    ]:
        assert db.judge(batch, check) == (False, bad + beyond, judged), check


@pytest.mark.parametrize(
    "check",
    [
        gxe.ExpectColumnMinToBeBetween(column="x", min_value=9, max_value=9),
        gxe.ExpectColumnMaxToBeBetween(column="x", min_value=11, max_value=11),
        gxe.ExpectColumnMeanToBeBetween(column="x", min_value=10, max_value=10),
        gxe.ExpectColumnMedianToBeBetween(column="x", min_value=10, max_value=10),
        gxe.ExpectColumnSumToBeBetween(column="x", min_value=40, max_value=40),
        gxe.ExpectColumnStdevToBeBetween(column="x", min_value=0.8, max_value=0.9),
        gxe.ExpectColumnMostCommonValueToBeInSet(column="x", value_set=[10]),
        gxe.ExpectColumnQuantileValuesToBeBetween(
            column="x", quantile_ranges={"quantiles": [0], "value_ranges": [[9, 9]]}
        ),
        gxe.ExpectColumnKLDivergenceToBeLessThan(
            column="x", partition_object={"bins": [9, 10, 11], "weights": [0.25, 0.75]}, threshold=1
        ),
    ],
    ids=lambda check: type(check).__name__,
)
def test_a_statistic_of_text_is_of_its_values_and_fails_if_any_does_not_convert(db, check):
    numbers = ["9", "10", "10.0", "11", None]
    assert db.judge(db.column(numbers), check) == (True, None, 4)
    assert db.judge(db.column([*numbers, "nan", ""]), check) == (False, 2, 6)


def test_a_date_rule_compares_dates(db):
    dates = ["2020", "2020-02", "2020-03-01", "2020-03-01T10:00:00", "2021-01-01T01:00:00+05:00"]
    not_dates = ["", "2020-13", "2020-02-30", "infinity", "epoch", "2019/2020", "20-1-2", "2020-01-01 10:00:00 junk"]
    bounds = {"column": "x", "min_value": date(2020, 1, 1), "max_value": datetime(2020, 12, 31, 23)}
    good, bad = db.column(dates), db.column(dates + not_dates)
    for kind in (gxe.ExpectColumnValuesToBeBetween, gxe.ExpectColumnMaxToBeBetween):
        assert db.judge(good, kind(**bounds))[0]
        assert db.judge(bad, kind(**bounds)) == (False, len(not_dates), len(dates + not_dates))
    assert not db.judge(good, gxe.ExpectColumnMinToBeBetween(column="x", min_value=date(2020, 1, 2)))[0]
    assert db.judge(db.column(dates[1:]), gxe.ExpectColumnMinToBeBetween(column="x", min_value=0)) == (False, 4, 4)


def test_columns_of_text_are_compared_and_filtered_as_values(db):
    batch = db.batch("SELECT * FROM (VALUES ('10', '9'), ('9', '10'), ('x', '9'), ('2020-02', '2020-01-15')) t(a, b)")
    assert db.judge(batch, gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="a", column_B="b")) == (False, 2, 4)
    assert db.judge(batch, gxe.ExpectMulticolumnSumToEqual(column_list=["a", "b"], sum_total=19)) == (False, 2, 4)
    assert db.judge(batch, gxe.ExpectColumnValuesToNotBeNull(column="b", row_condition=Where("a") > 9)) == (True, 0, 1)


def test_long_ids_in_text_stay_apart(db):
    first = 2**60
    batch = db.batch(f"SELECT ({first} + range)::TEXT AS a, {first} AS b FROM range(3)")
    assert db.judge(batch, gxe.ExpectColumnValuesToBeInSet(column="a", value_set=[first, 1])) == (False, 2, 3)
    assert db.judge(batch, gxe.ExpectColumnPairValuesToBeEqual(column_A="a", column_B="b")) == (False, 2, 3)
    assert db.judge(batch, gxe.ExpectColumnValuesToBeIncreasing(column="a", strictly=True)) == (True, 0, 3)
    assert db.judge(batch, gxe.ExpectTableRowCountToEqual(value=1, row_condition=Where("a") == first))[0]


def test_text_is_summed_exactly(db):
    batch = db.batch("FROM (VALUES ('0.1', '0.2'), ('1e-1', ' 0.2'), ('0.1', '0.2000000000001')) t(a, b)")
    assert db.judge(batch, gxe.ExpectMulticolumnSumToEqual(column_list=["a", "b"], sum_total=0.3)) == (False, 1, 3)


def test_a_set_with_text_in_it_accepts_text(db):
    check = gxe.ExpectColumnValuesToNotBeInSet(column="x", value_set=["..", 0])
    assert db.judge(db.column(["..", "0.0", "x", "1"]), check) == (False, 2, 4)


def test_a_regular_expression_searches(db):
    batch = db.column(["2026-07"])
    assert db.judge(batch, gxe.ExpectColumnValuesToMatchRegex(column="x", regex=r"^\d{4}"))[0]
    assert db.judge(batch, gxe.ExpectColumnValuesToMatchRegex(column="x", regex="^[0-9]{4}"))[0]
    assert not db.judge(batch, gxe.ExpectColumnValuesToNotMatchRegex(column="x", regex="07"))[0]


@pytest.mark.parametrize(
    ("type_", "low", "high", "bound"),
    [
        ("TINYINT", "1", "127", 1),
        ("UBIGINT", "1", "18446744073709551615", 1),
        ("HUGEINT", "1", "1" + "0" * 30, 1.5),
        ("FLOAT", "0.1", "inf", 0.1),
        ("DOUBLE", "0.30000000000000004", "0.3000000000000001", 0.1 + 0.2),
        ("DECIMAL(9,2)", "0.10", "0.11", 0.1),
        ("DATE", "2020-01-01", "2020-01-02", date(2020, 1, 1)),
        ("TIMESTAMP", "2020-01-01 10:00", "2020-01-01 11:00", datetime(2020, 1, 1, 10)),
        ("TIMESTAMP_NS", "2020-01-01", "2020-01-01 11:00", date(2020, 1, 1)),
        ("TIMESTAMPTZ", "2020-01-01 10:00:00+00", "2020-01-01 11:00:00+00", datetime(2020, 1, 1, 10, tzinfo=UTC)),
        ("BOOLEAN", "false", "true", None),
        ("TIME", "10:00:00", "11:00:00", None),
        ("INTERVAL", "1 day", "2 days", None),
        ("UUID", "00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002", None),
        ("BLOB", "a", "b", None),
        ("JSON", "{}", "[]", None),
        ("ENUM('a', 'b')", "a", "b", None),
        ("INTEGER[]", "[1]", "[1, 2]", None),
        ("STRUCT(a INTEGER)", "{'a': 1}", "{'a': 2}", None),
    ],
)
def test_column_types(db, type_, low, high, bound):
    db.connection.execute("SET TimeZone = 'Asia/Tokyo'")
    batch = db.column([low, high, high, None], type_)
    expected = [
        (gxe.ExpectColumnValuesToBeOfType(column="x", type_=type_), True, None),
        (gxe.ExpectColumnValuesToNotBeNull(column="x"), False, 1),
        (gxe.ExpectColumnValuesToBeUnique(column="x"), False, 2),
        (gxe.ExpectColumnValuesToBeInSet(column="x", value_set=[low]), False, 2),
    ]
    if bound is not None:
        expected.append((gxe.ExpectColumnValuesToBeBetween(column="x", max_value=bound), False, 2))
        expected.append((gxe.ExpectColumnMaxToBeBetween(column="x", min_value=bound), True, None))
    results = db.validate(batch, [check for check, *_ in expected], "COMPLETE")
    found = [db.error(r) or (r.success, r.to_json_dict()["result"].get("unexpected_count")) for r in results]
    assert found == [tuple(outcome) for _, *outcome in expected]


def test_a_type_goes_by_any_of_its_names_and_a_misspelt_one_is_an_error(db):
    batch = db.column(["1"], "DECIMAL(9,2)")
    names = ["decimal", "NUMERIC(9, 2)", "DECIMAL(9,3)", "DOUBLE", "DECIMLA"]
    results = db.validate(batch, [gxe.ExpectColumnValuesToBeOfType(column="x", type_=name) for name in names])
    assert [result.success for result in results] == [True, True, False, False, False]
    assert [bool(db.error(result)) for result in results] == [False, False, False, False, True]


@pytest.mark.parametrize("name", ["Ref Date", "select", "顧客名", 'say "hi"', "a:b%c", "{x}", "batch", "value", "n"])
def test_odd_names(db, name):
    db.connection.execute(f'CREATE SCHEMA "My Schema"; CREATE TABLE "My Schema".{quote(name)} ({quote(name)} TEXT)')
    db.connection.execute(f"INSERT INTO \"My Schema\".{quote(name)} VALUES ('1'), ('1'), ('3')")
    with pytest.deprecated_call():
        asset = db.source.add_table_asset("t", table_name=name, schema_name="My Schema")
    batch = asset.add_batch_definition_whole_table("all").get_batch()
    check = gxe.ExpectColumnValuesToBeUnique(column=name, row_condition=Where(name) > 0)
    assert db.judge(batch, check) == (False, 2, 3)
    assert db.judge(batch, gxe.ExpectColumnMedianToBeBetween(column=name, max_value=1))[0]
    assert db.judge(batch, gxe.ExpectColumnMostCommonValueToBeInSet(column=name, value_set=["1"]))[0]
    assert db.judge(batch, gxe.ExpectColumnValuesToBeJsonParseable(column=name)) == (True, 0, 3)
    assert db.judge(batch, gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch}"))[1] == 3


@given(st.text())
def test_any_text_stays_text(text):
    assert SCRATCH.execute(f"SELECT {literal(text)}").fetchone() == (text,)


@given(
    st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False), st.sampled_from(["VARCHAR", "DOUBLE"])
)
def test_numbers_compare_as_in_python(value, bound, type_):
    column = Column("x", type_)
    compared = ", ".join([column.compare("<", bound), column.compare("=", value)])
    row = SCRATCH.execute(f"SELECT {compared} FROM (SELECT CAST('{value!r}' AS {type_}) AS x)").fetchone()
    assert row == (value < bound, True)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT x FROM {batch};",
        "SELECT subselect.x FROM {batch} WHERE regexp_matches('11', '1{{2}}')",
        "SELECT b.x FROM {batch} b",
        "SELECT a.x FROM {batch} AS a JOIN {batch} b USING (x)",
        "SELECT x FROM {batch} WHERE x IN (SELECT x FROM {batch}) -- why",
        "SELECT x FROM {batch} JOIN {batch} USING (x)",
    ],
)
def test_the_batch_fits_wherever_a_table_does(query):
    assert SCRATCH.execute(fill_batch(query, "SELECT 1 AS x -- note")).fetchall() == [(1,)]
