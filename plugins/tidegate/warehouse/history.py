"""A table's state, worked out from its decisions. The ledger only ever appends."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from tidegate.warehouse.records import Decision


@dataclass
class Incident:
    """Quarantines of one table, one after another, for the same failed checks."""

    quarantines: list[Decision]
    discarded: bool = False

    @property
    def id(self) -> str:
        return f"{self.newest.table_name}__{self.quarantines[0].load_id}"

    @property
    def newest(self) -> Decision:
        return self.quarantines[-1]

    @property
    def name(self) -> str:
        return f"{self.newest.table_name}__{self.newest.load_id}"


@dataclass(frozen=True)
class Rollback:
    decision: Decision
    rejected_id: str


@dataclass
class History:
    #: The ids of the published loads that were not rolled back; the last is live.
    published: list[str] = field(default_factory=list)
    #: The decision that made the live load live.
    went_live: Decision | None = None
    incidents: list[Incident] = field(default_factory=list)
    #: Incidents that no good delivery has ended, by the month that they cover.
    unresolved: dict[str | None, Incident] = field(default_factory=dict)
    #: Rollbacks that still hold.
    rollbacks: list[Rollback] = field(default_factory=list)
    rejected: set[str] = field(default_factory=set)
    releases: list[Decision] = field(default_factory=list)
    discarded: set[str] = field(default_factory=set)
    decided: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, decisions: Iterable[Decision]) -> "History":
        history = cls()
        for decision in decisions:
            getattr(history, f"_{decision.action}")(decision)
            history.decided.add(decision.load_id)
        return history

    @property
    def live_id(self) -> str | None:
        return self.published[-1] if self.published else None

    @property
    def held(self) -> list[Incident]:
        """The open incidents, which keep every run critical."""
        return [incident for incident in self.unresolved.values() if not incident.discarded]

    @property
    def quarantines(self) -> dict[str, Decision]:
        """The newest quarantine of each load."""
        return {decision.load_id: decision for incident in self.incidents for decision in incident.quarantines}

    @property
    def held_rows(self) -> dict[str, str]:
        """By load, the tables of held rows that nobody has released or discarded."""
        settled = {*self.discarded, *self.published}
        return {one: held.held_rows for one, held in self.quarantines.items() if held.held_rows and one not in settled}

    def incident_holding(self, load_id: str) -> Incident | None:
        return next((found for found in self.unresolved.values() if found.newest.load_id == load_id), None)

    def ended_by_delivery(self, month: str | None) -> list[str | None]:
        """The months of the incidents that a good delivery for `month` ends."""
        return [covered for covered in self.unresolved if month in (None, covered)]

    def _publish(self, decision: Decision) -> None:
        self._go_live(decision)
        if not decision.partial:
            self._recover(decision)

    def _recover(self, decision: Decision) -> None:
        for month in self.ended_by_delivery(decision.month):
            del self.unresolved[month]

    def _release(self, decision: Decision) -> None:
        self._go_live(decision)
        self.releases.append(decision)
        self.rejected.discard(decision.load_id)
        for month in self.ended_by_delivery(decision.month):
            # A delivery that came after the released one stays where it is.
            if self.unresolved[month].newest.load_id <= decision.load_id:
                del self.unresolved[month]

    def _go_live(self, decision: Decision) -> None:
        self.published.append(decision.load_id)
        self.went_live = decision
        if decision.month is None or decision.action == "release":
            self.rollbacks.clear()

    def _rollback(self, decision: Decision) -> None:
        rejected_id = self.published.pop()
        self.went_live = decision
        self.rejected.add(rejected_id)
        self.rollbacks.append(Rollback(decision, rejected_id))
        self.releases = [release for release in self.releases if release.load_id != rejected_id]

    def _quarantine(self, decision: Decision) -> None:
        self.discarded.discard(decision.load_id)
        current = self.unresolved.get(decision.month)
        if current and not current.discarded and set(current.newest.plan_ids) == set(decision.plan_ids):
            current.quarantines.append(decision)
        else:
            self.unresolved[decision.month] = Incident([decision])
            self.incidents.append(self.unresolved[decision.month])

    def _discard(self, decision: Decision) -> None:
        self.discarded.add(decision.load_id)
        if incident := self.incident_holding(decision.load_id):
            incident.discarded = True
