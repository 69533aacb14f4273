"""Makes a whole table from the live load and a delivery that holds only part of it."""

from tidegate.errors import TidegateError
from tidegate.ingest.source import Source
from tidegate.warehouse import Warehouse
from tidegate.warehouse.compare import matches, rows_where, select_all, stacked
from tidegate.warehouse.sql import literal, quote


def combined_sql(warehouse: Warehouse, source: Source, months: tuple[str, ...], delivered: str, live: str) -> str:
    """The delivered rows, and those live rows that they do not replace: by month if given, else by key."""
    delivered_columns, live_columns = warehouse.columns(delivered), warehouse.columns(live)
    identity = tuple(filter(None, [source.series])) if months else source.key
    needed = (*identity, source.period) if months else identity
    if missing := [str(name) for name in needed if name not in delivered_columns or name not in live_columns]:
        raise TidegateError(
            f"{source.table}: the delivery cannot be placed among the published rows without {', '.join(missing)}. "
            f"It has {', '.join(delivered_columns)}. The live data is unchanged. Correct the delivery or tidegate.yml."
        )
    replaced = [matches(identity, select_all(delivered))] if identity else []
    if months:
        month = f"COALESCE(substring(CAST(kept.{quote(str(source.period))} AS VARCHAR), 1, 7), '')"
        replaced.append(f"{month} IN ({', '.join(map(literal, months))})")
    kept = rows_where(select_all(live), f"NOT ({' AND '.join(replaced)})")
    # A column with no values has no type of its own, and must not turn the published one into text.
    typed = {
        name: kind
        for name, kind in delivered_columns.items()
        if live_columns.get(name, kind) == kind
        or warehouse.count(rows_where(select_all(delivered), f"{quote(name)} IS NOT NULL"))
    }
    return stacked((live_columns, kept), (typed, select_all(delivered)))
