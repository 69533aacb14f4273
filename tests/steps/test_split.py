from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pipeline import live_rates, rates_project, write_rates
from tidegate.steps.decide import release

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
