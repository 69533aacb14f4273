"""The real DAG, with Airflow's OpenLineage provider writing its events to a file."""

import json
import subprocess
import sys

import pytest

from tests.commands import tidegate
from tests.pipeline import rates_project, write_rates


def run_with_events(root):
    """Each task's last event, and the exit code."""
    file = root / "events.jsonl"
    file.write_text("")
    transport = json.dumps({"type": "file", "log_file_path": str(file), "append": True})
    env = {"AIRFLOW__OPENLINEAGE__TRANSPORT": transport, "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "300"}
    code = tidegate(root, "run", env=env).code
    events = [json.loads(line) for line in file.read_text().splitlines()]
    return {event["job"]["name"].partition(".")[2]: event for event in events}, code


def assertions(event):
    (dataset,) = event["inputs"]
    found = dataset["inputFacets"]["dataQualityAssertions"]["assertions"]
    return dataset["name"], [(one["name"], one["column"], one["severity"], one["success"]) for one in found]


@pytest.mark.slow
def test_a_gate_reports_its_assertions_whether_it_passes_or_fails(tmp_path):
    pipeline = rates_project(tmp_path)
    pipeline.set(name="shop", sources={table: {"file": f"{table}.csv"} for table in ("rates", "bad")})
    spec = (tmp_path / "gx/specs/incoming/rates.yml").read_text()
    pipeline.write("gx/specs/incoming/bad.yml", spec.replace("rates", "bad").replace("plan_id: R", "plan_id: B"))
    write_rates(pipeline, a=20)
    write_rates(pipeline, "bad.csv", a=31337.5)
    events, code = run_with_events(tmp_path)

    assert (code, events["rates.gate"]["eventType"], events["bad.gate"]["eventType"]) == (1, "COMPLETE", "FAIL")
    assert assertions(events["rates.gate"]) == (
        "raw_dlt.rates",
        [("R1", "rate", "error", True), ("R2", "rate", "warn", False)],
    )
    assert assertions(events["bad.gate"]) == (
        "raw_dlt.bad",
        [("B1", "rate", "error", False), ("B2", "rate", "warn", False)],
    )
    written = [(task, one["namespace"], one["name"]) for task, event in events.items() for one in event["outputs"]]
    assert written == [("rates.publish", "tidegate://shop", "raw_dlt.rates")]
    assert "31337.5" not in json.dumps(events)


def test_nothing_of_openlineage_is_imported_unasked():
    script = """if True:
        import sys
        from tidegate.airflow.lineage import Lineage, StepResult
        Lineage(None, StepResult(table="rates", published=True))
        assert not [name for name in sys.modules if "openlineage" in name]"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""
