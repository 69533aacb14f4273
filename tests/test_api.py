import json
import re
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import duckdb
import great_expectations as gx
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml

import tidegate
from tidegate.errors import TidegateError

DATA = {"Order ID": [1, 2, 2], "price": [1.5, float("nan"), -3.0], "note": ["a", None, ""]}
SPEC = {
    "critical": [
        {"type": "ExpectColumnValuesToBeUnique", "kwargs": {"column": "Order ID"}},
        {"type": "ExpectColumnValuesToNotBeNull", "kwargs": {"column": "price"}},
        {"type": "ExpectColumnValuesToBeBetween", "kwargs": {"column": "price", "min_value": 0}},
    ],
    "warning": [{"type": "ExpectColumnValuesToNotBeNull", "kwargs": {"column": "note", "mostly": 0.5}}],
}


def counts(verdict):
    checks = json.loads(json.dumps(verdict.as_dict(), allow_nan=False))["checks"]
    return [(check["success"], check["failed_rows"], check["rows_judged"]) for check in checks]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch])
def test_every_kind_of_frame_gets_the_same_verdict(frame):
    verdict = tidegate.check(frame(DATA), SPEC)
    assert verdict.outcome == "critical"
    assert counts(verdict) == [(False, 2, 3), (False, 1, 3), (False, 1, 2), (True, 1, 3)]
    assert tidegate.check(frame({name: values[:1] for name, values in DATA.items()}), SPEC).outcome == "pass"


def test_pandas_text_with_nan_categories_and_mixed_objects():
    frame = pd.DataFrame(
        {"Order ID": [1, "x", 1], "price": pd.array([1, None, -1]), "note": pd.Categorical(["a", None, "b"])}
    )
    assert counts(tidegate.check(frame, SPEC)) == [(False, 2, 3), (False, 1, 3), (False, 1, 2), (True, 1, 3)]


@pytest.mark.parametrize(("usual", "odd"), [(Decimal("1.0"), Decimal("1.04")), (1, 1.4), (1, "n/a")])
def test_one_odd_value_among_thousands_of_objects_is_judged_as_it_is(usual, odd):
    frame = pd.DataFrame({"v": pd.Series([usual, odd, *[usual] * 10_000], dtype=object)})
    spec = {"critical": [{"type": "ExpectColumnValuesToBeBetween", "kwargs": {"column": "v", "max_value": 1}}]}
    assert counts(tidegate.check(frame, spec)) == [(False, 1, 10_002)]


def test_a_suite_that_gx_saved_is_a_spec_and_the_callers_context_stays_current(tmp_path):
    from great_expectations.data_context.data_context.context_factory import project_manager
    from great_expectations.expectations.row_conditions import Column

    context = gx.get_context(mode="ephemeral")
    cheap = gx.expectations.ExpectColumnValuesToBeBetween(
        column="price", min_value=0, row_condition=Column("Order ID") > 1, severity="warning"
    )
    suite = context.suites.add(gx.ExpectationSuite("orders", [cheap]))
    (tmp_path / "suite.json").write_text(json.dumps(suite.to_json_dict()))
    verdict = tidegate.check(pd.DataFrame(DATA), tmp_path / "suite.json")
    assert (verdict.outcome, counts(verdict)) == ("warning", [(False, 1, 1)])
    assert project_manager.get_current_project() is context


@pytest.mark.parametrize(
    ("frame", "spec", "says"),
    [
        ("orders.csv", SPEC, "Cannot check a str"),
        (pd.DataFrame({"a": [1], "A": [2]}), SPEC, "differ only in case"),
        (pd.DataFrame(), SPEC, "Cannot read the frame"),
        (pd.DataFrame(DATA), "missing.yml", "missing.yml: Cannot read it"),
        (pd.DataFrame(DATA), {"critical": [{"type": "ExpectColumnToExit"}]}, "Did you mean ExpectColumnToExist"),
    ],
)
def test_bad_input_is_refused(frame, spec, says):
    with pytest.raises(TidegateError, match=says):
        tidegate.check(frame, spec)


def test_the_examples_in_the_docs_work():
    page = (Path(__file__).parents[1] / "docs/specs.md").read_text()
    spec = yaml.safe_load(re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)[0])
    orders = pd.DataFrame({"order_id": [1, 2], "amount": [-1, -1], "status": ["paid", "refunded"]})
    assert counts(tidegate.check(orders, spec)) == [(True, 0, 2), (False, 1, 1)]
    exec(next(code for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL) if "tidegate.check" in code), {})


def test_a_projects_context_runs_its_checkpoints_and_leaves_the_file_free(tmp_path):
    positive = {"type": "ExpectColumnValuesToBeBetween", "kwargs": {"column": "n", "min_value": 0}}
    files = {
        "tidegate.yml": {"name": "shop"},
        "gx/assets.yml": {"sales": {"table": "marts.sales", "by_month": "month"}, "unbuilt": {"table": "marts.later"}},
        "gx/specs/all.yml": {"asset": "sales", "checkpoint_group": "history", "warning": [positive]},
        "gx/specs/newest.yml": {"asset": "sales", "batch_definition": "by_month", "critical": [positive]},
    }
    (tmp_path / "gx/specs").mkdir(parents=True)
    for name, content in files.items():
        (tmp_path / name).write_text(yaml.dump(content))
    with duckdb.connect(tmp_path / "warehouse.duckdb") as database:
        database.execute("CREATE SCHEMA marts; CREATE TABLE marts.sales (month TEXT, n INT)")
        database.execute("INSERT INTO marts.sales VALUES ('2020-03', -1), ('2020-04', 1)")

    context = tidegate.get_context(tmp_path)
    assert {found.name: found.run().success for found in context.checkpoints.all()} == {
        "critical": True,
        "history_warning": False,
    }
    assert not context.checkpoints.get("critical").run(batch_parameters={"year": 2020, "month": 3}).success
    assert context.data_sources.get("warehouse").get_asset_names() == {"sales", "unbuilt"}
    write = "import duckdb; duckdb.connect('warehouse.duckdb').execute('DELETE FROM marts.sales WHERE n < 0')"
    subprocess.run([sys.executable, "-c", write], cwd=tmp_path, check=True)
    assert context.checkpoints.get("history_warning").run().success
