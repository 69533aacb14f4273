"""Times whole runs of a project with many small tables, beside an empty DAG of the same shape."""

from benchmarks import inputs, measure
from benchmarks.runs import run_other, run_ours, share_airflow_database
from benchmarks.stock import empty_project

TABLES = 12


def main() -> None:
    count = max(2, int(TABLES * measure.asked_scale(__doc__)))
    with measure.scratch() as folder:
        ours = folder / "ours"
        tables = inputs.small_tables(ours, count)
        empty = empty_project(folder / "empty", tables, dbt=False)
        first = run_ours(ours, set(tables)).seconds
        share_airflow_database(ours, empty)
        idle = run_other(empty)
        measure.heading(*measure.TARGETS)
        measure.ratio_row(f"{count} small tables, the first run", first, "an empty DAG", idle)
        measure.ratio_row(
            f"{count} small tables, nothing new", run_ours(ours, set()).seconds, "an empty DAG", idle, 1.5
        )


if __name__ == "__main__":
    main()
