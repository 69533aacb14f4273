"""GX's own objects for a judged spec, for Data Docs and checkpoint actions.

They are made from the verdict, so they agree with it and can hold no value that it masks.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import great_expectations as gx
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult, RunIdentifier
from great_expectations.validator.validation_statistics import calc_validation_statistics

from tidegate.audit.context import DATASOURCE
from tidegate.audit.results import Job, plain
from tidegate.specs import Spec
from tidegate.verdict import CheckResult


def as_gx_validation(
    spec: Spec, results: Mapping[Job, CheckResult]
) -> tuple[gx.ExpectationSuite, ExpectationSuiteValidationResult]:
    expectations = [job.expectation.copy() for job in results if job.expectation]
    suite = gx.ExpectationSuite(spec.name, expectations, notes=spec.description or None)
    found = [_as_gx_result(job, result) for job, result in results.items() if job.expectation]
    statistics = calc_validation_statistics(found)._asdict()
    now = datetime.now(UTC)
    validation = ExpectationSuiteValidationResult(
        success=statistics.pop("success") and len(found) == len(results),
        results=found,
        suite_name=spec.name,
        statistics=statistics,
        batch_id=f"{DATASOURCE}-{spec.asset.name}",
        meta={
            "great_expectations_version": gx.__version__,
            "run_id": RunIdentifier(run_time=now),
            "validation_time": now.isoformat(),
            "active_batch_definition": {"datasource_name": DATASOURCE, "data_asset_name": spec.asset.name},
            "batch_spec": {"data_asset_name": spec.asset.name},
            "batch_markers": {},
        },
    )
    return suite, validation


def _as_gx_result(job: Job, result: CheckResult) -> ExpectationValidationResult:
    assert job.expectation is not None
    broken = result.status == "error"
    return ExpectationValidationResult(
        success=result.success,
        expectation_config=job.expectation.configuration,
        # GX's page renderer reads the observed columns even of a check that could not run.
        result={"observed_value": ""} if broken else _findings(job, result),
        exception_info={
            "raised_exception": broken,
            "exception_message": result.message if broken else None,
            "exception_traceback": "" if broken else None,
        },
    )


def _findings(job: Job, result: CheckResult) -> dict[str, Any]:
    found = job.found.result if job.found else {}
    findings = {name: plain(value) for name, value in found.items() if name.endswith("_count") or "_percent" in name}
    if result.observed_value is not None:
        findings["observed_value"] = result.observed_value
    if result.failed_rows and result.rows_judged:
        counts = {"unexpected_count": result.failed_rows, "element_count": result.rows_judged}
        findings |= counts | {"unexpected_percent": 100 * result.failed_rows / result.rows_judged}
        cells = [{name: row[name] for name in result.columns if name in row} or row for row in result.sample]
        findings["partial_unexpected_list"] = [row if len(row) > 1 else next(iter(row.values())) for row in cells]
    elif "unexpected_percent" not in findings:
        findings.pop("unexpected_count", None)  # Data Docs cannot show a count without its share.
    if result.message:
        findings["details"] = {"note": result.message}
    return findings
