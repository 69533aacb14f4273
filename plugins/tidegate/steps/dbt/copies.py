"""Finds the columns that models make from others, so that a mask follows its values to a new name."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tidegate.warehouse import Warehouse
from tidegate.warehouse.records import EVERY_COLUMN


def copies_in(
    warehouse: Warehouse, results: Iterable[Any], built: Iterable[str], earlier: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """For each column's name, the names that are given to values made from it. All are in lower case."""
    import sqlglot
    from sqlglot import exp

    copies = {name: set(aliases) for name, aliases in earlier.items()}
    for code in filter(None, (getattr(result.node, "compiled_code", None) for result in results)):
        with suppress(sqlglot.errors.SqlglotError):
            query = sqlglot.parse_one(code, read=warehouse.dialect)
            tables = {one.alias_or_name.lower() for one in query.find_all(exp.Table, exp.Subquery)}
            for name, value in _named_values(query):
                # A count shows none of the values.
                for part in value.walk(prune=lambda node: isinstance(node, exp.Count)):
                    if isinstance(part, exp.Column):
                        copies.setdefault(part.name.lower(), set()).add(name.lower())
                    if _is_whole_row(part, tables):
                        copies.setdefault(EVERY_COLUMN, set()).add(name.lower())
    for stored in built:
        # The engine names a value that has no name after its SQL.
        for name in map(str.lower, warehouse.columns(stored)):
            for word in re.findall(r"\w+", name) if not name.isidentifier() else ():
                copies.setdefault(word, set()).add(name)
    return {name: sorted(aliases) for name, aliases in copies.items()}


def _named_values(query: Any) -> Iterator[tuple[str, Any]]:
    """A value gets its name from AS or, in a UNION and under a list of columns, from its position."""
    from sqlglot import exp

    for node in query.walk():
        if isinstance(node, exp.Alias):
            yield node.alias, node
        elif isinstance(node, exp.Union):
            yield from zip((one.alias_or_name for one in node.selects), node.right.selects, strict=False)
        elif isinstance(node, exp.Pivot) and node.args.get("unpivot"):
            yield from ((name.name, node) for name in _made_by_unpivot(node))
        elif isinstance(node, exp.CTE | exp.Subquery):
            yield from zip(node.alias_column_names, getattr(node.this, "selects", ()), strict=False)


def _made_by_unpivot(pivot: Any) -> Iterator[Any]:
    """After INTO, or else before FOR."""
    from sqlglot import exp

    for part in (pivot.args.get("into") or pivot).expressions:
        yield from part.find_all(exp.Identifier)


def _is_whole_row(part: Any, tables: set[str]) -> bool:
    """As in to_json(t), or COLUMNS(*)."""
    from sqlglot import exp

    is_table = isinstance(part, exp.Column) and not part.table and part.name.lower() in tables
    return isinstance(part, exp.Columns) or (
        is_table and isinstance(part.parent, exp.Anonymous | exp.JSONFormat | exp.Cast)
    )
