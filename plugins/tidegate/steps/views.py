"""Points the public names at stored loads. Call these inside a transaction."""

import logging

from tidegate.project import Project
from tidegate.warehouse import Warehouse
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.names import DISPLACED, MARTS, PUBLISHED, QUARANTINE
from tidegate.warehouse.records import Decision, Load, new_id
from tidegate.warehouse.sql import literal, quote

log = logging.getLogger(__name__)


def make_live(project: Project, ledger: Ledger, load: Load, decision: Decision) -> None:
    before = ledger.live(load.table_name)
    ledger.decide(decision)
    point_all(ledger.warehouse, load.relations)
    gone = before.relations.keys() - load.relations.keys() if before else set()
    for name in gone & ledger.warehouse.views().keys():
        ledger.warehouse.drop(name, "view")
    for name, fields in project.settings.fact_tables.items():
        if set(fields) <= load.facts.keys():
            ledger.warehouse.create_view(f"{PUBLISHED}.{name}", _facts_sql(ledger, fields))


def point_all(warehouse: Warehouse, relations: dict[str, str]) -> None:
    existing = {name.lower(): kind for name, kind in warehouse.relations().items()}
    for public, stored in relations.items():
        if existing.get(public.lower()) == "table":
            kept = f"{public.split('.', 1)[1][:32]}{DISPLACED}{new_id()}"
            warehouse.rename(public, kept, "table")
            log.warning("%s was a table. It is kept, as %s, until you drop it.", public, kept)
        warehouse.point(public, stored)


def hold(ledger: Ledger, load: Load, decision: Decision) -> None:
    ledger.decide(decision)
    if load.table_name != MARTS:
        ledger.warehouse.point(f"{QUARANTINE}.{load.name}", decision.held_rows or load.stored)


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
