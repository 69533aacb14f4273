"""Points the public names at stored loads. Call these inside a transaction."""

from msgspec.structs import replace

from tidegate.project import Project
from tidegate.warehouse.history import History
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.names import MARTS, PUBLISHED, QUARANTINE, ROLLBACK, SWITCHING
from tidegate.warehouse.records import Decision, Load
from tidegate.warehouse.sql import literal, quote


def make_live(project: Project, ledger: Ledger, load: Load, decision: Decision) -> None:
    """The decision is written first, so that no name ever shows what the ledger has not approved."""
    warehouse, before = ledger.warehouse, ledger.live(load.table_name)
    if not warehouse.atomic:
        warehouse.create_view(SWITCHING + load.table_name, "SELECT 1 AS begun")
    ledger.decide(decision)
    _carry_out(project, ledger, decision, load, before)


def finish_interrupted(project: Project, ledger: Ledger) -> None:
    """Finish each switch that a kill left half done. It opens a transaction of its own."""

    def interrupted() -> list[str]:
        return [name.removeprefix(SWITCHING) for name in ledger.warehouse.relations() if name.startswith(SWITCHING)]

    if ledger.warehouse.atomic or not interrupted():
        return
    with ledger.warehouse.transaction():
        for table in interrupted():
            decisions = ledger.decisions(table)
            decision = History.of(decisions).went_live
            if decision is None:
                ledger.warehouse.drop(SWITCHING + table, "view")
                continue
            before_id = History.of(decisions[: decisions.index(decision)]).live_id
            before = ledger.load(before_id) if before_id else None
            _carry_out(project, ledger, decision, ledger.load(decision.load_id), before)


def _carry_out(project: Project, ledger: Ledger, decision: Decision, load: Load, before: Load | None) -> None:
    """It can be repeated."""
    warehouse = ledger.warehouse
    warehouse.point_all(load.relations)
    if gone := before.relations.keys() - load.relations.keys() if before else None:
        for name in gone & warehouse.views().keys():
            warehouse.drop(name, "view")
    for name, fields in project.settings.fact_tables.items():
        if set(fields) <= load.facts.keys():
            warehouse.create_view(f"{PUBLISHED}.{name}", _facts_sql(ledger, fields))
    if before and decision.action == "rollback" and ledger.decisions(load.table_name)[-1].action == "rollback":
        hold(ledger, before, replace(decision, load_id=before.load_id, action="quarantine", plan_ids=(ROLLBACK,)))
    if not warehouse.atomic:
        warehouse.drop(SWITCHING + load.table_name, "view")


def hold(ledger: Ledger, load: Load, decision: Decision) -> None:
    """The view comes first: after a kill between the two, the load is undecided and the next run holds it again."""
    if load.table_name != MARTS:
        ledger.warehouse.point(f"{QUARANTINE}.{load.name}", decision.held_rows or load.stored)
    ledger.decide(decision)


def copy_marts(ledger: Ledger) -> None:
    """Call it after the transaction. It does nothing if the copy is up to date."""
    went_live = ledger.history(MARTS).went_live
    if went_live:
        build = ledger.load(went_live.load_id)
        ledger.warehouse.copy_marts(
            {name: build.relations[name] for name in build.facts["marts"]}, went_live.decided_at
        )


def _facts_sql(ledger: Ledger, fields: tuple[str, ...]) -> str:
    loads = [load for load in ledger.live_loads().values() if set(fields) <= load.facts.keys()]
    return " UNION ALL ".join(
        "SELECT " + ", ".join(f"CAST({literal(load.facts[name])} AS VARCHAR) AS {quote(name)}" for name in fields)
        for load in loads
    )
