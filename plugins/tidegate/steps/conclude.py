"""Sums up a run."""

from tidegate.steps.result import StepResult, by_table
from tidegate.steps.run import Run
from tidegate.steps.upkeep import open_incidents, upkeep
from tidegate.warehouse.records import RunResult, now


def close_run(run: Run, results: list[StepResult], *, count_open_incidents: bool = True) -> list[StepResult]:
    """Tidy the warehouse and record how each table fared."""
    with run.ledger() as ledger:
        results = [*results, *upkeep(run, ledger)]
        if count_open_incidents:
            told = {(result.table, result.outcome) for result in results}
            results += [held for held in open_incidents(ledger) if (held.table, held.outcome) not in told]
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
