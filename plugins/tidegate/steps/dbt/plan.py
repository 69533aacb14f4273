"""Decides where each node of a build lies, and which of them the live build already has."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from tidegate.digest import digest
from tidegate.steps.dbt.graph import Graph, source_name
from tidegate.steps.dbt.spelling import keeping_names, respell
from tidegate.warehouse import Warehouse
from tidegate.warehouse.sql import relation

STATEFUL = ("incremental", "snapshot")
#: Views in these folders stay views. Any other is a mart, and a published mart is always backed by a table.
INNER_FOLDERS = {"staging", "intermediate", "base"}
INNER_PREFIXES = ("stg_", "int_", "base_")


class PlannedNode(msgspec.Struct, frozen=True):
    #: Equal versions mean equal contents.
    version: str
    #: None for an ephemeral model.
    stored: str | None


@dataclass
class Plan:
    nodes: dict[str, PlannedNode] = field(default_factory=dict)
    to_build: list[str] = field(default_factory=list)
    #: Nodes that wait for a raw table's first good load.
    skipped: list[str] = field(default_factory=list)
    reads: set[str] = field(default_factory=set)
    reads_outside: bool = False
    reads_clock: bool = False


@dataclass(frozen=True)
class Versions:
    """All that a node's contents depend on, besides its parents."""

    build_id: str
    code: str
    today: str
    #: Of each published raw table.
    raw: Mapping[str, str]


def plan_build(
    graph: Graph, selected: set[str], versions: Versions, reusable: Mapping[str, PlannedNode], warehouse: Warehouse
) -> Plan:
    plan = Plan()
    aliases = Counter(public.split(".", 1)[1].lower() for public in graph.public.values())
    for node_id in graph.in_order():
        node = graph.manifest.nodes[node_id]
        if node_id not in selected and not node.is_ephemeral_model:
            continue
        reads = graph.reads(node)
        plan.reads |= reads.gated
        if not reads.gated <= versions.raw.keys() or reads.nodes & set(plan.skipped):
            plan.skipped.append(node_id)
            continue
        outside = reads.outside or not reads.nodes <= plan.nodes.keys()
        plan.reads_outside |= outside
        plan.reads_clock |= reads.clock
        version = digest(
            versions.code,
            node_id,
            {name: versions.raw[name] for name in reads.gated},
            {parent: plan.nodes[parent].version for parent in reads.nodes & plan.nodes.keys()},
            versions.today if reads.clock else None,
            versions.build_id if outside else None,
        )
        if node.is_ephemeral_model:
            plan.nodes[node_id] = PlannedNode(version, None)
        elif node_id in reusable and reusable[node_id].version == version:
            plan.nodes[node_id] = reusable[node_id]
        else:
            alias = node.alias if aliases[node.alias.lower()] == 1 else f"{node.schema}__{node.alias}"
            plan.nodes[node_id] = PlannedNode(version, warehouse.build_name(versions.build_id, alias))
            plan.to_build.append(node_id)
    return plan


def is_mart(node: Any) -> bool:
    return not INNER_FOLDERS & set(node.fqn[1:-1]) and not node.name.startswith(INNER_PREFIXES)


def redirect(graph: Graph, nodes: Mapping[str, PlannedNode], raw: Mapping[str, str]) -> None:
    """Point the manifest's nodes at their stored names, and its sources at the loads (`raw`) that the build reads."""
    manifest = graph.manifest
    built = {graph.public[node_id].lower(): node.stored for node_id, node in nodes.items() if node.stored}
    for_models = {name: stored for name, stored in built.items() if name not in graph.loops} | dict(raw)
    sources = {(source.source_name, source.name): source_name(source) for source in manifest.sources.values()}
    _respell_generic_tests(manifest, {**raw, **built})
    for source in manifest.sources.values():
        if stored := for_models.get(source_name(source)):
            source.schema, source.identifier = stored.split(".", 1)
            source.relation_name = relation(stored)
    for node_id, node in manifest.nodes.items():
        if node.resource_type != "seed" and node.language == "sql":
            is_test = node.resource_type == "test"
            names = {**raw, **built} if is_test else for_models if node_id in graph.public else raw
            node.raw_code = respell(keeping_names(node.raw_code, sources, raw), names, in_jinja=is_test)
        if stored := nodes[node_id].stored if node_id in nodes else None:
            if node.config.materialized == "view" and is_mart(node):
                node.config.materialized = "table"
            node.schema, node.alias = stored.split(".", 1)
            node.relation_name = relation(stored)
    manifest.build_flat_graph()


def _respell_generic_tests(manifest: Any, names: Mapping[str, str]) -> None:
    """Their SQL lies in a macro, their arguments and their `where`."""
    for macro in manifest.macros.values():
        if macro.name.startswith("test_"):
            macro.macro_sql = respell(macro.macro_sql, names)
        elif macro.name == "default__test_not_null":
            # It then selects whole rows. A column of nulls would be no evidence, and could not be waived by its keys.
            macro.macro_sql = macro.macro_sql.replace("should_store_failures()", "true")
    for node in manifest.nodes.values():
        if metadata := getattr(node, "test_metadata", None):
            texts = {name: value for name, value in metadata.kwargs.items() if isinstance(value, str)}
            metadata.kwargs |= {name: respell(text, names) for name, text in texts.items()}
            node.config.where = node.config.where and respell(node.config.where, names)
