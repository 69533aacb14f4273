"""Rows that were held and never came again.

A merge or a month replaces only part of a table, so a good delivery may bring none of the rows held before it.
"""

from tidegate.ingest.source import Source
from tidegate.warehouse import Warehouse
from tidegate.warehouse.compare import matches, rows_where, select_all
from tidegate.warehouse.history import History
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.records import DELIVERED, OWED, Load
from tidegate.warehouse.sql import literal, quote


def comes_in_parts(source: Source) -> bool:
    """A source that can be asked for a month is asked again for any that is not published."""
    return source.mode == "merge" or (source.mode == "month" and not source.delivers_months)


def owed_by_load(ledger: Ledger, source: Source, history: History) -> dict[str, int]:
    """For each held delivery, how many of its keys or months readers still lack."""
    sql = _owed_sql(ledger, source, history, ledger.load(history.live_id)) if history.live_id else None
    if sql is None:
        return {}
    counted = ledger.warehouse.rows(f"SELECT load_id, count(*) AS n FROM ({sql}) AS owed GROUP BY load_id")
    unsettled = history.held_rows
    return {row["load_id"]: row["n"] for row in counted if row["load_id"] in unsettled}


def carry_owed(ledger: Ledger, source: Source, base: Load | None, delivered: str, name: str) -> tuple[bool, bool]:
    """Store as `name` what stays owed after a delivery. Returns whether any does, and whether it brings any."""
    warehouse = ledger.warehouse
    before = _owed_sql(ledger, source, ledger.history(source.table), base)
    if before is None:
        return False, False
    came = _places(warehouse, source, delivered)
    after = rows_where(before, f"NOT {matches(['place'], came)}") if came else before
    if left := warehouse.count(after):
        warehouse.create_table(name, after)
    return left > 0, left < warehouse.count(before)


def _owed_sql(ledger: Ledger, source: Source, history: History, live: Load | None) -> str | None:
    """What was owed when `live` was made, and what has been held since."""
    if not (held_rows := history.held_rows):
        return None
    warehouse, stored = ledger.warehouse, ledger.warehouse.relations()
    parts = [select_all(live.facts[OWED])] if live and live.facts.get(OWED) in stored else []
    since = (live.origin_id or live.load_id) if live else ""
    published = live.stored if live and live.stored in stored else None
    for held in ledger.loads([one for one in held_rows if one >= since]):
        rows = held_rows[held.load_id]
        if DELIVERED in held.facts and rows in stored and (places := _places(warehouse, source, rows, published)):
            parts.append(f"SELECT place, CAST({literal(held.load_id)} AS VARCHAR) AS load_id FROM ({places}) AS held")
    return " UNION ALL ".join(parts) or None


def _places(warehouse: Warehouse, source: Source, table: str, unless_in: str | None = None) -> str | None:
    """A table's keys or months, as text. A row with no key has no place to which it could come again."""
    names = source.key if source.mode == "merge" else (str(source.period),)
    columns = warehouse.columns(table)
    if not set(names) <= columns.keys():
        return None
    place = " || '|' || ".join(f"CAST({quote(name)} AS VARCHAR)" for name in names)
    place = place if source.mode == "merge" else f"substring({place}, 1, 7)"
    wanted = f"{place} IS NOT NULL"
    if unless_in and set(names) <= set(shared := [name for name in warehouse.columns(unless_in) if name in columns]):
        wanted += f" AND NOT {matches(shared, select_all(unless_in))}"
    return f"SELECT DISTINCT {place} AS place FROM ({rows_where(select_all(table), wanted)}) AS placed"
