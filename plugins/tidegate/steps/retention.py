"""Drops what nobody can need any more, so that the warehouse's size levels off."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta

from tidegate.report.snapshot import RESULTS_KEPT
from tidegate.steps.owed import comes_in_parts
from tidegate.steps.run import Run
from tidegate.warehouse.history import History
from tidegate.warehouse.ledger import Ledger, table_of
from tidegate.warehouse.names import BUILD_STORE_PREFIX, INCOMING, LOAD_STORE, MARTS, QUARANTINE, WAIVED
from tidegate.warehouse.records import DELIVERED, ID_FORMAT, ID_PATTERN, OWED, SPLIT, Audit, Load, ReportPart, now
from tidegate.warehouse.sql import literal

#: The live version, its rollback target, and the target after one rollback.
VERSIONS_KEPT = 3
CLOSED_INCIDENTS_KEPT = 3
#: A load that nobody has decided on may belong to a run that is still going.
GRACE = timedelta(days=1)


def drop_old_versions(run: Run, ledger: Ledger) -> None:
    warehouse = ledger.warehouse
    with warehouse.transaction():
        # Read first: a load that another worker records from here on must still count as in progress.
        recorded = {load.load_id for load in ledger.read(Load, f"WHERE load_id >= {literal(_id_at(now() - GRACE))}")}

        def in_progress(name: str) -> bool:
            """Where others can write at the same time, a young table that the ledger lacks may be theirs."""
            found = re.search(ID_PATTERN, name)
            is_young = found is not None and found[0] >= _id_at(now() - GRACE) and found[0] not in recorded
            return is_young and not warehouse.exclusive

        kept = _kept(run, ledger)
        existing = warehouse.relations()
        doomed = {name for name in existing.keys() - kept if _is_ours(name) and not in_progress(name)}
        warehouse.drop_all({name: existing[name] for name in sorted(doomed)})
        in_use = {name.split(".")[0] for name in existing.keys() - doomed}
        for schema in warehouse.schemas() - in_use:
            if schema.startswith(BUILD_STORE_PREFIX) and not in_progress(schema):
                warehouse.drop_schema(schema)
        _drop_old_pages(ledger)
        warehouse.tidy()


def _drop_old_pages(ledger: Ledger) -> None:
    """Verdicts are kept for good. What was rendered for one goes when the report no longer shows it."""
    standing = {
        load_id
        for history in ledger.histories().values()
        for load_id in (history.live_id, *(incident.newest.load_id for incident in history.unresolved.values()))
    }
    old = ledger.read(
        Audit,
        f"WHERE audit_id IN (SELECT audit_id FROM {table_of(ReportPart)})"
        f" QUALIFY row_number() OVER (PARTITION BY table_name, stage ORDER BY audited_at DESC) > {RESULTS_KEPT}",
    )
    if doomed := ", ".join(literal(audit.audit_id) for audit in old if audit.load_id not in standing):
        ledger.warehouse.execute(f"DELETE FROM {table_of(ReportPart)} WHERE audit_id IN ({doomed})")


def _is_ours(name: str) -> bool:
    in_store = name.startswith((f"{LOAD_STORE}.", f"{QUARANTINE}.", BUILD_STORE_PREFIX))
    return in_store and re.search(ID_PATTERN, name) is not None


def _id_at(moment: datetime) -> str:
    return moment.strftime(ID_FORMAT)


def _kept(run: Run, ledger: Ledger) -> set[str]:
    histories = ledger.histories()
    names: set[str] = set()
    ids: set[str] = set()
    for table, history in histories.items():
        ids |= set(history.published[-VERSIONS_KEPT:])
        ids |= {one for back in history.rollbacks for one in (back.rejected_id, back.decision.load_id)}
        ids |= {incident.newest.load_id for incident in history.unresolved.values()}
        names |= {waiver.rows for release in history.releases for waiver in release.waivers if waiver.rows}
        for load_id, held_rows, whole in _evidence(run, table, history):
            ids |= {load_id} if whole else set()
            names |= {f"{QUARANTINE}.{table}__{load_id}", held_rows or ""}
    decided = set().union(*(history.decided for history in histories.values()))
    recent = ledger.read(Load, f"WHERE fetched_at > {literal(now() - GRACE)}")
    ids |= {load.load_id for load in recent if load.load_id not in decided and not _is_redundant(load, histories)}
    ids |= set(_builds_for_rollbacks(ledger, histories))

    loads = ledger.loads(sorted(ids))
    live_ids = [history.live_id for history in histories.values() if history.live_id]
    # A held load is shown beside its base, and a build's views read its inputs.
    is_evidence = [load for load in loads if load.load_id not in histories.get(load.table_name, History()).published]
    needed = [load.base_id for load in is_evidence if load.base_id]
    read = _read_by_failing_rows(ledger, [*is_evidence, *ledger.loads(live_ids)])
    names |= {WAIVED + one for one in read}
    loads += ledger.loads(sorted({*needed, *read}))
    loads += ledger.loads([one for load in loads if load.table_name == MARTS for one in load.facts["inputs"].values()])
    for load in loads:
        names |= {*load.relations.values(), load.facts.get(SPLIT, {}).get("held_rows") or "", load.facts.get(OWED, "")}
        names |= {load.facts.get(DELIVERED, "")} if load.load_id not in decided else set()
    incoming = " ".join(sql for name, sql in ledger.warehouse.views().items() if name.startswith(f"{INCOMING}."))
    return names | {f"{LOAD_STORE}.{name}" for name in re.findall(rf"\w+__{ID_PATTERN}", incoming)}


def _read_by_failing_rows(ledger: Ledger, loads: list[Load]) -> set[str]:
    """The ids of what these loads' failed checks read: a baseline, a waiver, or another table as it was then."""
    verdicts = [judged.verdict for load in loads if (judged := ledger.judged(load.load_id))]
    queries = [check.failing_rows_sql or "" for verdict in verdicts for check in verdict.problems]
    return set(re.findall(ID_PATTERN, " ".join(queries)))


def _is_redundant(load: Load, histories: dict[str, History]) -> bool:
    """A part that equals the live load is needed only while its delivery is the one that is held."""
    if not load.facts.get(SPLIT, {}).get("changes_nothing"):
        return False
    history = histories.get(load.table_name, History())
    return load.origin_id in history.decided and not history.incident_holding(str(load.origin_id))


def _evidence(run: Run, table: str, history: History) -> Iterator[tuple[str, str | None, bool]]:
    """The quarantines to keep: each one's load, its held rows, and whether the whole load is kept too."""
    unresolved = list(history.unresolved.values())
    closed = [incident for incident in history.incidents if not any(incident is other for other in unresolved)]
    shown = [*unresolved, *closed[-CLOSED_INCIDENTS_KEPT:]]
    ends = {decision.load_id for incident in shown for decision in (incident.quarantines[0], incident.newest)}
    # These rows may never be delivered again, so they stay until someone discards them.
    source = run.sources.get(table)
    owed = history.held_rows if source and comes_in_parts(source) else {}
    for decision in history.quarantines.values():
        wanted = decision.load_id in ends or decision.load_id in owed
        if wanted and decision.load_id not in history.discarded:
            yield decision.load_id, decision.held_rows, decision.load_id in ends


def _builds_for_rollbacks(ledger: Ledger, histories: dict[str, History]) -> Iterator[str]:
    """Incremental models restart from the last build that had not yet seen a rejected load."""
    live = ledger.live(MARTS)
    if live is None or not live.builds_on_base:
        return
    stored = set(re.findall(ID_PATTERN, " ".join(ledger.warehouse.relations())))
    builds = ledger.loads([build_id for build_id in histories[MARTS].published if build_id in stored])
    for table, history in histories.items():
        if table != MARTS:
            for load_id in history.published[-VERSIONS_KEPT:]:
                earlier = [build for build in builds if build.facts["inputs"].get(table, "") <= load_id]
                yield from (build.load_id for build in earlier[-1:])
