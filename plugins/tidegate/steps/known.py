"""The loads that a delivery, or a build, may turn out to be."""

from dataclasses import dataclass

from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.records import Decision, Load


@dataclass(frozen=True)
class Known:
    live: Load | None
    others: tuple[Load, ...]
    #: A load that is being made again, and so does not count.
    without: str | None = None
    has_incidents: bool = False

    @classmethod
    def of(cls, ledger: Ledger, table: str, without: str | None = None) -> "Known":
        history = ledger.history(table)
        live = ledger.load(history.live_id) if history.live_id else None
        held = ledger.loads([incident.newest.load_id for incident in history.unresolved.values()])
        # A run that was killed, or whose gate broke, left its candidate waiting.
        waiting = [load for load in ledger.loads_since(table, history.live_id) if load.load_id not in history.decided]
        stored = ledger.warehouse.relations()
        others = [load for load in (*held, *waiting) if not load.origin_id and load.load_id != without]
        whole = tuple(load for load in others if set(load.relations.values()) <= stored.keys())
        return cls(live, whole, without, bool(history.unresolved))

    @property
    def loads(self) -> tuple[Load, ...]:
        return (self.live, *self.others) if self.live else self.others

    def with_fingerprint(self, fingerprint: str | None) -> Load | None:
        return next((load for load in self.loads if fingerprint and load.fingerprint == fingerprint), None)


def recover(ledger: Ledger, live: Load, attempt: Load) -> None:
    """The source is back to what is live, which ends the incidents that began before this attempt."""
    with ledger.warehouse.transaction():
        history = ledger.history(live.table_name)
        for month in history.ended_by_delivery(attempt.month):
            if history.unresolved[month].newest.load_id < attempt.load_id:
                ledger.decide(
                    Decision(
                        table_name=live.table_name,
                        load_id=live.load_id,
                        action="recover",
                        reason="what is live is the newest delivery again",
                        month=month,
                        run_id=attempt.run_id,
                    )
                )
