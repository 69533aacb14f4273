"""The shape of Tidegate's daily DAG, in Airflow's own operators."""

from collections.abc import Sequence
from typing import Any

from airflow.providers.standard.operators.python import BranchPythonOperator, PythonOperator
from airflow.sdk import DAG, TaskGroup, TriggerRule, chain


class Steps:
    """Each does nothing, and no branch is taken, as on a day with nothing new."""

    def ingest(self, table: str) -> Any: ...
    def gate(self, table: str, ti: Any) -> Any: ...
    def branch(self, table: str, ti: Any) -> Any: ...
    def publish(self, table: str, ti: Any) -> Any: ...
    def quarantine(self, table: str) -> Any: ...
    def dbt_run(self) -> Any: ...
    def dbt_test(self) -> Any: ...
    def critical_gate(self) -> Any: ...
    def warning_gate(self) -> Any: ...
    def warehouse_gate(self) -> Any: ...
    def check_request(self) -> Any: ...
    def report(self) -> Any: ...
    def verdict(self, ti: Any) -> Any: ...


def shaped_dag(dag_id: str, tables: Sequence[str], steps: Steps, *, dbt: bool) -> DAG:
    def task(name: str, table: str = "", **arguments: Any) -> PythonOperator:
        kind = BranchPythonOperator if name == "branch" else PythonOperator
        given = {"table": table} if table else {}
        return kind(task_id=name, python_callable=getattr(steps, name), op_kwargs=given, **arguments)

    def group(table: str, first: str, *judges: str, **arguments: Any) -> TaskGroup:
        own = "" if table == "marts" else table
        with TaskGroup(table) as tasks:
            ends = [task("publish", table), task("quarantine", table)]
            chain(task(first, own, **arguments), *(task(judge, own) for judge in judges), task("branch", table), ends)
        return tasks

    always = {"trigger_rule": TriggerRule.ALL_DONE}
    with DAG(dag_id, schedule=None, is_paused_upon_creation=False) as dag:
        request, groups = task("check_request"), [group(table, "ingest", "gate") for table in tables]
        if dbt:
            marts: Any = group("marts", "dbt_run", "dbt_test", "critical_gate", "warning_gate", **always)
        else:
            marts = task("warehouse_gate", **always)
        request >> groups >> marts >> task("report", **always) >> task("verdict", **always)
    return dag
