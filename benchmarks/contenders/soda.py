"""Soda Core, with the checks as a contract."""

import json
from typing import Any

import duckdb
from soda_core.common.yaml import ContractYamlSource
from soda_core.contracts.contract_verification import CheckOutcome, ContractVerificationSession
from soda_duckdb import DuckDBDataSource

from benchmarks.contenders import Check, contend


def as_soda(check: Check) -> tuple[str, dict[str, Any]]:
    match check["kind"]:
        case "has_columns":
            return "schema", {"allow_extra_columns": True, "allow_other_column_order": True}
        case "not_null":
            return "missing", {}
        case "length":
            return "invalid", {"valid_min_length": check["min"], "valid_max_length": check["max"]}
        case "unique":
            return "duplicate", {"columns": check["columns"]}
        case "in_set":
            return "invalid", {"valid_values": check["values"]}
        case "regex":
            return "invalid", {"valid_format": {"name": "pattern", "regex": check["pattern"]}}
    return "row_count", {"threshold": {"must_be_greater_than_or_equal": check["rows"]}}


def failed_checks(database: str, checks: list[Check]) -> list[str]:
    on: dict[str | None, list[Any]] = {name: [] for name in checks[0]["columns"]}
    for check in checks:
        kind, settings = as_soda(check)
        on.setdefault(check.get("column"), []).append(
            {kind: settings | {"name": check["id"], "qualifier": check["id"]}}
        )
    contract = {
        "dataset": "bench/raw/lfs",
        "checks": on.pop(None),
        "columns": [{"name": name} | ({"checks": own} if own else {}) for name, own in on.items()],
    }
    with duckdb.connect(database, read_only=True) as connection:
        session = ContractVerificationSession.execute(
            contract_yaml_sources=[ContractYamlSource.from_str(json.dumps(contract))],
            data_source_impls=[DuckDBDataSource.from_existing_cursor(connection, "bench")],
        )
    results = session.contract_verification_results[0].check_results
    assert len(results) == len(checks) and not session.has_errors, session.get_errors_str()
    return [result.check.name for result in results if result.outcome != CheckOutcome.PASSED]


contend(failed_checks)
