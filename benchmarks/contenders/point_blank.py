"""Pointblank on an Ibis table, collecting no failing rows."""

from typing import Any

import ibis
import pointblank as pb

from benchmarks.contenders import Check, contend


def add(plan: Any, check: Check) -> Any:
    column, named = check.get("column"), {"brief": check["id"]}
    match check["kind"]:
        case "has_columns":
            return plan.col_exists(check["columns"], **named)
        case "not_null":
            return plan.col_vals_not_null(column, **named)
        case "length":
            return plan.col_vals_between(
                "length",
                check["min"],
                check["max"],
                na_pass=True,
                pre=lambda t: t.mutate(length=t[column].length()),
                **named,
            )
        case "unique":
            return plan.rows_distinct(check["columns"], **named)
        case "in_set":
            return plan.col_vals_in_set(column, [*check["values"], None], **named)
        case "regex":
            return plan.col_vals_regex(column, check["pattern"], na_pass=True, **named)
    return plan.specially(lambda table: bool(table.count().execute() >= check["rows"]), **named)


def failed_checks(database: str, checks: list[Check]) -> list[str]:
    connection = ibis.duckdb.connect(database, read_only=True)
    plan = pb.Validate(connection.table("lfs", database="raw"))
    for check in checks:
        plan = add(plan, check)
    steps = plan.interrogate(collect_extracts=False, collect_tbl_checked=False).validation_info
    connection.disconnect()
    return [step.brief for step in steps if not step.all_passed]


contend(failed_checks)
