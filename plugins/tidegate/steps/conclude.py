"""Sums up a run."""

from collections.abc import Callable, Mapping

from tidegate.errors import cause_of, without_secrets
from tidegate.steps.catalog import send_to_catalog
from tidegate.steps.report import upload_report, write_report
from tidegate.steps.result import StepResult, by_table
from tidegate.steps.run import Run
from tidegate.steps.upkeep import open_incidents, upkeep
from tidegate.warehouse.records import RunResult, now

Tell = Callable[[Run, list[StepResult]], object]
REPORT: dict[str, Tell] = {"report": lambda run, _: write_report(run), "bucket": lambda run, _: upload_report(run)}
#: Those who are told of each run, by name. All but the report do nothing unless the project asks for them.
AUDIENCES: dict[str, Tell] = {**REPORT, "openmetadata": send_to_catalog}


def close_run(run: Run, results: list[StepResult], *, count_open_incidents: bool = True) -> list[StepResult]:
    """Tidy the warehouse and record how each table fared."""
    with run.ledger() as ledger:
        results = [*results, *upkeep(run, ledger)]
        if count_open_incidents:
            told = {(result.table, result.outcome) for result in results}
            results += [held for held in open_incidents(run, ledger) if (held.table, held.outcome) not in told]
        tables, finished_at = by_table(results), now()
        ledger.append(
            *(
                RunResult(
                    run_id=run.run_id,
                    finished_at=finished_at,
                    table_name=table.table,
                    outcome=table.outcome,
                    message=table.message,
                    audit_id=table.audit_id,
                )
                for table in tables
            )
        )
    return tables


def refresh_report(run: Run) -> list[StepResult]:
    """For a change that no report task follows soon. Returns the notices of what failed."""
    return tell_audiences(run, [], REPORT)


def tell_audiences(run: Run, tables: list[StepResult], audiences: Mapping[str, Tell]) -> list[StepResult]:
    """A report or an alert that fails changes no verdict. It comes back as a notice, for the run's note."""
    notices = []
    for name, tell in audiences.items():
        try:
            tell(run, tables)
        except Exception as error:
            cause = without_secrets(cause_of(error))
            notices.append(StepResult(table=name, message=f"FAILED, which changes no verdict: {cause}"))
    return notices
