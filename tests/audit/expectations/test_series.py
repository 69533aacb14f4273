"""The checks against the published load."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st


def monthly(name, *values, start=1):
    return [(name, f"2020-{month:02}", value) for month, value in enumerate(values, start)]


def dated(*periods, name="a"):
    return [(name, period, 1) for period in periods]


def failing(result, *columns):
    assert result.status != "error", result.message
    return sorted(tuple(row[column] for column in columns) for row in result.sample)


CELLS = st.tuples(st.sampled_from("abc"), st.sampled_from(["2020-01", "2020-02", "2020-03"]))
LOADS = st.dictionaries(CELLS, st.sampled_from([None, -4, 0, 1, 2, 30]), min_size=1)


@settings(max_examples=25)
@given(LOADS, LOADS)
@example({("a", "2020-01"): 1, ("b", "2020-01"): 2}, {("a", "2020-01"): 2, ("b", "2020-01"): 1})
def test_counts_equal_a_plain_comparison(judge, old, new):
    results = judge(
        *([(*cell, value) for cell, value in load.items()] for load in (old, new)),
        "ExpectSeriesToBeKept",
        "ExpectHistoryToBeKept",
        "ExpectPastValuesNotToTurnNull",
        "ExpectPastValuesToMatchPublished",
        ("ExpectPastValuesToMatchPublished", {"factor": 5, "slack": 1}),
        "ExpectNewestPeriodNotToGoBack",
    )
    had = {cell: value for cell, value in old.items() if value is not None}
    pairs = [(value, new[cell]) for cell, value in had.items() if new.get(cell) is not None]
    old_ends, new_ends = (dict(sorted(load)) for load in (old, new))
    assert [result.failed_rows for result in results] == [
        len(old_ends.keys() - new_ends.keys()),
        len(had.keys() - new.keys()),
        sum(cell in new and new[cell] is None for cell in had),
        sum(was != now for was, now in pairs),
        sum(abs(was - now) > 1 and not (now and 0.2 <= was / now <= 5) for was, now in pairs),
        sum(new_ends.get(name, end) < end for name, end in old_ends.items()),
    ]
    assert all(result.success == (result.failed_rows == 0) for result in results)


def test_a_first_load_passes_and_says_why(judge):
    result = judge(None, monthly("a", 1), "ExpectHistoryToBeKept")
    assert result.success
    assert "nothing to compare with" in result.message


def test_failing_rows_keep_the_names_and_types_of_a_compound_key(judge):
    rows = (
        "FROM (VALUES (1, '23', DATE '2020-01-01', {}), (12, '3', DATE '2020-01-01', 7)) AS t(shop, till, day, sales)"
    )
    shape = {"key": ["shop", "till"], "period": "day", "value": "sales"}
    result = judge(rows.format(5), rows.format(7), "ExpectPastValuesToMatchPublished", series=shape)
    assert result.sample == ({"shop": 1, "till": "23", "day": "2020-01-01", "sales": 7, "published_sales": 5},)


def test_a_condition_chooses_series(judge):
    check = ("ExpectPastValuesToMatchPublished", {"where_sql": "id = 'b' -- only {this} one"})
    result = judge(monthly("a", 1) + monthly("b", 1), monthly("a", 2) + monthly("b", 2), check)
    assert (failing(result, "id"), result.rows_judged) == ([("b",)], 1)


@pytest.mark.parametrize(
    ("values", "kwargs", "wrong"),
    [
        ((10, 11, 110, 12), {}, [110]),
        ((10, 11, 1.1), {}, [1.1]),
        ((10, 11, 0), {}, [0]),
        ((10, 11, None, 110), {}, [110]),
        ((10, 11, 40, 150, 500), {}, []),
        ((0.25, 0.25, 0.04), {}, [0.04]),
        ((0.25, 0.25, 0.04), {"slack": 2}, []),
        ((19.82, 18.31, -36.98, 8.91), {}, []),
    ],
)
def test_new_values_in_proportion(judge, values, kwargs, wrong):
    result = judge(monthly("a", *values[:2]), monthly("a", *values), ("ExpectNewValuesToBeInProportion", kwargs))
    assert failing(result, "value") == [(value,) for value in wrong]
    assert result.rows_judged


def test_a_series_that_resumes_after_years_is_not_judged_by_its_past(judge):
    old = [("a", f"{year}-{month:02}", 1) for year in range(2000, 2010) for month in range(1, 13)]
    assert judge(old, [*old, ("a", "2014-01", 90)], "ExpectNewValuesToBeInProportion").success


def test_a_sign_change_can_be_allowed_to_a_series_that_has_had_one(judge):
    old = monthly("level", 3, 4) + monthly("balance", -3, 4)
    new = old + monthly("level", -4, start=3) + monthly("balance", -4, start=3)
    kind = "ExpectNewValuesToKeepTheirSign"
    every, first = judge(old, new, kind, (kind, {"first_time_only": True}))
    assert (failing(every, "id"), failing(first, "id")) == ([("balance",), ("level",)], [("level",)])


@pytest.mark.parametrize(("moved", "failed"), [(0, 20), (2, 0)])
def test_a_period_copied_forward(judge, moved, failed):
    new = [row for n in range(20) for row in monthly(f"s{n}", 1, 2, 2 + (n < moved))]
    assert judge([row for row in new if row[1] < "2020-03"], new, "ExpectNewValuesNotToRepeat").failed_rows == failed


def test_the_newest_period_is_judged_for_series_that_had_not_ended(judge):
    old = monthly("ended", 1) + monthly("late", 1, 1) + monthly("blank", 1, 1) + monthly("fine", 1, 1)
    new = old + monthly("blank", None, start=3) + monthly("fine", 1, start=3)
    kind = "ExpectNewestPeriodToBeComplete"
    strict, lenient, blank = judge(old, new, kind, (kind, {"mostly": 0.5}), "ExpectNewestValuesNotToTurnNull")
    assert (failing(strict, "id"), lenient.success, failing(blank, "id")) == ([("late",)], True, [("blank",)])


@pytest.mark.parametrize(
    ("periods", "fresh_until"),
    [
        (["2016", "2017", "2018", "2019", "2020", "2021"], "2023-01-03"),
        (["2016/2017", "2017/2018", "2018/2019", "2019/2020", "2020/2021", "2021/2022"], "2023-01-03"),
        (["2019-01", "2019-04", "2019-07", "2019-10", "2020-01", "2020-04"], "2020-10-03"),
        (["2020-01", "2020-02", "2020-03", "2020-04", "2020-05", "2020-06"], "2020-08-02"),
        (["2020-04-01", "2020-04-08", "2020-04-15", "2020-04-22", "2020-04-29", "2020-05-06"], "2020-05-27"),
        (["2020-04-01", "2020-04-02", "2020-04-03", "2020-04-06", "2020-04-07", "2020-04-14"], "2020-04-23"),
    ],
    ids=["annual", "fiscal", "quarterly", "monthly", "weekly", "daily"],
)
def test_each_table_is_judged_by_its_own_frequency(judge, periods, fresh_until):
    gaps = ["ExpectNoPeriodToBeSkipped", ("ExpectNoPeriodToBeSkipped", {"per_series": True})]
    checks = ["ExpectNewestPeriodToBeFresh", "ExpectPeriodsToBeReadable", *gaps]
    old = dated(*periods[:4])
    on_time = judge(old, dated(*periods[:5]), *checks, today=fresh_until)
    assert [result.success for result in on_time] == [True] * 4
    assert on_time[0].holds_until == fresh_until
    skipping = judge(old, dated(*periods[:4], periods[5]), *checks, today="2030-01-01")
    assert [result.failed_rows for result in skipping] == [1, 0, 1, 1]


def test_a_blank_among_several_new_periods_is_found(judge):
    old = monthly("a", 1, 1) + monthly("suppressed", None, None)
    new = monthly("a", 1, 1, None, 1) + monthly("suppressed", None, None, None, None)
    assert failing(judge(old, new, "ExpectNewestValuesNotToTurnNull"), "id", "period") == [("a", "2020-03")]


def test_series_are_each_as_fresh_as_their_own_frequency_allows(judge):
    rows = monthly("monthly", 1, 1, 1) + dated("2020-03-02", "2020-03-03", name="daily")
    result = judge(None, rows, ("ExpectNewestPeriodToBeFresh", {"per_series": True}), today="2020-04-15")
    assert failing(result, "id", "period") == [("daily", "2020-03-03")]


@pytest.mark.parametrize("period", ["Jul-23", "2020-13", "2020/03", "2020-03-01", None])
def test_a_period_in_another_form(judge, period):
    old = monthly("a", 1, 1)
    assert failing(judge(old, old + dated(period), "ExpectPeriodsToBeReadable"), "period") == [(period,)]


def test_the_announced_period_must_be_reached(judge):
    wanted = [("ExpectNewestPeriodToReach", {"min_value": day}) for day in ("2020-02-01", "2020-03-01")]
    assert [result.success for result in judge(None, monthly("a", 1, 1), *wanted)] == [True, False]


LABELLED = "SELECT 'a' AS id, '2020-01' AS period, '1' AS value, {}"
OLD = LABELLED.format("'Dollars' AS unit, 'millions' AS scale")


@pytest.mark.parametrize(
    ("labels", "failed"),
    [
        ("'Dollars' AS unit, 'millions' AS scale", [0, 0, 0, 0]),
        ("NULL AS unit, 'millions' AS scale", [1, 0, 0, 0]),
        ("'millions' AS unit, 'Dollars' AS scale", [1, 1, 0, 0]),
        ("'Dollars' AS unit, 'millions' AS scale, 1 AS more", [0, 0, 1, 0]),
        ("'Dollars' AS unit, 'millions' AS scalar", [0, 0, 2, 0]),
        ("'Dollars' AS uom, 'millions' AS scale", [1, 0, 2, 2]),
    ],
    ids=["same", "relabelled", "swapped", "added", "expected renaming", "renamed"],
)
def test_labels_and_columns(judge, labels, failed):
    results = judge(
        OLD,
        LABELLED.format(labels),
        ("ExpectSeriesLabelsToMatchPublished", {"columns": ["unit"]}),
        "ExpectColumnsNotToBeSwapped",
        "ExpectColumnsToMatchPublished",
        ("ExpectColumnsToMatchPublished", {"allow_added": True, "renamed": {"scale": "scalar"}}),
    )
    assert [result.failed_rows for result in results] == failed


def test_a_broken_check_is_an_error_of_its_own(judge):
    kind = "ExpectPastValuesToMatchPublished"
    broken = [(kind, {"where_sql": "nowhere = 1"}), (kind, {"value": "valeu"})]
    results = judge(monthly("a", 1), monthly("a", 2), kind, *broken, "ExpectSeriesToBeKept")
    assert [result.status for result in results] == ["fail", "error", "error", "pass"]
    assert "Did you mean value?" in results[2].message


JUNK = st.sampled_from(
    [None, "", "nan", "inf", "1e308", "-1e308", "x'", "0000", "9999-12-31", "2020-02-30", "2020", "5"]
)
EVERY = [
    *("ExpectHistoryToBeKept", "ExpectPastValuesToMatchPublished", "ExpectNewValuesToBeInProportion"),
    *("ExpectNewValuesToKeepTheirSign", "ExpectNoPeriodToBeSkipped", "ExpectNewestPeriodToBeFresh"),
    *("ExpectPeriodsToBeReadable", "ExpectNewestPeriodToBeComplete", "ExpectValuesToBeNumbers"),
]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from(["a", None]), JUNK, JUNK), max_size=12))
def test_bad_data_breaks_no_check(judge, junk):
    old = [("a", "2018", "1e308"), ("a", "2019", 1)]
    assert not [result.message for result in judge(old, old + junk, *EVERY) if result.status == "error"]


@pytest.mark.parametrize(
    ("months", "lost"), [("2345", 0), ("5678", 0), ("345", 2), ("234", 1), ("245", 1), ("12345", 0)]
)
def test_a_rolling_window_loses_no_more_than_it_gains(judge, months, lost):
    published, candidate = (dated(*(f"2020-0{month}" for month in load)) for load in ("1234", months))
    assert judge(published, candidate, ("ExpectHistoryToBeKept", {"rolling": True})).failed_rows == lost
