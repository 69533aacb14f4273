import json
import logging
from datetime import date
from types import SimpleNamespace

import pytest
import yaml
from great_expectations.render.renderer import ValidationResultsPageRenderer
from great_expectations.render.view import DefaultJinjaPageView
from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate.audit import Scope, audit, validate_specs
from tidegate.errors import TidegateError
from tidegate.project import Project, Settings
from tidegate.specs import load_specs
from tidegate.warehouse.duckdb import DuckDBWarehouse

ROWS = """
    SELECT CAST(n AS VARCHAR) AS id, CAST(n AS VARCHAR) AS amount, 'secret' || n AS email, NULL::VARCHAR AS blank,
        '2020-0' || (1 + n % 4) AS period
    FROM range(1000) AS numbers(n)
"""
OWN = """
from great_expectations.expectations import UnexpectedRowsExpectation
from great_expectations.expectations.expectation import BatchExpectation


class ExpectToTell(BatchExpectation):
    key: list = []
    period: str = ""
    value: str = ""
    today: str = ""
    published: str | None = None
    metric_dependencies = ("table.row_count",)

    def _validate(self, metrics, runtime_configuration=None, execution_engine=None):
        note = f"{self.key} {self.period} {self.value} {self.published}"
        details = {"note": note, "holds_until": self.today, "not_applicable": True, "failing_rows_sql": None}
        return {"success": True, "result": {"element_count": 0, "details": details}}


class ExpectToCrash(ExpectToTell):
    def get_validation_dependencies(self, *args, **kwargs):
        raise RuntimeError("broken")


class ExpectNoStrangers(UnexpectedRowsExpectation):
    unexpected_rows_query: str = "SELECT * FROM {batch} WHERE id NOT IN (SELECT id FROM raw_incoming.t)"
"""


def rule(kind, **kwargs):
    return {"type": kind, "kwargs": kwargs}


def query(sql):
    return rule("UnexpectedRowsExpectation", unexpected_rows_query=sql)


PRESENT = rule("ExpectColumnValuesToNotBeNull", column="id")
SMALL = rule("ExpectColumnValuesToBeBetween", column="amount", max_value=567)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    """Audits a candidate of raw_incoming.t, whose public name shows other rows."""
    root = tmp_path_factory.mktemp("project")
    for folder in ("specs", "expectations"):
        (root / "gx" / folder).mkdir(parents=True)
    (root / "gx/expectations/own.py").write_text(OWN)
    project = Project(root, Settings())

    def specs(assets=None, **spec):
        (root / "gx/assets.yml").write_text(yaml.dump(assets or {}))
        (root / "gx/specs/t.yml").write_text(yaml.dump({"asset": "incoming_t"} | spec, sort_keys=False))
        return load_specs(project, ["t"]).all

    def run(rows=ROWS, scope=None, on_validation=None, **spec):
        warehouse.create_view("store.t_2", rows)
        scope = Scope(warehouse, {"raw_incoming.t": "store.t_2"}, **(scope or {}))
        return audit(project, specs(**spec), scope, on_validation=on_validation)

    with DuckDBWarehouse().open() as warehouse:
        warehouse.create_table("raw_incoming.t", "SELECT 'other' AS id")
        yield SimpleNamespace(run=run, specs=specs, project=project, warehouse=warehouse)


def statuses(verdict):
    return [check.status for check in verdict.checks]


@pytest.mark.parametrize(
    ("spec", "outcome"),
    [
        ({"critical": [PRESENT]}, "pass"),
        ({"critical": [PRESENT], "warning": [SMALL]}, "warning"),
        ({"critical": [SMALL], "warning": [PRESENT]}, "critical"),
    ],
)
def test_the_outcome_follows_the_severity_of_what_failed(gate, spec, outcome):
    assert gate.run(**spec).outcome == outcome


def test_a_gate_with_no_checks_is_an_error(gate):
    assert audit(None, [], Scope(gate.warehouse)).outcome == "error"


def test_every_failing_row_is_counted_and_can_be_fetched(gate):
    (check,) = gate.run(critical=[SMALL], hold="rows").checks
    assert (check.failed_rows, check.rows_judged, check.hold) == (432, 1000, "rows")
    assert {int(row["id"]) for row in gate.warehouse.rows(check.failing_rows_sql)} == set(range(568, 1000))
    assert "raw_incoming" not in check.failing_rows_sql
    assert check.as_dict()["sample_note"] == "A sample: 5 of 432 failing rows"


@pytest.mark.parametrize(
    ("broken", "says"),
    [
        (rule("ExpectColumnValuesToNotBeNull", column="amont"), "no column amont. Did you mean amount?"),
        (query("SELECT * FORM {batch}"), "syntax error"),
        (query("SELECT * FROM (raw_incoming.t"), "syntax error"),
        (query("SELECT * FROM {batch} WHERE email::INT > 0"), "Conversion Error"),
        (rule("ExpectColumnValuesToMatchRegex", column="id", regex="("), "Could not run"),
        (rule("ExpectTableRowCountToBeBetween", min_value={"$PARAMETER": "rows"}), "parameter rows has no value"),
        (rule("ExpectNothingKnown"), "is no Expectation"),
        (rule("ExpectToCrash"), "broken"),
    ],
)
def test_one_broken_check_hides_no_other(gate, broken, says):
    verdict = gate.run(warning=[PRESENT, broken | {"meta": {"plan_id": "X1"}}, SMALL])
    assert statuses(verdict) == ["pass", "error", "fail"]
    assert verdict.outcome == "error"
    assert verdict.checks[1].describe().startswith("X1 ")
    assert says in verdict.checks[1].message


@pytest.mark.parametrize(
    "asset", [{"query": "SELEC 1"}, {"query": "SELECT x FROM raw_incoming.t"}, {"table": "no.such"}]
)
def test_an_asset_that_cannot_be_read_is_an_error(gate, asset):
    assert statuses(gate.run(assets={"a": asset}, asset="a", warning=[PRESENT, SMALL])) == ["error", "error"]


def test_a_renamed_column_is_critical_and_shows_both_names(gate):
    columns = rule("ExpectTableColumnsToMatchSet", column_set=["gender"], exact_match=False)
    verdict = gate.run("SELECT 'f' AS sex", critical=[columns, rule("ExpectColumnValuesToNotBeNull", column="gender")])
    assert (verdict.outcome, statuses(verdict)) == ("critical", ["fail", "error"])
    assert verdict.checks[0].message == "Missing: gender. Unexpected: sex."


@pytest.mark.parametrize(
    ("rows", "check", "why"),
    [
        (ROWS, rule("ExpectColumnValuesToBeBetween", column="blank", min_value=0), "every value is null"),
        (
            ROWS,
            rule("ExpectColumnValuesToNotBeNull", column="id", row_condition='col("period") == "x"'),
            "row_condition",
        ),
        (ROWS + "LIMIT 0", PRESENT, "has no rows"),
        (ROWS + "LIMIT 0", rule("ExpectColumnToExist", column="id"), "has no rows"),
        (ROWS + "LIMIT 0", rule("ExpectTableRowCountToBeBetween", max_value=9), "has no rows"),
        (ROWS + "LIMIT 0", query("SELECT * FROM {batch} WHERE id IS NULL"), "has no rows"),
    ],
)
def test_judging_nothing_fails_at_the_checks_severity(gate, rows, check, why):
    verdict = gate.run(rows, critical=[check], warning=[check], hold="rows")
    assert [result.outcome for result in verdict.checks] == ["critical", "warning"]
    first = verdict.checks[0]
    assert (first.rows_judged, first.hold) == (0, "table")
    assert first.message.startswith("Judged nothing") and why in first.message


def test_a_row_condition_that_matches_judges_only_its_rows(gate):
    check = rule("ExpectColumnValuesToNotBeNull", column="id", row_condition='col("period") == "2020-01"')
    assert [(c.status, c.rows_judged) for c in gate.run(critical=[check]).checks] == [("pass", 250)]


@pytest.mark.parametrize(("above", "status", "count"), [(999, "pass", 0), (992, "fail", 7)])
def test_a_query_of_violations_is_meant_to_be_empty(gate, above, status, count):
    sql = f"WITH t AS (FROM RAW_INCOMING.T) FROM t WHERE id::INT > {above} AND email !~ '${{x}}:y%$' -- why"
    checks = [rule("ExpectTableRowCountToEqual", value=0), PRESENT]
    verdict = gate.run(assets={"wrong": {"query": sql, "violations": True}}, asset="wrong", critical=checks)
    assert statuses(verdict) == [status, "pass"]
    assert verdict.checks[0].failed_rows == count
    assert len(verdict.checks[0].sample) == min(count, 5)


def test_a_comparison_reads_the_gates_own_warehouse_whatever_was_audited_before(gate):
    compared = {"base_query": "SELECT 1 AS n FROM {batch}", "comparison_query": "SELECT n FROM main.which"}
    specs, found = gate.specs(critical=[rule("ExpectQueryResultsToMatchComparison", **compared)]), []
    for n in (1, 2, 1):
        with DuckDBWarehouse().open() as warehouse:
            warehouse.create_table("raw_incoming.t", "SELECT 'a' AS id")
            warehouse.create_table("main.which", f"SELECT {n} AS n")
            found += statuses(audit(gate.project, specs, Scope(warehouse)))
    assert found == ["pass", "fail", "pass"]


def test_public_names_mean_the_candidate_in_every_kind_of_check(gate):
    checks = [
        query("SELECT * FROM raw_incoming.t WHERE id = 'other'"),
        rule("ExpectTableRowCountToEqualOtherTable", other_table_name="raw_incoming.T"),
        rule("ExpectNoStrangers"),
        rule(
            "ExpectQueryResultsToMatchComparison",
            base_query="SELECT count(*) AS n FROM {batch}",
            comparison_query="SELECT count(*) AS n FROM raw_incoming.t",
        ),
    ]
    verdict = gate.run(critical=checks)
    assert statuses(verdict) == ["pass"] * 4, verdict.problems


@pytest.mark.parametrize(("announced", "status"), [(1000, "pass"), (1001, "fail"), (None, "error")])
def test_parameters_come_from_the_delivery(gate, announced, status):
    check = rule("ExpectTableRowCountToBeBetween", min_value={"$PARAMETER": "rows"}, max_value=5000)
    validate_specs(gate.project, gate.specs(critical=[check]))
    (result,) = gate.run(critical=[check], scope={"parameters": {"rows": announced}}).checks
    assert result.status == status
    assert status != "fail" or result.message == "Observed 1,000; expected at least 1,001 and at most 5,000."


@pytest.mark.parametrize(
    ("periods", "month", "status", "judged"),
    [
        ("['2020-03', '2020-04', '2020-04', 'n/a']", None, "pass", 2),
        ("['2020-03-01', '2020-03-31', '2020-04-15']", "2020-03", "pass", 2),
        ("[DATE '2020-03-01', DATE '2020-04-01']", "2020-03", "pass", 1),
        ("['2019', '2020', '2020']", "2020-04", "pass", 2),
        ("[2019, 2020]", None, "pass", 1),
        ("['2020-01', '2020-04']", "2020-02", "pass", 0),
        ("['04/2020']", "2020-04", "error", None),
        ("[]::VARCHAR[]", "2020-04", "fail", 0),
    ],
)
def test_by_month_takes_the_runs_month_or_else_the_newest(gate, periods, month, status, judged):
    (check,) = gate.run(
        f"SELECT 1 AS id, unnest({periods}) AS period",
        assets={"incoming_t": {"table": "raw_incoming.t", "by_month": "period"}},
        batch_definition="by_month",
        critical=[PRESENT],
        scope={"month": month},
    ).checks
    assert (check.status, check.rows_judged) == (status, judged)
    assert check.message.startswith("Does not apply") == ((status, judged) == ("pass", 0))


@pytest.mark.parametrize(("published", "baseline"), [({}, "None"), ({"raw_incoming.t": "store.t_1"}, '"store"."t_1"')])
def test_own_expectations_get_the_series_the_baseline_and_the_day(gate, published, baseline):
    told, count = gate.run(
        series={"key": ["id"], "period": "period", "value": "amount"},
        critical=[rule("ExpectToTell", period="given"), rule("ExpectTableRowCountToEqual", value=1000)],
        scope={"published": published, "today": date(2020, 5, 1)},
    ).checks
    assert (told.status, told.message, told.holds_until) == ("pass", f"['id'] given amount {baseline}", "2020-05-01")
    assert count.success
    assert not list(gate.project.root.rglob("__pycache__"))


LEAKS = [
    SMALL,
    rule("ExpectColumnValuesToMatchRegex", column="email", regex="@"),
    rule("ExpectColumnDistinctValuesToBeInSet", column="EMAIL", value_set=["a"]),
    rule("ExpectColumnMostCommonValueToBeInSet", column="email", value_set=["a"]),
    query("SELECT upper(email) AS id, lower(email), amount FROM {batch}"),
    query("SELECT batch_row FROM (SELECT * FROM {batch}) AS batch_row"),
    query("SELECT * FROM {batch} WHERE email::INT > 0"),
]


@pytest.mark.parametrize(("masked", "shown"), [([], True), (["Email"], False), (["misspelt"], False)])
def test_masked_values_appear_nowhere(gate, caplog, capfd, masked, shown):
    given_to_docs = []
    with caplog.at_level(logging.INFO):
        verdict = gate.run(masked_columns=masked, critical=LEAKS, on_validation=lambda *all: given_to_docs.append(all))
    assert statuses(verdict) == ["fail"] * 6 + ["error"]
    for check in verdict.checks:
        assert ("secret" in json.dumps(check.as_dict()).lower()) == shown, check
    ((_, suite, validation),) = given_to_docs
    assert (len(suite.expectations), validation.statistics["unsuccessful_expectations"]) == (7, 7)
    assert ("secret" in json.dumps(validation.to_json_dict()).lower()) == shown
    assert "secret" not in caplog.text + "".join(capfd.readouterr())
    assert (verdict.checks[0].sample[0]["amount"] == "568") == (masked != ["misspelt"])


def test_a_comparison_with_the_published_load_shows_no_masked_value(gate):
    gate.warehouse.create_view("store.t_1", ROWS.replace("'secret'", "'old secret'"))
    spec = {
        "series": {"key": ["id"], "period": "period", "value": "amount"},
        "critical": [rule("ExpectSeriesLabelsToMatchPublished", columns=["email"]), rule("ExpectHistoryToBeKept")],
        "scope": {"published": {"raw_incoming.t": "store.t_1"}},
    }
    shown, masked = (gate.run(ROWS + "LIMIT 900", masked_columns=names, **spec) for names in ([], ["email"]))
    assert statuses(shown) == statuses(masked) == ["fail", "fail"]
    assert "secret" in json.dumps(shown.as_dict())
    assert "secret" not in json.dumps(masked.as_dict())


def test_gx_can_render_data_docs_from_what_it_is_given(gate):
    unfilled = rule("ExpectTableRowCountToEqual", value={"$PARAMETER": "rows"})
    found = []
    gate.run(critical=[PRESENT, SMALL, unfilled], on_validation=lambda spec, suite, result: found.append(result))
    page = DefaultJinjaPageView().render(ValidationResultsPageRenderer().render(found[0]))
    assert all(text in page for text in ("432 unexpected values", "568", "parameter rows has no value"))


def test_a_column_that_one_spec_masks_is_masked_in_other_gates(gate):
    other = gate.project.root / "gx/specs/other.yml"
    other.write_text(yaml.dump({"asset": "marts.people", "masked_columns": ["email"], "critical": [PRESENT]}))
    specs = [spec for spec in gate.specs(asset="store.people", critical=[SMALL]) if spec.name == "t"]
    other.unlink()
    gate.warehouse.create_view("store.people", ROWS)
    row = audit(None, specs, Scope(gate.warehouse)).checks[0].sample[0]
    assert (row["amount"], row["email"]) == ("568", "(masked)")


def test_checks_of_both_severities_share_one_scan(gate, monkeypatch):
    from tidegate.gx_duckdb import DuckDBExecutionEngine

    asked, rows = [], DuckDBExecutionEngine.rows
    monkeypatch.setattr(DuckDBExecutionEngine, "rows", lambda self, sql: asked.append(sql) or rows(self, sql))
    assert (
        gate.run(critical=[PRESENT], warning=[rule("ExpectColumnValuesToNotBeNull", column="email")]).outcome == "pass"
    )
    assert len([sql for sql in asked if not sql.startswith(("DESCRIBE", "SELECT 1"))]) == 1


@settings(max_examples=15)
@given(st.lists(st.none() | st.integers(-3, 12), max_size=6))
def test_a_range_passes_only_if_it_judged_something_and_all_of_it_held(gate, values):
    rows = f"SELECT unnest({str(values).replace('None', 'NULL')}::INT[]) AS n"
    (check,) = gate.run(
        rows, critical=[rule("ExpectColumnValuesToBeBetween", column="n", min_value=0, max_value=9)]
    ).checks
    present = [value for value in values if value is not None]
    wrong = [value for value in present if not 0 <= value <= 9]
    assert (check.success, check.failed_rows, check.rows_judged) == (
        bool(present) and not wrong,
        len(wrong),
        len(present),
    )


@pytest.mark.parametrize(
    ("check", "line", "says"),
    [
        (rule("ExpectColumnValuesToNotBeNul", column="a"), 3, "Did you mean ExpectColumnValuesToNotBeNull?"),
        (rule("expect_column_values_to_be_uniq", column="a"), 3, "Did you mean expect_column_values_to_be_unique?"),
        (rule("ExpectNoStranger"), 3, "Did you mean ExpectNoStrangers?"),
        (rule("ExpectColumnValuesToBeBetween", column="a", minvalue=1), 6, "Did you mean min_value?"),
        (rule("ExpectColumnValuesToNotBeNull", column="a", mostly=95), 6, "mostly of"),
        (rule("ExpectColumnValuesToNotBeNull", column="a", severity="warning"), 6, "no argument severity"),
        (rule("ExpectColumnValuesToNotBeNull", column="a", row_condition="b > 1"), 6, 'col("status")'),
        (rule("ExpectColumnValuesToNotBeNull", mostly=0.5), 4, "needs the argument column"),
        (rule("ExpectColumnValuesToBeBetween", column="a"), 4, "min_value"),
        (rule("ExpectTableRowCountToBeBetween", minvalue={"$PARAMETER": "n"}), 5, "Did you mean min_value?"),
    ],
)
def test_a_wrong_type_or_argument_gives_its_line(gate, check, line, says):
    with pytest.raises(TidegateError) as refusal:
        validate_specs(gate.project, gate.specs(critical=[check]))
    assert f"t.yml:{line}: " in str(refusal.value)
    assert says in str(refusal.value)


def test_broken_expectation_code_gives_its_line(tmp_path):
    (tmp_path / "gx/expectations").mkdir(parents=True)
    (tmp_path / "gx/expectations/own.py").write_text("\nimport no_such_module\n")
    with pytest.raises(TidegateError, match=r"own\.py:2: ModuleNotFoundError"):
        validate_specs(Project(tmp_path, Settings()), [])
