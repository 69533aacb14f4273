"""The last two tasks of a run. They run whatever happened before them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from airflow.sdk import Context, TriggerRule

from tidegate.airflow.step_operator import StepOperator, result_of
from tidegate.outcome import Outcome
from tidegate.steps.result import StepResult, by_table, summary

if TYPE_CHECKING:
    from tidegate.steps.run import Run

#: The XCom key of the results for each table.
TABLES = "tables"
MOST_NOTE_CHARACTERS = 1000


class ClosingOperator(StepOperator):
    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("trigger_rule", TriggerRule.ALL_DONE)
        kwargs.setdefault("retries", 0)
        super().__init__(**kwargs | {"table": kwargs.get("table", "run")})

    def results(self, context: Context, task_ids: Sequence[str]) -> list[StepResult]:
        """What these tasks said. One that failed without a word, as a killed one does, is an error."""
        run_id = context["run_id"]
        states = context["ti"].get_task_states(self.dag_id, run_ids=[run_id]).get(run_id, {})
        results = []
        for task_id in task_ids:
            state, task = states.get(task_id), self.dag.get_task(task_id)
            if state == "upstream_failed" or (state != "failed" and not isinstance(task, StepOperator)):
                continue
            told = result_of(context, task_id)
            if state == "failed" and (told is None or told.outcome.publishes):
                table = getattr(task, "table", task_id.split(".")[0])
                told = StepResult(table=table, outcome=Outcome.ERROR, message=f"{task_id} failed; see its log.")
            results += [told] if told else []
        return results

    @property
    def earlier_task_ids(self) -> list[str]:
        """In the order of the flow. Inside a task group, only that group's."""
        earlier, prefix = self.get_flat_relative_ids(upstream=True), self.task_id.rpartition(".")[0]
        return [task_id for task_id in self.dag.task_dict if task_id in earlier and task_id.startswith(prefix)]


class ReportOperator(ClosingOperator):
    """Tidies the warehouse, records the run, writes the report and sends alerts."""

    def __init__(self, *, count_open_incidents: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.count_open_incidents = count_open_incidents

    def step(self, run: "Run", context: Context) -> StepResult:
        from tidegate.steps.conclude import AUDIENCES, close_run, tell_audiences

        results = self.results(context, self.earlier_task_ids)
        tables = close_run(run, results, count_open_incidents=self.count_open_incidents)
        notices = tell_audiences(run, tables, AUDIENCES)
        context["ti"].xcom_push(TABLES, _plain([*tables, *notices]))
        return StepResult(table=self.table, message=summary(notices))


class VerdictOperator(ClosingOperator):
    """Fails unless every step ran and nothing is held back. Without it, a failed gate would give a green run."""

    def execute(self, context: Context) -> None:
        earlier = self.earlier_task_ids
        reports = [task_id for task_id in earlier if isinstance(self.dag.get_task(task_id), ReportOperator)]
        reported = context["ti"].xcom_pull(task_ids=reports[-1], key=TABLES) if reports else None
        results = [*self.results(context, earlier), *msgspec.convert(reported or [], list[StepResult])]
        tables = [table for table in by_table(results) if table.table != "run" or table.outcome != Outcome.PASS]
        outcome = Outcome.worst(table.outcome for table in tables)
        context["ti"].xcom_push(TABLES, _plain(tables))
        if "." not in self.task_id:
            note = f"{outcome}\n\n{summary(tables)}".strip()
            context["ti"].update_dagrun_note(note.replace("\n", "  \n")[:MOST_NOTE_CHARACTERS])
        self.conclude(context, StepResult(table=self.table, outcome=outcome, message=summary(tables)))


def _plain(tables: list[StepResult]) -> Any:
    return msgspec.json.decode(msgspec.json.encode(tables))
