"""Evidence, samples, and users' own Expectation classes."""

from typing import ClassVar

import great_expectations.expectations as gxe
import pytest
import sqlalchemy as sa
from great_expectations.execution_engine import SqlAlchemyExecutionEngine
from great_expectations.expectations.expectation import (
    BatchExpectation,
    ColumnAggregateExpectation,
    ColumnMapExpectation,
)
from great_expectations.expectations.metrics import (
    ColumnAggregateMetricProvider,
    ColumnMapMetricProvider,
    column_aggregate_partial,
    column_condition_partial,
)
from great_expectations.expectations.row_conditions import Column

from tidegate.gx_duckdb import Evidence, evidence

THOUSAND = "SELECT range AS x, range % 2 AS odd FROM range(1000)"


@pytest.mark.parametrize(
    "check",
    [
        gxe.ExpectColumnValuesToBeBetween(column="x", min_value=432),
        gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch} WHERE x < 432;"),
    ],
    ids=["rule", "query"],
)
def test_every_failing_row_is_counted_and_can_be_fetched(db, check):
    batch = db.batch(THOUSAND)
    found = evidence(batch, batch.validate(check, result_format="COMPLETE"))
    assert (found.failed_rows, found.rows_judged) == (432, 1000)
    assert db.fetch(found.failing_rows_sql) == [(x, x % 2) for x in range(432)]


def test_a_check_says_when_it_judged_nothing(db):
    nulls, rows = db.column([None, None], "DOUBLE"), db.batch(THOUSAND)
    for batch, check, nothing in [
        (nulls, gxe.ExpectColumnValuesToBeBetween(column="x", min_value=0), True),
        (nulls, gxe.ExpectColumnSumToBeBetween(column="x", min_value=0), True),
        (rows, gxe.ExpectColumnValuesToNotBeNull(column="x", row_condition=Column("x") < 0), True),
        (rows, gxe.ExpectTableRowCountToEqual(value=0, row_condition=Column("x") < 0), False),
    ]:
        found = evidence(batch, batch.validate(check))
        assert (found.rows_judged, found.judged_nothing) == (0, nothing), check


def test_a_check_that_could_not_run_has_no_evidence(db):
    batch = db.batch(THOUSAND)
    result = batch.validate(gxe.ExpectColumnValuesToNotBeNull(column="od"))
    assert db.error(result) == 'The column "od" does not exist. Did you mean "odd"?'
    assert evidence(batch, result) == Evidence(None, None, None, False)


def test_a_missing_column_fails_a_schema_check_and_parameters_reach_the_evidence(db):
    batch = db.batch(THOUSAND)
    assert db.judge(batch, gxe.ExpectColumnToExist(column="y")) == (False, None, 1000)
    assert db.judge(batch, gxe.ExpectTableColumnsToMatchOrderedList(column_list=["x", "y"])) == (False, None, 1000)
    check = gxe.ExpectColumnValuesToBeBetween(column="x", min_value={"$PARAMETER": "low"})
    assert evidence(batch, batch.validate(check, expectation_parameters={"low": 7})).failed_rows == 7


def test_result_formats_show_values_keys_rows_and_a_query(db):
    batch = db.batch(THOUSAND)
    check = gxe.ExpectColumnValuesToBeInSet(column="odd", value_set=[0], row_condition=Column("x") < 4)
    wanted = {"result_format": "COMPLETE", "unexpected_index_column_names": ["x"], "include_unexpected_rows": True}
    result = batch.validate(check, result_format=wanted).result
    assert result["unexpected_list"] == [1, 1]
    assert result["unexpected_index_list"] == result["unexpected_rows"] == [{"x": 1, "odd": 1}, {"x": 3, "odd": 1}]
    assert db.fetch(result["unexpected_index_query"]) == [(1, 1), (3, 1)]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_older_form_of_row_condition(db):
    with pytest.warns(DeprecationWarning):
        check = gxe.ExpectColumnValuesToBeNull(
            column="x", row_condition='col("x")<10', condition_parser="great_expectations"
        )
    assert db.judge(db.batch(THOUSAND), check) == (False, 10, 10)


def test_two_quantile_checks_on_a_column_do_not_share_values(db):
    checks = [
        gxe.ExpectColumnQuantileValuesToBeBetween(
            column="x", quantile_ranges={"quantiles": [q], "value_ranges": [[0, 0]]}
        )
        for q in (0, 1)
    ]
    assert [result.success for result in db.validate(db.batch(THOUSAND), checks)] == [True, False]


def test_a_set_of_pairs_keeps_its_row_condition(db):
    pairs = {"column_A": "x", "column_B": "odd", "value_pairs_set": [(0, 0), (1, 1)]}
    checks = [gxe.ExpectColumnPairValuesToBeInSet(**pairs, row_condition=Column("x") < limit) for limit in (2, 5)]
    assert [result.result["unexpected_count"] for result in db.validate(db.batch(THOUSAND), checks)] == [0, 3]


def test_queries_are_compared_past_200_rows(db):
    check = gxe.ExpectQueryResultsToMatchComparison(
        base_query="SELECT x FROM {batch}", comparison_data_source_name="db", comparison_query="FROM range(999)"
    )
    assert db.judge(db.batch(THOUSAND), check) == (False, 1, 1000)


class NotMultiples(ColumnMapMetricProvider):
    condition_metric_name = "column_values.not_multiples"
    condition_value_keys = ("of",)

    @column_condition_partial(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, column, of, **kwargs):
        return column % of != 0


class ExpectColumnValuesToNotBeMultiples(ColumnMapExpectation):
    of: int
    map_metric = "column_values.not_multiples"
    success_keys = ("of", "mostly")


class ColumnSpan(ColumnAggregateMetricProvider):
    metric_name = "column.span"

    @column_aggregate_partial(engine=SqlAlchemyExecutionEngine)
    def _sqlalchemy(cls, column, **kwargs):
        return sa.func.max(column) - sa.func.min(column)


class ExpectColumnSpanToBeNine(ColumnAggregateExpectation):
    metric_dependencies = ("column.span",)

    def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
        return {"success": metrics["column.span"] == 9}


class ExpectNoOddRows(BatchExpectation):
    query: str = "SELECT count(*) AS n, sum(odd) AS odd FROM {batch}"
    metric_dependencies: ClassVar = ("query.rows", "batch.sql")
    success_keys: ClassVar = ("query",)

    def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
        (row,) = metrics["query.rows"]
        details = {"failing_rows_sql": f"SELECT * FROM ({metrics['batch.sql']}) WHERE odd = 1"}
        result = {"unexpected_count": row["odd"], "element_count": row["n"], "details": details}
        return {"success": not row["odd"], "result": result}


def test_users_own_classes_run_and_have_evidence(db):
    batch = db.batch("SELECT nullif(range, 0)::INT AS x, range % 2 AS odd, ':a 5%' AS note FROM range(1000)")
    assert db.judge(batch, ExpectColumnValuesToNotBeMultiples(column="x", of=3)) == (False, 333, 999)
    few = {"column": "x", "row_condition": Column("x") <= 10}
    assert db.judge(batch, ExpectColumnValuesToNotBeMultiples(**few, of=11)) == (True, 0, 10)
    assert db.judge(batch, ExpectColumnSpanToBeNine(**few)) == (True, None, 10)
    assert db.judge(batch, ExpectColumnSpanToBeNine(column="x")) == (False, None, 999)
    assert db.judge(batch, ExpectNoOddRows()) == (False, 500, 1000)
