"""GX's own objects for a judged spec, for Data Docs and checkpoint actions.

They are made from the verdict, so they agree with it and can hold no value that it masks.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import great_expectations as gx
from great_expectations.core import ExpectationSuiteValidationResult, ExpectationValidationResult, RunIdentifier
from great_expectations.expectations.expectation_configuration import ExpectationConfiguration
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
    found = [_as_gx_result(job, result) for job, result in results.items()]
    statistics = calc_validation_statistics(found)._asdict()
    now = datetime.now(UTC)
    validation = ExpectationSuiteValidationResult(
        success=statistics.pop("success"),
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
    check, broken = job.check, result.status == "error"
    written = ExpectationConfiguration(check.type, plain(dict(check.kwargs)), dict(check.meta), severity=check.severity)
    return ExpectationValidationResult(
        success=result.success,
        expectation_config=job.expectation.configuration if job.expectation else written,
        result={} if broken else _findings(job, result),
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
    if "unexpected_count" in findings:
        cells = [{name: row[name] for name in result.columns if name in row} or row for row in result.sample]
        findings["partial_unexpected_list"] = [row if len(row) > 1 else next(iter(row.values())) for row in cells]
    if result.message:
        findings["details"] = {"note": result.message}
    return findings
