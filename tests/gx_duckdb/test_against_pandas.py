"""GX on pandas is the reference, over synthetic tables with nulls, NaN, empty strings and duplicates."""

import random
import re

import great_expectations.expectations as gxe
import pandas as pd
import pytest
from great_expectations.expectations.row_conditions import Column

from tidegate.gx_duckdb import evidence

NAN = float("nan")
POOLS = {
    "a": [None, NAN, -1.5, 0.0, 0.1, 0.2, 1.0, 2.0, 2.0, 3.0, 40.0],
    "b": [None, NAN, 0.1, 1.0, 2.0, 2.0, 3.0],
    "k": [1, 2, 3, 4],
    "s": [None, "", " ", "a", "A", "ab", "a_b", "o'k", "日本", "2020-01", "50%"],
    "d": [
        None,
        "",
        "2020-01-31",
        "2020-02-30",
        "2020-1-5",
        "0000-01-01",
        " 2020-01-01",
        "May 2020",
        "2020-01-01T10:00:00",
    ],
    "j": [None, "1", '{"a": 1}', '{"a": "x"}', "[1, 2]", "null", "NaN"],
    "junk": [None, "", "[1,]", "nan", "NaN", "Infinity", "inf", "{}", "{'a': 1}", '"nan"', "01", "1 2"],
}
PAIR, BOTH = {"column_A": "a", "column_B": "b"}, {"column_list": ["a", "b"]}
RULES = [
    (gxe.ExpectColumnValuesToNotBeNull, {"column": "a"}),
    (gxe.ExpectColumnValuesToBeNull, {"column": "s"}),
    (gxe.ExpectColumnValuesToBeBetween, {"column": "a", "min_value": 0.1}),
    (gxe.ExpectColumnValuesToBeBetween, {"column": "b", "min_value": 0.1, "max_value": 3, "strict_min": True}),
    (gxe.ExpectColumnValuesToBeInSet, {"column": "s", "value_set": ["", "a", "o'k", "日本", None]}),
    (gxe.ExpectColumnValuesToBeInSet, {"column": "a", "value_set": [0.1, 2]}),
    (gxe.ExpectColumnValuesToNotBeInSet, {"column": "s", "value_set": ["a", None]}),
    (gxe.ExpectColumnValuesToNotBeInSet, {"column": "k", "value_set": []}),
    (gxe.ExpectColumnValuesToBeUnique, {"column": "a"}),
    (gxe.ExpectColumnValuesToBeUnique, {"column": "s"}),
    (gxe.ExpectColumnValueLengthsToEqual, {"column": "s", "value": 2}),
    (gxe.ExpectColumnValueLengthsToBeBetween, {"column": "s", "min_value": 1, "max_value": 3, "strict_max": True}),
    (gxe.ExpectColumnValuesToMatchRegex, {"column": "s", "regex": "^[a-z]"}),
    (gxe.ExpectColumnValuesToMatchRegex, {"column": "s", "regex": "a(?!b)"}),
    (gxe.ExpectColumnValuesToNotMatchRegex, {"column": "s", "regex": "'|%"}),
    (gxe.ExpectColumnValuesToMatchRegexList, {"column": "s", "regex_list": ["a", "^$"]}),
    (gxe.ExpectColumnValuesToNotMatchRegexList, {"column": "s", "regex_list": ["(?i)a", r"\d"]}),
    (gxe.ExpectColumnValuesToMatchStrftimeFormat, {"column": "d", "strftime_format": "%Y-%m-%d"}),
    (gxe.ExpectColumnValuesToBeDateutilParseable, {"column": "d"}),
    (gxe.ExpectColumnValuesToBeJsonParseable, {"column": "junk"}),
    (gxe.ExpectColumnValuesToMatchJsonSchema, {"column": "j", "json_schema": {"type": "object"}}),
    (gxe.ExpectColumnValuesToBeIncreasing, {"column": "a"}),
    (gxe.ExpectColumnValuesToBeDecreasing, {"column": "b", "strictly": True}),
    (gxe.ExpectColumnValueZScoresToBeLessThan, {"column": "a", "threshold": 0.37, "double_sided": True}),
    (gxe.ExpectColumnValuesToNotBeOutliers, {"column": "a"}),
    (gxe.ExpectColumnValuesToNotBeOutliers, {"column": "b", "method": "std", "multiplier": 1.1}),
    (gxe.ExpectColumnPairValuesToBeEqual, PAIR),
    (gxe.ExpectColumnPairValuesToBeEqual, {**PAIR, "ignore_row_if": "neither"}),
    (gxe.ExpectColumnPairValuesAToBeGreaterThanB, {**PAIR, "or_equal": True}),
    (gxe.ExpectColumnPairValuesAToBeGreaterThanB, {**PAIR, "ignore_row_if": "either_value_is_missing"}),
    (gxe.ExpectCompoundColumnsToBeUnique, BOTH),
    (gxe.ExpectCompoundColumnsToBeUnique, {"column_list": ["s", "b"], "ignore_row_if": "never"}),
    (gxe.ExpectMulticolumnSumToEqual, {"column_list": ["a", "b", "k"], "sum_total": 6}),
    (gxe.ExpectMulticolumnValuesToBeEqual, {**BOTH, "ignore_row_if": "never"}),
    (gxe.ExpectSelectColumnValuesToBeUniqueWithinRecord, {"column_list": ["a", "b", "k"]}),
]
BOUNDS = {"column": "a", "min_value": 0.55, "max_value": 7.7}
STATISTICS = [
    (gxe.ExpectColumnMinToBeBetween, BOUNDS),
    (gxe.ExpectColumnMaxToBeBetween, BOUNDS),
    (gxe.ExpectColumnMeanToBeBetween, BOUNDS),
    (gxe.ExpectColumnMedianToBeBetween, BOUNDS),
    (gxe.ExpectColumnSumToBeBetween, BOUNDS),
    (gxe.ExpectColumnStdevToBeBetween, BOUNDS),
    (gxe.ExpectColumnUniqueValueCountToBeBetween, BOUNDS),
    (gxe.ExpectColumnProportionOfUniqueValuesToBeBetween, {"column": "a", "min_value": 0.5}),
    (gxe.ExpectColumnProportionOfNonNullValuesToBeBetween, {"column": "a", "min_value": 0.8}),
    (gxe.ExpectColumnMostCommonValueToBeInSet, {"column": "b", "value_set": [2], "ties_okay": True}),
    (gxe.ExpectColumnDistinctValuesToBeInSet, {"column": "b", "value_set": [0.1, 1, 2]}),
    (gxe.ExpectColumnDistinctValuesToContainSet, {"column": "s", "value_set": ["", "a"]}),
    (gxe.ExpectColumnDistinctValuesToEqualSet, {"column": "k", "value_set": [1, 2, 3, 4]}),
    (
        gxe.ExpectColumnQuantileValuesToBeBetween,
        {"column": "a", "quantile_ranges": {"quantiles": [0.1, 0.5, 0.75], "value_ranges": [[-2, 0], [0, 2], [1, 3]]}},
    ),
    (gxe.ExpectTableRowCountToBeBetween, {"min_value": 5}),
]
CONDITIONS = {
    "none": None,
    "unequal": Column("s") != "a",
    "either": (Column("a") > 0.1) | Column("b").is_null(),
    "both": Column("s").is_not_in(["", "a"]) & (Column("k") <= 3),
}


def make_table(db, seed, size):
    draw = random.Random(seed)
    rows = [[draw.choice(pool) for pool in POOLS.values()] for _ in range(size)]
    db.connection.execute("CREATE TABLE t (a DOUBLE, b DOUBLE, k BIGINT, s TEXT, d TEXT, j TEXT, junk TEXT)")
    for row in rows:
        # Bound as a float, NaN would arrive as a null.
        db.connection.execute("INSERT INTO t VALUES (?, ?, ?, ?, ?, ?, ?)", ["nan" if v is NAN else v for v in row])
    return pd.DataFrame(rows, columns=list(POOLS)).astype({"a": float, "b": float, "k": int})


def figures(result):
    observed = result.result.get("observed_value")
    observed = observed["values"] if isinstance(observed, dict) else observed
    numbers = observed if isinstance(observed, list) else [observed]
    counts = [result.result.get(key) for key in ("element_count", "missing_count", "unexpected_count")]
    return bool(result.success), counts, [None if pd.isna(number) else round(number, 9) for number in numbers]


@pytest.mark.parametrize(
    ("seed", "size", "condition"),
    [
        (0, 0, "none"),
        (1, 1, "none"),
        (2, 4, "none"),
        (3, 60, "none"),
        (4, 30, "unequal"),
        (5, 30, "either"),
        (6, 40, "both"),
    ],
)
def test_verdicts_and_counts_equal_those_on_pandas(db, seed, size, condition):
    frame = make_table(db, seed, size)
    where = {"row_condition": CONDITIONS[condition]}
    checks = [kind(**kwargs, **where, mostly=0.6 if seed % 2 else 1) for kind, kwargs in RULES]
    checks += [kind(**kwargs, **where) for kind, kwargs in STATISTICS]
    asset = db.context.data_sources.add_pandas("pandas").add_dataframe_asset("t")
    reference = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    batch = db.batch("SELECT * FROM t")
    for check, ours, theirs in zip(checks, db.validate(batch, checks), db.validate(reference, checks), strict=True):
        assert not db.error(ours) and not db.error(theirs), check
        assert figures(ours) == figures(theirs), check
        found = evidence(batch, ours)
        if "element_count" in theirs.result:
            judged = theirs.result["element_count"] - theirs.result.get("missing_count", 0)
            assert (found.failed_rows, found.rows_judged) == (theirs.result["unexpected_count"], judged), check
            assert len(db.fetch(found.failing_rows_sql)) == found.failed_rows, check


@pytest.mark.parametrize("pattern", ["a%", "_", "%'%", "a!_b", "50!%", "%"])
def test_like_equals_a_regular_expression(db, pattern):
    texts = make_table(db, 7, 60)["s"].dropna()
    regex = re.sub("!(.)|[%_]", lambda found: found[1] or {"%": ".*", "_": "."}[found[0]], pattern)
    matching = sum(bool(re.fullmatch(regex, text)) for text in texts)
    batch, kwargs = db.batch("SELECT * FROM t"), {"column": "s", "like_pattern": pattern, "escape": "!"}
    assert db.judge(batch, gxe.ExpectColumnValuesToMatchLikePattern(**kwargs))[1] == len(texts) - matching
    assert db.judge(batch, gxe.ExpectColumnValuesToNotMatchLikePattern(**kwargs))[1] == matching
