"""Tidegate's whole gate: reading the spec, validating it, and the verdict with its samples."""

from pathlib import Path

from benchmarks.contenders import Check, as_expectation, contend
from tidegate.audit import Scope, audit, validate_specs
from tidegate.specs import Asset, read_spec
from tidegate.warehouse.duckdb import DuckDBWarehouse


def failed_checks(database: str, checks: list[Check]) -> list[str]:
    written: dict[str, list[Check]] = {"critical": [], "warning": []}
    for check in checks:
        kind, kwargs = as_expectation(check)
        severity = "warning" if check["id"] in ("B06", "B07") else "critical"
        written[severity].append({"type": kind, "kwargs": kwargs, "meta": {"plan_id": check["id"]}})
    specs = [read_spec(written, Asset(name="lfs", table="raw_incoming.lfs"))]
    validate_specs(None, specs)
    with DuckDBWarehouse(Path(database)).open(read_only=True) as warehouse:
        verdict = audit(None, specs, Scope(warehouse, {"raw_incoming.lfs": "raw.lfs"}))
    assert all(check.status != "error" for check in verdict.checks), verdict.problems
    return [check.plan_id for check in verdict.problems]


contend(failed_checks)
