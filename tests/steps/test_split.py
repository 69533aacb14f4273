import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipeline import live_rates, rates_project, write_rates
from tidegate.steps.decide import discard, release

BY_SERIES = {"hold": "series", "series": {"key": ["place"]}}


def test_a_bad_series_keeps_its_last_good_rows_and_the_others_move_on(tmp_path):
    pipeline = rates_project(tmp_path, **BY_SERIES)
    write_rates(pipeline, a=1, b=1)
    pipeline.deliver("rates")
    write_rates(pipeline, a=64, b=2, c=3)

    for _ in range(2):
        assert pipeline.deliver("rates").outcome == "critical"
        assert live_rates(pipeline) == {"a": 1, "b": 2, "c": 3}
        assert pipeline.close()["rates"].outcome == "critical"
    (name,) = pipeline.quarantined()
    assert len(pipeline.rows(f"FROM raw_quarantine.{name}")) == 3
    assert [decision.action for decision in pipeline.decisions("rates")] == ["publish", "publish", "quarantine"]

    write_rates(pipeline, a=64, b=4, c=3)
    newest = pipeline.deliver("rates")
    assert live_rates(pipeline) == {"a": 1, "b": 4, "c": 3}
    release(pipeline.run(), f"rates__{newest.load_id}", "on-call", "it is real")
    assert live_rates(pipeline) == {"a": 64, "b": 4, "c": 3}
    assert pipeline.close() == {}


def test_nothing_is_published_when_only_the_bad_series_changed(tmp_path):
    pipeline = rates_project(tmp_path, **BY_SERIES)
    write_rates(pipeline, a=1, b=1)
    pipeline.deliver("rates")
    write_rates(pipeline, a=64, b=1)

    assert pipeline.deliver("rates").publish_id is None


@settings(max_examples=8)
@given(st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from(["1", "64", "n/a", ""])), max_size=8))
def test_published_plus_quarantined_equals_delivered(tmp_path_factory, rows):
    pipeline = rates_project(tmp_path_factory.mktemp("rows"), hold="rows", max_held_share=1, warning=[])
    rows = [("good", "1"), ("bad", "99"), *rows]
    pipeline.write("rates.csv", "\n".join(map(",".join, [("place", "rate"), *rows])))
    pipeline.deliver("rates")

    published = pipeline.rows("SELECT place, coalesce(rate, '') FROM raw_dlt.rates")
    held = pipeline.rows(f"FROM raw_quarantine.{pipeline.quarantined()[0]}")
    assert sorted(published + [row[:2] for row in held]) == sorted(rows)
    assert {rate for _, rate in published} <= {"1", ""}
    assert {row[2] for row in held} == {"R1"}


def test_past_the_stated_share_the_whole_table_is_held(tmp_path):
    pipeline = rates_project(tmp_path, hold="rows", max_held_share=0.25)
    write_rates(pipeline, a=64, b=1, c=1, d=1)
    assert pipeline.deliver("rates").publish_id
    write_rates(pipeline, a=64, b=64, c=2, d=2)

    assert pipeline.deliver("rates").publish_id is None
    assert live_rates(pipeline) == {"b": 1, "c": 1, "d": 1}


def test_a_held_row_of_a_merge_keeps_its_old_value_and_outlasts_retention(tmp_path):
    pipeline = rates_project(tmp_path, {"mode": "merge", "key": "place"}, hold="rows", max_held_share=0.5)
    for values in [{"a": 1, "b": 1}, *({"a": 60 + n, "b": n} for n in range(2, 6)), {"c": 1}]:
        write_rates(pipeline, **values)
        pipeline.deliver("rates")
        pipeline.close()

    assert live_rates(pipeline) == {"a": 1, "b": 5, "c": 1}
    held = [pipeline.value(f"SELECT rate FROM raw_quarantine.{name}") for name in pipeline.quarantined()]
    assert held == ["62", "63", "64", "65"]


def test_a_tightened_spec_moves_more_rows_to_quarantine(tmp_path):
    pipeline = rates_project(tmp_path, hold="rows", max_held_share=1, warning=[])
    write_rates(pipeline, a=64, b=30, c=1)
    pipeline.deliver("rates")
    pipeline.edit("gx/specs/incoming/rates.yml", "max_value: 50", "max_value: 20")
    pipeline.deliver("rates")
    pipeline.close()

    (name,) = pipeline.quarantined()
    assert live_rates(pipeline) == {"c": 1}
    assert pipeline.rows(f"SELECT place FROM raw_quarantine.{name} ORDER BY 1") == [("a",), ("b",)]


@pytest.mark.parametrize("ending", ["delivered again", "discarded"])
def test_a_held_delivery_of_a_merge_is_kept_and_told_of_while_readers_lack_its_rows(tmp_path, ending):
    pipeline = rates_project(tmp_path, {"mode": "merge", "key": "place"})

    def day(**values):
        write_rates(pipeline, **values)
        return pipeline.close(pipeline.deliver("rates"))["rates"]

    day(a=1, c=1, d=1)
    name = f"rates__{day(b=64, c=2, d=1).load_id}"
    for n in range(4):
        day(a=60 + n)
        last = day(a=2 + n)
    assert (last.outcome, f"2 key(s) held in {name}" in last.message) == ("warning", True)
    assert pipeline.rows(f"FROM raw_quarantine.{name} ORDER BY 1") == [("b", "64"), ("c", "2"), ("d", "1")]

    if ending == "discarded":
        discard(pipeline.run(), name, "on-call")
    else:
        assert "1 key(s)" in day(b=6).message
        assert day(c=1).outcome == "pass"
    assert day(a=9).outcome == "pass"


def test_a_held_month_is_told_of_until_it_comes_again(tmp_path):
    pipeline = rates_project(tmp_path, {"mode": "month", "period": "place"})

    def day(rates):
        write_rates(pipeline, **rates)
        return pipeline.close(pipeline.deliver("rates"))["rates"]

    assert day({"2024-01-05": 64, "2024-02-05": 1}).outcome == "critical"
    assert "2 month(s) held" in day({"2024-03-05": 1}).message
    assert day({"2024-01-06": 6, "2024-02-05": 1}).outcome == "pass"


def test_a_merge_from_a_table_is_held_once_for_a_lost_column_and_judged_again_for_a_new_key(tmp_path):
    pipeline = rates_project(tmp_path)
    pipeline.execute("CREATE TABLE theirs AS FROM (VALUES ('a', 1, 'x'), ('a', 2, 'y')) AS t(place, rate, note)")
    for key, outcome in [("place", "critical"), (["place", "rate"], "pass")]:
        pipeline.set(sources={"rates": {"table": "main.theirs", "mode": "merge", "key": key}})
        assert pipeline.deliver("rates").outcome == outcome

    pipeline.execute("ALTER TABLE theirs RENAME note TO memo")
    held = pipeline.deliver("rates")
    assert "lacks the published columns note" in held.message
    release(pipeline.run(), f"rates__{held.load_id}", "on-call", "it was renamed")
    pipeline.execute("INSERT INTO theirs VALUES ('b', 1, 'z')")
    assert pipeline.deliver("rates").outcome == "pass"


@pytest.mark.parametrize("rows", ["b,1\nb,2", ",1\nb,2"])
def test_a_merge_checks_its_own_key(tmp_path, rows):
    pipeline = rates_project(tmp_path, {"mode": "merge", "key": "place"})
    write_rates(pipeline, a=1)
    assert pipeline.deliver("rates").outcome == "pass"
    pipeline.write("rates.csv", f"place,rate\n{rows}\n")

    assert [check.plan_id for check in pipeline.deliver("rates").failed_checks] == ["KEY"]
    assert live_rates(pipeline) == {"a": 1}
