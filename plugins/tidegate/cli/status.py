"""`tidegate status`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tidegate.cli.output import JsonFlag, print_json, print_table

if TYPE_CHECKING:
    from datetime import datetime

    from tidegate.project import Project
    from tidegate.warehouse.ledger import Ledger


@contextmanager
def reading_ledger(project: "Project") -> Iterator["Ledger | None"]:
    """The ledger, read-only; None before the first run."""
    from tidegate.warehouse import warehouse_of
    from tidegate.warehouse.ledger import Ledger

    warehouse = warehouse_of(project)
    if not warehouse.exists():
        yield None
        return
    with warehouse.open(read_only=True):
        ledger = Ledger(warehouse)
        yield ledger if ledger.exists() else None


def when(moment: "datetime | None") -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else "-"


def status(as_json: JsonFlag = False) -> None:
    """Show each table: what is live, how fresh it is, and what is held."""
    import msgspec

    from tidegate.ingest.registry import sources_of, with_marts
    from tidegate.project import Project
    from tidegate.warehouse.status import TableStatus, table_statuses

    project = Project.load()
    tables = with_marts(project, sources_of(project))
    with reading_ledger(project) as ledger:
        statuses = table_statuses(ledger, tables) if ledger else [TableStatus(table) for table in tables]
    if as_json:
        print_json({"tables": msgspec.to_builtins(statuses)})
        return
    print_table(
        ["table", "outcome", "live rows", "live since (UTC)", "last run (UTC)", "held"],
        (
            [
                found.table,
                found.outcome or "-",
                "-" if found.rows is None else f"{found.rows:,}",
                when(found.live_since),
                when(found.last_run_at),
                ", ".join(found.held),
            ]
            for found in statuses
        ),
    )
