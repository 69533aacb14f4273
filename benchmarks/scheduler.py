"""Times the operators under the real scheduler of `tidegate up`, where each task is a process of its own."""

import sys
import time
from datetime import datetime
from importlib import import_module
from typing import Any

from benchmarks import inputs, measure
from benchmarks.stock import write_empty_dag

live: Any = import_module("tests.live")
TABLES = 2


def seconds_of_run(airflow: Any, dag_id: str) -> float:
    """By Airflow's own record."""
    run = airflow.run(dag_id)
    if run["state"] != "success":
        sys.exit(f"{dag_id} failed: {airflow.states(run)}")
    return (datetime.fromisoformat(run["end_date"]) - datetime.fromisoformat(run["start_date"])).total_seconds()


def main() -> None:
    measure.asked_scale(__doc__)
    with measure.scratch() as folder:
        root = folder / "project"
        write_empty_dag(root / "dags", inputs.small_tables(root, TABLES), dbt=False)
        started = time.perf_counter()
        with live.airflow_up(root, {"PYTHONPATH": str(measure.ROOT)}) as airflow:
            ready = time.perf_counter() - started
            live.wait_for(lambda: "empty" in airflow.dags(), "the empty DAG")
            new, idle, again = (seconds_of_run(airflow, dag) for dag in ("tidegate_daily", "empty", "tidegate_daily"))
    measure.heading(*measure.TARGETS)
    measure.ratio_row(f"{TABLES} small tables, the first run", new, "an empty DAG", idle)
    measure.ratio_row(f"{TABLES} small tables, nothing new", again, "an empty DAG", idle, 1.5)
    measure.time_rows([("`tidegate up`, until its DAGs are listed", ready)])


if __name__ == "__main__":
    main()
