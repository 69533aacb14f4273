"""The recent end of the ledger. Its size does not grow with the ledger's."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec

from tidegate.warehouse.history import History, Incident
from tidegate.warehouse.ledger import CheckRow, Ledger, table_of
from tidegate.warehouse.names import MARTS
from tidegate.warehouse.records import Audit, Decision, Load, RunResult
from tidegate.warehouse.sql import literal

#: For each table. What is live or held keeps its result however old it is.
RESULTS_KEPT = 20
RUNS_SHOWN = 14
_GOES_LIVE = ("publish", "release", "rollback")


@dataclass
class Table:
    """Its lists are oldest first."""

    name: str
    #: False for a table that no source delivers, and for the marts of a project with no dbt.
    expected: bool
    runs: list[RunResult] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    audits: list[Audit] = field(default_factory=list)
    loads: dict[str, Load] = field(default_factory=dict)

    @cached_property
    def went_live(self) -> Decision | None:
        return next((one for one in reversed(self.decisions) if one.action in _GOES_LIVE), None)

    @property
    def live(self) -> Load | None:
        return self.loads[self.went_live.load_id] if self.went_live else None

    @cached_property
    def incidents(self) -> list[Incident]:
        """The unresolved ones. A rollback has no bearing on them, and may reach back past these decisions."""
        return list(History.of(one for one in self.decisions if one.action != "rollback").unresolved.values())

    @property
    def held(self) -> list[Incident]:
        return [incident for incident in self.incidents if not incident.discarded]

    @cached_property
    def deliveries(self) -> list[Audit]:
        """The gate's audits of whole deliveries."""
        return [one for one in self.audits if one.stage == "gate" and not self.loads[one.load_id].origin_id]

    def audit_of(self, load_id: str) -> Audit | None:
        return next((one for one in reversed(self.audits) if one.load_id == load_id and one.stage == "gate"), None)

    @cached_property
    def current(self) -> Audit | None:
        """The audit that explains the table's state. An unchanged delivery keeps its old one."""
        if self.held:
            return self.audit_of(self.held[-1].newest.load_id)
        newest, run = self.deliveries[-1] if self.deliveries else None, self.runs[-1] if self.runs else None
        if run and newest and run.finished_at > newest.audited_at:
            live = self.audit_of(self.went_live.load_id) if self.went_live and not self.incidents else None
            told = next((one for one in self.deliveries if one.audit_id == run.audit_id), None)
            return told or live or newest
        return newest


@dataclass
class Snapshot:
    tables: list[Table]
    #: The newest run's steps that belong to no table and did not pass.
    other_steps: list[RunResult]
    #: When the ledger last changed.
    as_of: datetime | None


def read_snapshot(ledger: Ledger, expected: Collection[str]) -> Snapshot:
    runs = ledger.read(RunResult, f"QUALIFY {_rank('table_name', 'finished_at')} <= {RUNS_SHOWN} ORDER BY finished_at")
    decisions = _recent_decisions(ledger)
    audits = ledger.read(Audit, f"QUALIFY {_rank('table_name, stage', 'audited_at')} <= {RESULTS_KEPT}")
    names = {*expected, *(one.table_name for one in decisions), *(one.table_name for one in audits)}
    names |= {MARTS} & {run.table_name for run in runs}
    tables = {name: Table(name, name in expected) for name in sorted(names, key=lambda name: (name != MARTS, name))}
    for decision in decisions:
        tables[decision.table_name].decisions.append(decision)

    standing = {one.newest.load_id for table in tables.values() for one in table.incidents}
    standing |= {table.went_live.load_id for table in tables.values() if table.went_live}
    if older := standing - {audit.load_id for audit in audits if audit.stage == "gate"}:
        newest = f"QUALIFY {_rank('load_id', 'audited_at')} = 1"
        audits += ledger.read(Audit, f"WHERE load_id IN ({listed(older)}) AND stage = 'gate' {newest}")
    for load in ledger.loads(sorted(standing | {audit.load_id for audit in audits})):
        tables[load.table_name].loads[load.load_id] = load
    for audit in sorted(audits, key=lambda audit: audit.audit_id):
        tables[audit.table_name].audits.append(audit)

    other_steps = []
    for run in runs:
        if run.table_name in tables:
            tables[run.table_name].runs.append(run)
        elif run.finished_at == runs[-1].finished_at and run.outcome != "pass":
            other_steps.append(run)
    times = [one.finished_at for one in runs[-1:]] + [one.decided_at for one in decisions[-1:]]
    return Snapshot(list(tables.values()), other_steps, max(times + [one.audited_at for one in audits], default=None))


def read_observations(ledger: Ledger, audits: list[Audit]) -> dict[str, dict[str, float]]:
    """By plan_id and then audit: the number that a check observed, or else how many rows failed it."""
    if not audits:
        return {}
    rows = ledger.warehouse.rows(
        f"SELECT audit_id, plan_id, observed_value, failed_rows FROM {table_of(CheckRow)}"
        f" WHERE audited_at >= {literal(audits[0].audited_at)}"
        f" AND audit_id IN ({listed(audit.audit_id for audit in audits)})"
    )
    found: dict[str, dict[str, float]] = {}
    for row in rows:
        observed: Any = msgspec.json.decode(row["observed_value"])
        if (value := observed if type(observed) in (int, float) else row["failed_rows"]) is not None:
            found.setdefault(row["plan_id"], {})[row["audit_id"]] = value
    return found


def listed(ids: Iterable[str]) -> str:
    return ", ".join(map(literal, sorted(ids)))


def _recent_decisions(ledger: Ledger) -> list[Decision]:
    """The last few of each kind, and all since a whole good delivery, which ends every incident."""
    order = '"sequence"'
    recent = ledger.read(Decision, f"""QUALIFY {_rank('table_name, "action"', order)} <= {RESULTS_KEPT}""")
    found = {one.sequence: one for one in recent}
    for table in {one.table_name for one in recent}:
        own = [one for one in recent if one.table_name == table]
        whole = [one.sequence for one in own if one.action == "publish" and not one.partial and not one.month]
        start = max(whole, default=0)
        if sum(one.sequence >= start for one in own) >= RESULTS_KEPT:
            since = ledger.read(Decision, f"WHERE table_name = {literal(table)} AND {order} >= {start}")
            found |= {one.sequence: one for one in since}
    return [found[sequence] for sequence in sorted(found)]


def _rank(group: str, order: str) -> str:
    return f"row_number() OVER (PARTITION BY {group} ORDER BY {order} DESC)"
