"""A check gives DuckDB's verdict on every engine, or is refused by name."""

from decimal import Decimal

import duckdb
import great_expectations as gx
import great_expectations.expectations as gxe
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.engines.conftest import on
from tests.gx_duckdb.catalogue import BAD, CASES, COLUMNS, GOOD
from tests.gx_duckdb.conftest import Bench
from tests.pipeline import rates_project, write_rates
from tidegate.errors import TidegateError
from tidegate.gx_duckdb import evidence
from tidegate.warehouse.sql import literal

pytestmark = pytest.mark.engines
on_servers = on("trino", "postgres", "bigquery")


def judge(warehouse, sql, checks):
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = warehouse.add_gx_datasource(context, "db").add_query_asset("judged", sql)
    batch = asset.add_batch_definition_whole_table("all").get_batch()
    results = Bench.validate(None, batch, checks, {"result_format": "BASIC", "partial_unexpected_count": 0})
    return [Bench.error(result) or (result.success, evidence(batch, result).failed_rows) for result in results]


def test_each_type_of_check_passes_the_good_table_and_fails_the_bad(warehouse):
    warehouse.create_table("other.good", GOOD)
    warehouse.create_table("other.bad", BAD)
    assert list(warehouse.columns("other.good")) == COLUMNS.split(", ")
    cases = {case.name: case for case in CASES if case.name not in warehouse.refused_checks}
    checks = [case.check for case in cases.values()]
    if warehouse.dialect == "bigquery":  # Its one integer is DuckDB's BIGINT.
        checks = [check.copy(update={"type_": "BIGINT"}) if hasattr(check, "type_") else check for check in checks]
    bad, good = (
        dict(zip(cases, judge(warehouse, f"SELECT * FROM other.{name}", checks), strict=True))
        for name in ("bad", "good")
    )
    assert bad == {name: (False, case.failed_rows) for name, case in cases.items()}
    assert {name: found for name, found in good.items() if found[0] is not True} == {}


def test_a_pattern_may_match_anywhere_in_the_text(warehouse):
    checks = [
        gxe.ExpectColumnValuesToMatchRegex(column="period", regex=r"^\d{4}"),
        gxe.ExpectColumnValuesToMatchRegex(column="period", regex="^[0-9]{4}"),
        gxe.ExpectColumnValuesToNotMatchRegex(column="period", regex="07"),
    ]
    assert judge(warehouse, "SELECT '2026-07' AS period", checks) == [(True, 0), (True, 0), (False, 1)]


NUMBERS = ["1", "-1.5", " 2 ", "+3", ".5", "5.", "1e3", "1E-2", "1_000", "10d", "0.1f", "1,5", "", "-", "1e", "٣", None]
MOMENTS = ["2024-02-29", "2023-02-29", "1900-02-29", "2000-02-29", "2024-04-31", "2024-13-01", "2024-1-2", "soon", None]
MOMENTS += ["2024-01-02 03:04", "2024-01-02T03:04:05.678901", "2024-01-02 25:00:00", "today"]
TEXTS = ["2026-07", "2026-07\n", "a b", "ab", "a\nb", "A_b", "٢٠٢٦", "é", "a\\b", "[x]&", "a.b", "50%", "", None]
PATTERNS = [r"^\d{4}", r"07$", r"\bb", r"a\B", "a.b", "(?s)a.b", "(?m)^b", "(?i)^a_B", r"^\w+$", r"[^\d\s-]", r"\\"]
PATTERNS += ["[[:upper:]]", r"[][&]", r"\Qa.b\E", r"\x{e9}", r"(?P<year>\d+)-\d\d\z", r"^\D*$", "b{1,2}?$"]
#: Expressions in DuckDB's dialect, each with the values of `x` to try it on.
EXPRESSIONS = {
    "numbers": (
        [*NUMBERS, "inf", "-Infinity", "1e-400", "9" * 40],
        [f"TRY_CAST(x AS {kind})" for kind in ("DOUBLE", "INTEGER", "DECIMAL(12, 3)")]
        + ["isfinite(TRY_CAST(x AS DOUBLE))"],
    ),
    "moments": (
        MOMENTS,
        ["TRY_CAST(x AS TIMESTAMP)", "date_diff('day', DATE '1970-01-01', TRY_CAST(substr(x, 1, 10) AS DATE))"],
    ),
    "zones": (
        ["2024-01-02T03:04:05Z", "2024-01-02 03:04:05+05:30", "2024-01-02 03:04:05.5-0800", "2024-01-02 03:04:05+02"],
        ["TRY_CAST(x AS TIMESTAMPTZ) AT TIME ZONE 'UTC'"],
    ),
    "patterns": (
        TEXTS,
        [f"regexp_matches(x, {literal(pattern)})" for pattern in PATTERNS]
        + ["regexp_full_match(x, 'a|ab')", r"regexp_extract(x, '(\d+)-(\d+)', 2)", "regexp_extract(x, '[a-z]+')"]
        + [r"x LIKE 'a\b'", "x NOT LIKE 'a_b'", "x ILIKE 'a%'", "x LIKE '%!%' ESCAPE '!'", "length(x)"],
    ),
    "arithmetic": (
        [7, -7, 5, 0, None],
        [
            *("x / 2", "x // 2", "x % 2", "round(x / 2)", "round(x / 3, 2)", "greatest(x, 1)", "least(x, NULL)"),
            *("concat_ws(', ', 'a', CASE WHEN x > 0 THEN 'b' END)", "CAST(x AS VARCHAR) IS NOT DISTINCT FROM '7'"),
        ],
    ),
}


@on_servers
@pytest.mark.parametrize("topic", EXPRESSIONS)
def test_sql_means_what_it_means_to_duckdb(warehouse, topic):
    assert differences(warehouse, *EXPRESSIONS[topic]) == {}


def pieced(*pieces):
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=5).map("".join)


@on("postgres")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(pieced("a", "b+", ".", "^", "$", r"\b", r"\d", r"\W*", r"[^\s.]", "(a|7)?", r"\.", "|"), min_size=5),
    st.lists(pieced("a", "b", "7", "\n", " ", ".", "é"), min_size=5),
)
def test_any_pattern_matches_what_it_matches_in_duckdb(warehouse, patterns, texts):
    assert differences(warehouse, texts, [f"regexp_matches(x, {literal(pattern)})" for pattern in patterns]) == {}


@on("postgres")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(pieced("0", "9", "2024", "-02", "-31", "+", "-", ".", "e", "e999", "_", " ", "x", ":"), min_size=20))
def test_no_text_makes_a_try_cast_fail_or_read_what_duckdb_would_not(warehouse, texts):
    casts = [f"TRY_CAST(x AS {kind})" for kind in ("DOUBLE", "BIGINT", "DATE")]
    assert {key: pair for key, pair in differences(warehouse, texts, casts).items() if pair[0] is not None} == {}


def differences(warehouse, values, expressions):
    """By expression and value: the warehouse's answer and DuckDB's, where they differ."""
    rows = ", ".join(f"({place}, {literal(value)})" for place, value in enumerate(values))
    listed = ", ".join(f"{expression} AS c{place}" for place, expression in enumerate(expressions))
    sql = f"SELECT {listed} FROM (VALUES {rows}) AS given (place, x) ORDER BY place"

    def answers(found):
        return {
            (expression, value): float(answer) if isinstance(answer, Decimal) else answer
            for value, row in zip(values, found, strict=True)
            for expression, answer in zip(expressions, row, strict=True)
        }

    with duckdb.connect() as local:
        expected = answers(local.execute(sql).fetchall())
    found = answers(row.values() for row in warehouse.rows(sql))
    return {key: (found[key], answer) for key, answer in expected.items() if found[key] != answer}


@on_servers
def test_a_digest_of_hashes_tells_changed_rows_and_ignores_their_order(warehouse):
    rows = "(1, 'a', 'bc'), (1, 'd', NULL), (2, 'd', NULL), (2, 'a', 'bc'), (3, 'ab', 'c'), (3, 'd', NULL)"
    given = f"(VALUES {rows}) AS given (n, x, y)"
    sql = f"SELECT n AS part, bit_xor(hash(hash(x, y))) AS digest FROM {given} GROUP BY part ORDER BY 1"
    first, reordered, changed = (row["digest"] for row in warehouse.rows(sql))
    assert first == reordered != changed


@on_servers
def test_a_check_cannot_write(warehouse):
    for sql in ("DROP TABLE a.b", "SELECT 1; SELECT 2", "WITH gone AS (DELETE FROM a.b RETURNING *) SELECT 1"):
        with pytest.raises(ValueError, match="one SELECT"):
            warehouse.rows(sql)


@on("postgres")
@pytest.mark.parametrize(
    ("kind", "kwargs", "why"),
    [
        ("ExpectColumnValuesToBeIncreasing", {"column": "rate"}, "no order of rows"),
        ("ExpectColumnValuesToMatchRegex", {"column": "place", "regex": r"^\p{L}+$"}, r"no \\p\{L\}"),
        (
            "UnexpectedRowsExpectation",
            {"unexpected_rows_query": "FROM {batch} WHERE jaccard(place, 'a') > 0"},
            "jaccard",
        ),
    ],
)
def test_what_an_engine_cannot_run_is_refused_by_name_before_any_load(
    address, tmp_path, monkeypatch, kind, kwargs, why
):
    rates = rates_project(tmp_path, critical=[{"type": kind, "kwargs": kwargs, "meta": {"plan_id": "X1"}}])
    write_rates(rates, north=1, south=2)
    with monkeypatch.context() as on_duckdb:
        on_duckdb.delenv("TIDEGATE_WAREHOUSE")
        assert rates.deliver("rates").outcome == "pass"
    with pytest.raises(TidegateError, match=rf"rates.yml:\d+: X1 \({kind}\) is refused.*{why}"):
        rates.deliver("rates")
    assert rates.names() == []
