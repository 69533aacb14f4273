"""Rules on single rows, and identities between rows."""

from hypothesis import given, settings
from hypothesis import strategies as st

PIVOT = {"column": "id", "rounded_to": 0.1}
SUM = ("ExpectPartsToSumToTotal", PIVOT | {"total": "force", "parts": ["in", "out"]})
RATE = ("ExpectRateToFollowFromLevels", PIVOT | {"rate": "rate", "numerator": "out", "denominator": "force"})


def cell(period, **members):
    return [(name.rstrip("_"), period, value) for name, value in members.items()]


@settings(max_examples=10)
@given(st.lists(st.tuples(st.floats(0.01, 3) | st.floats(3, 3e4), st.floats(0, 3) | st.floats(3, 3e3)), min_size=30))
def test_rounding_alone_never_fails_an_identity_however_small_the_group(judge, groups):
    rows = []
    for period, (working, idle) in enumerate(groups):
        exact = {"in": working, "out": idle, "force": working + idle, "rate": 100 * idle / (working + idle)}
        rows += [(name, period, f"{value:.1f}") for name, value in exact.items()]
    assert [(result.success, result.rows_judged) for result in judge(None, rows, SUM, RATE)] == [
        (True, len(groups))
    ] * 2


def test_the_least_gap_that_rounding_cannot_explain_fails(judge):
    rows = [
        *cell("within", force=1000.1, in_=900, out=100, rate=10.0),
        *cell("beyond", force=1000.2, in_=900, out=100, rate=10.1),
        *cell("below", force=999.8, in_=900, out=100, rate=9.9),
        *cell("suppressed", force=1000, in_=900, out=None, rate=64),
    ]
    for result, named in zip(judge(None, rows, SUM, RATE), ("force", "rate"), strict=True):
        assert result.rows_judged == 3
        assert {(row["id"], row["period"]) for row in result.sample} == {(named, "beyond"), (named, "below")}


def test_a_part_may_be_subtracted(judge):
    check = (SUM[0], PIVOT | {"total": "net", "parts": ["gross"], "less": ["tax"]})
    result = judge(None, cell("right", net=7, gross=10, tax=3) + cell("wrong", net=13, gross=10, tax=3), check)
    assert [row["period"] for row in result.sample] == ["wrong"]


def test_an_identity_whose_members_are_not_found_fails_unless_optional(judge):
    results = judge(None, cell("2020", other=1), SUM, (SUM[0], SUM[1] | {"optional": True}))
    assert [result.status for result in results] == ["fail", "pass"]


def test_identities_share_one_pivot(judge, warehouse):
    warehouse.execute("CALL enable_logging('QueryLog', storage = 'memory')")
    results = judge(None, cell("2020", force=10, in_=9, out=1, rate=10), SUM, RATE)
    logged = [row["message"] for row in warehouse.rows("SELECT message FROM duckdb_logs")]
    warehouse.execute("CALL disable_logging()")
    assert all(result.success for result in results)
    assert sum(message.count("AS tg_members") for message in logged) == 1


def test_rules_on_rows(judge):
    rows = """FROM (VALUES
        ('a', '1', '5', NULL), ('a', '2', '1,5', NULL), ('a', '3', 'NaN', NULL), ('a', '4', '', 'x'),
        ('a', '5', NULL, ''), ('a', '6', '0', NULL), ('b', '7', '0', NULL), ('b', '8', '101', NULL)
    ) AS t(id, period, value, status)"""
    results = judge(
        None,
        rows,
        "ExpectValuesToBeNumbers",
        ("ExpectBlankValuesToBeExplained", {"column": "status"}),
        ("ExpectNumbersToBeBetween", {"min_value": 0, "strict_min": True, "where_sql": "id = 'a'"}),
        ("ExpectNumbersToBeBetween", {"min_value": 0, "max_value": 100, "where_sql": "id = 'b'"}),
    )
    assert [{row["period"] for row in result.sample} for result in results] == [{"2", "3"}, {"5"}, {"6"}, {"8"}]
