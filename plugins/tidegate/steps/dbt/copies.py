"""Finds the columns that models make from others, so that a mask follows its values to a new name."""

from collections.abc import Iterable, Mapping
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
            for alias in sqlglot.parse_one(code, read=warehouse.dialect).find_all(exp.Alias):
                # A count shows none of the values.
                for part in alias.walk(prune=lambda node: isinstance(node, exp.Count)):
                    if isinstance(part, exp.Column):
                        copies.setdefault(part.name.lower(), set()).add(alias.alias.lower())
    return {name: sorted(aliases) for name, aliases in copies.items()}
