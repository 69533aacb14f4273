"""What each node of a parsed dbt project reads."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

from tidegate.errors import TidegateError
from tidegate.steps.dbt.spelling import SPELLED_OUT, spelled_out, with_schemas

BUILT = ("model", "seed", "snapshot")
CLOCK = re.compile(
    r"\b(current_(date|time|timestamp|localtimestamp)|get_current_\w+|localtimestamp|run_started_at|(now|today) *\()",
    re.IGNORECASE,
)
#: How Jinja can learn the time, and so write it into the compiled SQL.
JINJA_CLOCK = re.compile(r"run_started_at|\bmodules\b|load_result|\badapter\.execute|\bget_single_value")
FILES = re.compile(r"\b(read_\w+|\w+_scan) *\(|\b(from|join)\s+'[^']+\.\w+'", re.IGNORECASE)
UNQUALIFIED = re.compile(r'\b(?:from|join)\s+"?(\w+)\b"?(?![.(])', re.IGNORECASE)
COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/|\{#.*?#\}", re.DOTALL)


@dataclass(frozen=True)
class Reads:
    nodes: frozenset[str]
    #: Raw tables that Tidegate publishes, by public name.
    gated: frozenset[str]
    #: True if it reads something whose changes Tidegate cannot see.
    outside: bool
    clock: bool
    #: True if it may compile to other SQL on another day.
    clock_in_jinja: bool


class Graph:
    def __init__(self, manifest: Any, gated: Collection[str], existing: Collection[str], schema: str) -> None:
        """`schema` is that of dbt's target."""
        self.manifest = manifest
        self.gated = frozenset(gated)
        self.existing = frozenset(name.lower() for name in existing)
        self.public = {
            node_id: f"{node.schema}.{node.alias}"
            for node_id, node in manifest.nodes.items()
            if node.resource_type in BUILT
        }
        #: The names of the models that something upstream of them reads, which can only mean the published table.
        self.loops: set[str] = set()
        for node in manifest.nodes.values():
            if node.resource_type in ("model", "snapshot", "test"):
                node.raw_code = with_schemas(node.raw_code, schema, node.schema)
        self._link_by_name()

    def _link_by_name(self) -> None:
        """A model may reach another by its name, or as a source. Without a link it would read yesterday's."""
        nodes = self.manifest.nodes
        ids = {public.lower(): one for one, public in self.public.items() if not nodes[one].is_ephemeral_model}
        for node_id in sorted(self.public):
            node = nodes[node_id]
            for name in sorted((spelled_out(node.raw_code) | self.sources_of(node)) & ids.keys()):
                if node_id in self._lineage(ids[name]):
                    self.loops.add(name)
                else:
                    node.depends_on.add_node(ids[name])

    def _lineage(self, node_id: str) -> set[str]:
        waiting, seen = [node_id], set()
        while waiting:
            if (one := waiting.pop()) in self.public and one not in seen:
                seen.add(one)
                waiting += self.manifest.nodes[one].depends_on_nodes
        return seen

    def sources_of(self, node: Any) -> set[str]:
        sources = self.manifest.sources
        return {source_name(sources[one]) for one in node.depends_on_nodes if one in sources}

    @property
    def tests(self) -> dict[str, Any]:
        data_tests = {node_id: node for node_id, node in self.manifest.nodes.items() if node.resource_type == "test"}
        return data_tests | self.manifest.unit_tests

    def in_order(self) -> list[str]:
        parents = {node_id: self.manifest.nodes[node_id].depends_on_nodes for node_id in self.public}
        return [node_id for node_id in TopologicalSorter(parents).static_order() if node_id in self.public]

    def reads(self, node: Any) -> Reads:
        text = COMMENT.sub("", self._text(node))
        declared = self.sources_of(node)
        named = {f"{schema}.{table}".lower() for schema, table in SPELLED_OUT.findall(text)}
        named |= {f"main.{table}".lower() for table in UNQUALIFIED.findall(text)}
        nodes = {one for one in node.depends_on_nodes if one in self.public}
        if node.resource_type not in BUILT:
            # A test that spells out a model's name is pointed at the candidate.
            nodes |= {node_id for node_id, public in self.public.items() if public.lower() in named | declared}
        own = {self.public[one].lower() for one in nodes} - self.loops
        others = (declared | (named & self.existing)) - self.gated - own
        is_python = getattr(node, "language", "sql") == "python"
        return Reads(
            nodes=frozenset(nodes),
            gated=frozenset((declared | named) & self.gated),
            outside=bool(others or is_python or FILES.search(text) or "run_query" in text),
            clock=bool(CLOCK.search(text)),
            clock_in_jinja=bool(JINJA_CLOCK.search(text)),
        )

    def _text(self, node: Any) -> str:
        """The node's code, with its test arguments and the project's macros that it calls."""
        arguments = getattr(getattr(node, "test_metadata", None), "kwargs", {})
        texts = [getattr(node, "raw_code", ""), *map(str, arguments.values()), str(node.config.get("where") or "")]
        waiting, seen = list(node.depends_on.macros), set()
        while waiting:
            macro = self.manifest.macros.get(waiting.pop())
            if macro and macro.unique_id not in seen and macro.package_name not in ("dbt", *self._adapters):
                seen.add(macro.unique_id)
                texts.append(macro.macro_sql)
                waiting += macro.depends_on.macros
        return "\n".join(texts)

    @property
    def _adapters(self) -> tuple[str, ...]:
        return (f"dbt_{self.manifest.metadata.adapter_type}",)

    def selected(self, selectors: Iterable[str]) -> set[str]:
        """The nodes that any of dbt's selectors picks; with none, all."""
        from dbt.compilation import Linker
        from dbt.graph import NodeSelector, parse_difference

        selectors = list(selectors)
        if not selectors:
            return set(self.public)
        picker, picked = NodeSelector(Linker().get_graph(self.manifest), self.manifest), set[str]()
        for selector in selectors:
            found = picker.select_nodes(parse_difference([selector], None))[0] & self.public.keys()
            if not found:
                raise TidegateError(
                    f"The dbt selector {selector!r} matches no model, so nothing was built and the live marts are "
                    "unchanged. Correct `dbt: select:` in tidegate.yml."
                )
            picked |= found
        return picked


def source_name(source: Any) -> str:
    return f"{source.schema}.{source.identifier}".lower()
