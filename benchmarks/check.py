"""Times `tidegate check` as a whole command, and the Python API."""

from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
import yaml
from great_expectations.data_context.types.base import ProgressBarsConfig

import tidegate
from benchmarks import inputs, measure
from benchmarks.audit_cases import CASES, WARM_UP, Case
from benchmarks.contenders import Check, as_expectation
from benchmarks.measure import ratio_row, seconds_of
from benchmarks.steps import live_project
from tidegate.audit.standalone import check_file
from tidegate.ingest.files import FileOptions

FRAME_ROWS = 1_000_000


def shape_checks(shape: str) -> list[Check]:
    columns = [f"c{number}" for number in range(len(inputs.SHAPES[shape][1]))]
    checks: list[Check] = [{"kind": "not_null", "column": column} for column in columns]
    checks.append({"kind": "unique", "columns": ["id", "c0"]})
    return [check | {"id": f"C{number}"} for number, check in enumerate(checks)]


def command(scale: float, spec: Path) -> None:
    usual = CASES["boundary"].scaled(scale)
    files = {f"{case.rows:,} rows": (inputs.parquet_of(case), case.checks) for case in (WARM_UP, usual)}
    files |= {f"the {shape} table": (inputs.shape_zip(shape, scale), shape_checks(shape)) for shape in inputs.SHAPES}
    spec.write_text(yaml.safe_dump(inputs.spec_of(WARM_UP.checks)))
    check_file(inputs.parquet_of(WARM_UP), spec, FileOptions())
    (importing,) = measure.medians([lambda: measure.python("-c", "import great_expectations").seconds], 3)
    for title, (file, checks) in files.items():
        spec.write_text(yaml.safe_dump(inputs.spec_of(checks)))
        audit = seconds_of(check_file, file, spec, FileOptions())
        whole = measure.tidegate(spec.parent, "check", file, "--spec", spec, codes=[0]).seconds
        ratio_row(f"`tidegate check`, {title}", whole, "importing GX, and the audit", importing + audit, 1.2)


def on_pandas(frame: pd.DataFrame, checks: list[Check]) -> None:
    context: Any = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    expectations = [getattr(gx.expectations, kind)(**kwargs) for kind, kwargs in map(as_expectation, checks)]
    batch = context.data_sources.pandas_default.read_dataframe(frame)
    assert batch.validate(gx.ExpectationSuite("frame", expectations)).success


def by_api(frame: pd.DataFrame, checks: list[Check]) -> None:
    assert tidegate.check(frame, inputs.spec_of(checks)).outcome == "pass"


def api(scale: float, root: Path) -> None:
    on_pandas(pd.read_parquet(inputs.parquet_of(WARM_UP)), WARM_UP.checks)
    for case in (WARM_UP, Case(FRAME_ROWS).scaled(scale)):
        frame = pd.read_parquet(inputs.parquet_of(case))
        ours, stock = (seconds_of(way, frame, case.checks) for way in (by_api, on_pandas))
        ratio_row(f"`tidegate.check`, a pandas frame of {case.rows:,} rows", ours, "GX on pandas", stock)
    live_project(root)
    measure.time_rows([("`tidegate.get_context`, one table", seconds_of(tidegate.get_context, root))])


def main() -> None:
    scale = measure.asked_scale(__doc__)
    measure.heading(*measure.TARGETS)
    with measure.scratch() as folder:
        command(scale, folder / "spec.yml")
        api(scale, folder / "project")


if __name__ == "__main__":
    main()
