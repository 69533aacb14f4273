"""Builds the models whose inputs or code changed, beside the live ones."""

import logging
import os
import re
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from tidegate.digest import digest
from tidegate.errors import TidegateError
from tidegate.steps.dbt.copies import copies_in
from tidegate.steps.dbt.exports import refuse_exports
from tidegate.steps.dbt.graph import Graph
from tidegate.steps.dbt.invoke import SELECTED, Dbt, invoke, project_digest, settings_of
from tidegate.steps.dbt.plan import STATEFUL, Plan, PlannedNode, Versions, is_mart, plan_build, redirect
from tidegate.steps.known import Known, recover
from tidegate.steps.run import Run
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.names import MARTS, PUBLISHED
from tidegate.warehouse.records import COPIES, Load, new_id, now

log = logging.getLogger(__name__)
#: Errors that arise before any row is read.
ABOUT_THE_SQL = re.compile(r"\A\s*Runtime Error in .*\n\s*(Binder|Catalog|Parser) Error:")


class NothingToBuild(Exception):
    """Says why the marts are left as they are."""


def build(run: Run, dbt: Dbt) -> Load:
    """The build to judge: a new one, or the known one that was made from the same loads and code."""
    run.validate_specs(run.specs_for(MARTS))
    with run.ledger() as ledger:
        held = sorted(table for table, history in ledger.histories().items() if history.held and table in run.sources)
        if held and run.project.settings.on_quarantine == "stop":
            raise NothingToBuild(f"dbt did not run: {', '.join(held)} is in quarantine, and on_quarantine is stop.")
        builder = Builder(run, ledger)
        known = builder.known
        same = next((load for load in known.loads if builder.would_make(load)), None)
        if same is None:
            return builder.build(dbt)
        if same == known.live:
            recover(ledger, same, builder.planned)
        log.info("marts: nothing new")
        return same


def gated_names(run: Run) -> list[str]:
    return [f"{PUBLISHED}.{table}" for table in (*run.sources, *run.project.settings.fact_tables)]


def graph_of(run: Run, manifest: Any, existing: Collection[str]) -> Graph:
    return Graph(manifest, gated_names(run), existing, settings_of(run.project).schema)


def error_of(run: Run, result: Any) -> str:
    message = str(result.message or "it did not run")
    if run.masked_columns and not ABOUT_THE_SQL.match(message):
        return "its error is left out since it may quote a masked value; see dbt's log"
    return message


def planned_nodes(load: Load) -> dict[str, PlannedNode]:
    return msgspec.convert(load.facts["nodes"], dict[str, PlannedNode])


class Builder:
    def __init__(self, run: Run, ledger: Ledger) -> None:
        self.run, self.ledger, self.warehouse = run, ledger, ledger.warehouse
        self.known = Known.of(ledger, MARTS)
        live = self.known.live
        self.planned = Load(
            load_id=new_id(),
            table_name=MARTS,
            fetched_at=now(),
            relations={},
            base_id=live.load_id if live else None,
            run_id=run.run_id,
        )
        self.code = project_digest(run.project)
        self.existing = self.warehouse.relations()
        self.inputs = {table: load for table, load in ledger.live_loads().items() if table != MARTS}
        self.raw_versions = {f"{PUBLISHED}.{table}": load.load_id for table, load in self.inputs.items()}
        for name, fields in run.project.settings.fact_tables.items():
            if ids := [load.load_id for load in self.inputs.values() if set(fields) <= load.facts.keys()]:
                self.raw_versions[f"{PUBLISHED}.{name}"] = digest(sorted(ids))

    def would_make(self, load: Load) -> bool:
        is_whole = set(load.relations.values()) <= self.existing.keys()
        is_stale = load.builds_on_base and load != self.known.live and load.base_id != self.planned.base_id
        is_same = load.fingerprint is not None and load.fingerprint == self._fingerprint(load.facts)
        return is_same and is_whole and not is_stale and not self.run.full_refresh

    def _fingerprint(self, facts: Mapping[str, Any]) -> str:
        raw = {name: self.raw_versions.get(name) for name in facts["reads"]}
        return digest(self._code_with(facts["variables"]), raw, self.run.today if facts["reads_clock"] else None)

    def _code_with(self, variables: list[str]) -> str:
        return digest(self.code, sorted(gated_names(self.run)), [os.environ.get(name) for name in variables])

    def build(self, dbt: Dbt) -> Load:
        results = invoke(self.run, dbt, "build", self._prepare)
        done = {result.node.unique_id for result in results if result.status == "success"}
        errors = [f"{one.node.name}: {error_of(self.run, one)}" for one in results if one.status == "error"]
        if errors or not done >= set(self.plan.to_build):
            problem = "\n".join(errors) or "some models did not run"
            raise TidegateError(f"dbt could not build the marts: {problem}\nThe live marts are unchanged.")
        load = self._record(results)
        if not any(node.stored for node in self.plan.nodes.values()):
            raise NothingToBuild(skipped_note(load) or "The dbt project has no models.")
        self.ledger.append(load)
        self.run.forget_masks()
        log.info("marts: built %d of %d models", len(self.plan.to_build), len(load.relations))
        return load

    def _prepare(self, manifest: Any) -> None:
        self.graph = graph = graph_of(self.run, manifest, self.existing)
        self.variables = sorted(manifest.env_vars)
        live = self.known.live
        reusable = planned_nodes(live) if live and not self.run.full_refresh else {}
        self.plan: Plan = plan_build(
            graph,
            graph.selected(settings_of(self.run.project).select),
            Versions(self.planned.load_id, self._code_with(self.variables), str(self.run.today), self.raw_versions),
            {node_id: node for node_id, node in reusable.items() if node.stored in self.existing},
            self.warehouse,
        )
        self.marts = [graph.public[one] for one, node in self.plan.nodes.items() if node.stored and self._is_mart(one)]
        for node_id in self.plan.to_build:
            node = manifest.nodes[node_id]
            refuse_exports(node)
            node.tags.append(SELECTED)
            if node.config.materialized in STATEFUL and (history := self._history_of(graph.public[node_id])):
                self.warehouse.copy_table(str(self.plan.nodes[node_id].stored), history)
        redirect(graph, self.plan.nodes, stored_names(self.inputs))

    def _is_mart(self, node_id: str) -> bool:
        return is_mart(self.graph.manifest.nodes[node_id])

    def _history_of(self, public: str) -> str | None:
        """The table that an incremental model or a snapshot goes on from. A held build is never it."""
        histories = self.ledger.histories()
        rejected = {load_id for history in histories.values() for load_id in history.rejected}
        builds = self.ledger.loads(histories[MARTS].published) if MARTS in histories else []
        having = [load for load in builds if public in load.relations]
        clean = [load for load in having if not rejected & set(load.facts["inputs"].values())]
        stored = [load.relations[public] for load in (clean or having) if load.relations[public] in self.existing]
        # With no build to go on from, the table is one that the project had before Tidegate.
        before = [name for name, kind in self.existing.items() if name.lower() == public.lower() and kind == "table"]
        fallback = [load.relations[public] for load in having if load.relations[public] in self.existing]
        return next(reversed(stored or fallback or before), None)

    def _record(self, results: list[Any]) -> Load:
        plan, graph, live = self.plan, self.graph, self.known.live
        relations = {graph.public[node_id]: node.stored for node_id, node in plan.nodes.items() if node.stored}
        # As in dbt, a table outlives its model, until someone drops its name.
        retired = {
            public: stored
            for public, stored in (live.relations if live else {}).items()
            if public not in relations and self.existing.get(stored) == "table" and self.existing.get(public) == "view"
        }
        built = [str(plan.nodes[node_id].stored) for node_id in plan.to_build]
        earlier_copies = live.facts[COPIES] if live and live.facts["code"] == self.code else {}
        facts = {
            "code": self.code,
            "inputs": {
                table: load.load_id for table, load in self.inputs.items() if f"{PUBLISHED}.{table}" in plan.reads
            },
            "reads": sorted(plan.reads),
            "reads_clock": plan.reads_clock,
            "variables": self.variables,
            "nodes": msgspec.to_builtins(plan.nodes),
            "marts": self.marts,
            COPIES: copies_in(self.warehouse, results, built, earlier_copies),
            "retired": sorted(retired),
            "skipped": [graph.manifest.nodes[node_id].name for node_id in plan.skipped],
            "waiting_for": sorted(plan.reads - self.raw_versions.keys()),
            "unbuilt": [*(graph.public[one] for one in plan.skipped), *set(graph.gated) - self.raw_versions.keys()],
        }
        stateful = any(graph.manifest.nodes[node_id].config.materialized in STATEFUL for node_id in plan.nodes)
        return msgspec.structs.replace(
            self.planned,
            relations=relations | retired,
            fingerprint=None if plan.reads_outside else self._fingerprint(facts),
            builds_on_base=stateful,
            facts=facts,
        )


def stored_names(loads: Mapping[str, Load]) -> dict[str, str]:
    return {public: stored for load in loads.values() for public, stored in load.relations.items()}


def skipped_note(load: Load) -> str:
    if not load.facts["skipped"]:
        return ""
    return f"Skipped {', '.join(load.facts['skipped'])}: no good load yet of {', '.join(load.facts['waiting_for'])}."
