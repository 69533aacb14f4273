"""A table's state against what its decisions say when read directly."""

from hypothesis import given, settings
from hypothesis import strategies as st

from tidegate.warehouse.history import History
from tidegate.warehouse.records import Decision

MOVES = st.lists(
    st.tuples(
        st.sampled_from(["publish", "part", "quarantine", "quarantine", "release", "discard", "rollback", "recover"]),
        st.sampled_from([None, "2024-01", "2024-02"]),
        st.sampled_from([("A",), ("A", "B"), ("B", "A")]),
    ),
    max_size=25,
)


def decisions_of(moves):
    """The decisions that the steps would record for these moves, and the load that is live after them."""
    made, stack = [], []

    def decide(action, load_id, **fields):
        made.append(Decision(sequence=len(made), table_name="t", load_id=load_id, action=action, **fields))

    for number, (move, month, plan_ids) in enumerate(moves):
        new_id, held = f"{number:03}", newest_open(made, month)
        if move in ("publish", "part"):
            stack.append(new_id + "p")
            decide("publish", stack[-1], month=month, partial=move == "part")
        if move in ("quarantine", "part"):
            decide("quarantine", new_id, month=month, plan_ids=plan_ids)
        if move in ("release", "discard") and held:
            stack += [held.load_id] if move == "release" else []
            decide(move, held.load_id, month=month)
        if move == "recover" and stack:
            decide(move, stack[-1], month=month)
        if move == "rollback" and len(stack) > 1:
            decide(move, stack[-2])
            decide("quarantine", stack.pop(), plan_ids=("ROLLBACK",))
    return made, stack


def ends(later, quarantine):
    if later.month not in (None, quarantine.month):
        return False
    if later.action == "release":
        return later.load_id >= quarantine.load_id
    return later.action == "recover" or (later.action == "publish" and not later.partial)


def newest_open(made, month):
    """The month's last quarantine, if nothing has ended it since."""
    last = next((one for one in reversed(made) if one.action == "quarantine" and one.month == month), None)
    return last if last and not any(ends(later, last) for later in made[last.sequence :]) else None


def last_of(made, load_id, *actions):
    return [one.action for one in made if one.load_id == load_id and one.action in actions][-1]


@settings(max_examples=150)
@given(MOVES)
def test_what_is_live_and_held_follows_from_the_decisions(moves):
    made, stack = decisions_of(moves)
    history = History.of(made)

    assert history.published == stack
    assert history.live_id == (history.went_live.load_id if stack else None)
    unresolved = {month: found for month in (None, "2024-01", "2024-02") if (found := newest_open(made, month))}
    assert {month: incident.newest for month, incident in history.unresolved.items()} == unresolved
    assert {incident.newest.load_id for incident in history.held} == {
        one.load_id for one in unresolved.values() if last_of(made, one.load_id, "quarantine", "discard") != "discard"
    }
    rolled_back = {one.load_id for one in made if one.plan_ids == ("ROLLBACK",)}
    assert history.rejected == rolled_back - set(stack)
    assert {release.load_id for release in history.releases} <= set(stack)
    assert {rollback.rejected_id for rollback in history.rollbacks} <= history.rejected


@given(MOVES)
def test_each_quarantine_is_in_one_incident_of_one_month_and_one_set_of_checks(moves):
    made, _ = decisions_of(moves)
    incidents = History.of(made).incidents

    listed = sorted(one.sequence for incident in incidents for one in incident.quarantines)
    assert listed == [one.sequence for one in made if one.action == "quarantine"]
    for incident in incidents:
        first = incident.quarantines[0]
        assert {(one.month, frozenset(one.plan_ids)) for one in incident.quarantines} == {
            (first.month, frozenset(first.plan_ids))
        }
