"""Finds the columns that models make from others, so that a mask follows its values to a new name."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from tidegate.warehouse import Warehouse


def copies_in(warehouse: Warehouse, results: Iterable[Any], earlier: Mapping[str, list[str]]) -> dict[str, list[str]]:
    """For each column's name, the names that are given to values made from it. All are in lower case."""
    import sqlglot
    from sqlglot import exp

    copies = {name: set(aliases) for name, aliases in earlier.items()}
    for code in filter(None, (getattr(result.node, "compiled_code", None) for result in results)):
        with suppress(sqlglot.errors.SqlglotError):
            for name, value in _named_values(sqlglot.parse_one(code, read=warehouse.dialect)):
                # A count shows none of the values.
                for part in value.walk(prune=lambda node: isinstance(node, exp.Count)):
                    if isinstance(part, exp.Column):
                        copies.setdefault(part.name.lower(), set()).add(name.lower())
    return {name: sorted(aliases) for name, aliases in copies.items()}


def _named_values(query: Any) -> Iterator[tuple[str, Any]]:
    """A value gets its name from AS or, in a UNION and under a list of columns, from its position."""
    from sqlglot import exp

    for node in query.walk():
        if isinstance(node, exp.Alias):
            yield node.alias, node
        elif isinstance(node, exp.Union):
            yield from zip((one.alias_or_name for one in node.selects), node.right.selects, strict=False)
        elif isinstance(node, exp.CTE | exp.Subquery):
            yield from zip(node.alias_column_names, getattr(node.this, "selects", ()), strict=False)
