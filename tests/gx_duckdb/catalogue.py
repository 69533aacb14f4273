"""Each expectation type, on a synthetic table that should pass it and one that should fail it.

`python -m tests.gx_duckdb.catalogue` rewrites the table in the docs from these cases.
"""

from pathlib import Path
from typing import NamedTuple

import great_expectations.expectations as gxe

COLUMNS = "id, n, m, word, day, doc, level"
GOOD = f"""SELECT * FROM (VALUES
    (1, 1, 9, 'ab', '2020-01-01', '{{"a": 1}}', 5), (2, 2, 8, 'ac', '2020-01-02', '{{"a": 2}}', 5),
    (3, 3, 7, 'ab', '2020-01-03', '{{"a": 3}}', 5), (4, 4, 6, 'ab', '2020-01-04', '{{"a": 4}}', 5),
    (5, NULL, NULL, NULL, NULL, NULL, 5)) AS t({COLUMNS})"""
BAD = f"""SELECT *, 0 AS extra FROM (VALUES
    (1, 1, 9, 'ab', '2020-01-01', '{{"a": 1}}', 5.5), (1, 1, 1, 'xyz', '2020-02-30', '{{"a": "x"}}', 5),
    (3, 3, NULL, 'xyz', 'soon', '{{"a": 1,}}', 5), (4, 2, 8, '', '4 Jan 2020', '', 5),
    (NULL, 400, 7, 'xyz', NULL, NULL, 6), (6, 2, 8, NULL, NULL, NULL, 5)) AS t({COLUMNS})"""


class Case(NamedTuple):
    check: gxe.Expectation
    #: The bad table's failing rows, counted from the values above. None where no row is to blame.
    failed_rows: int | None = None

    @property
    def name(self):
        return type(self.check).__name__


CASES = [
    Case(gxe.ExpectColumnDistinctValuesToBeInSet(column="word", value_set=["ab", "ac", "ad"]), 4),
    Case(gxe.ExpectColumnDistinctValuesToContainSet(column="word", value_set=["ac"])),
    Case(gxe.ExpectColumnDistinctValuesToEqualSet(column="word", value_set=["ab", "ac"]), 4),
    Case(
        gxe.ExpectColumnKLDivergenceToBeLessThan(
            column="n", partition_object={"bins": [1, 2.5, 4], "weights": [0.5, 0.5]}, threshold=0.01
        )
    ),
    Case(gxe.ExpectColumnMaxToBeBetween(column="n", min_value=4, max_value=4)),
    Case(gxe.ExpectColumnMeanToBeBetween(column="n", min_value=2.5, max_value=2.5)),
    Case(gxe.ExpectColumnMedianToBeBetween(column="n", min_value=2.5, max_value=2.5)),
    Case(gxe.ExpectColumnMinToBeBetween(column="m", min_value=6, max_value=6)),
    Case(gxe.ExpectColumnMostCommonValueToBeInSet(column="word", value_set=["ab"])),
    Case(gxe.ExpectColumnPairValuesAToBeGreaterThanB(column_A="m", column_B="n"), 3),
    Case(gxe.ExpectColumnPairValuesToBeEqual(column_A="id", column_B="n", ignore_row_if="either_value_is_missing"), 2),
    Case(
        gxe.ExpectColumnPairValuesToBeInSet(
            column_A="n", column_B="m", value_pairs_set=[(1, 9), (2, 8), (3, 7), (4, 6)]
        ),
        3,
    ),
    Case(gxe.ExpectColumnProportionOfNonNullValuesToBeBetween(column="day", min_value=0.8)),
    Case(gxe.ExpectColumnProportionOfUniqueValuesToBeBetween(column="n", min_value=1)),
    Case(
        gxe.ExpectColumnQuantileValuesToBeBetween(
            column="n", quantile_ranges={"quantiles": [0, 0.4, 1], "value_ranges": [[1, 1], [2, 2], [4, 4]]}
        )
    ),
    Case(gxe.ExpectColumnStdevToBeBetween(column="n", min_value=1.29, max_value=1.3)),
    Case(gxe.ExpectColumnSumToBeBetween(column="n", min_value=10, max_value=10)),
    Case(gxe.ExpectColumnToExist(column="level", column_index=-1)),
    Case(gxe.ExpectColumnTypeToBe(column="level", type_="INTEGER")),
    Case(gxe.ExpectColumnUniqueValueCountToBeBetween(column="word", min_value=2, max_value=2)),
    Case(gxe.ExpectColumnValueLengthsToBeBetween(column="word", min_value=1, max_value=3), 1),
    Case(gxe.ExpectColumnValueLengthsToEqual(column="word", value=2), 4),
    Case(gxe.ExpectColumnValueZScoresToBeLessThan(column="n", threshold=2, double_sided=True), 1),
    Case(gxe.ExpectColumnValuesToBeBetween(column="n", min_value=1, max_value=4), 1),
    Case(gxe.ExpectColumnValuesToBeDateutilParseable(column="day"), 2),
    Case(gxe.ExpectColumnValuesToBeDecreasing(column="m", strictly=True), 2),
    Case(gxe.ExpectColumnValuesToBeInSet(column="word", value_set=["ab", "ac"]), 4),
    Case(gxe.ExpectColumnValuesToBeInTypeList(column="level", type_list=["BIGINT", "INT"])),
    Case(gxe.ExpectColumnValuesToBeIncreasing(column="n"), 2),
    Case(gxe.ExpectColumnValuesToBeJsonParseable(column="doc"), 2),
    Case(
        gxe.ExpectColumnValuesToBeNull(column="day", mostly=0.2, row_condition=gxe.row_conditions.Column("id") < 6), 4
    ),
    Case(gxe.ExpectColumnValuesToBeOfType(column="level", type_="INTEGER")),
    Case(gxe.ExpectColumnValuesToBeUnique(column="n"), 4),
    Case(
        gxe.ExpectColumnValuesToMatchJsonSchema(column="doc", json_schema={"properties": {"a": {"type": "integer"}}}), 3
    ),
    Case(gxe.ExpectColumnValuesToMatchLikePattern(column="word", like_pattern="a_"), 4),
    Case(gxe.ExpectColumnValuesToMatchLikePatternList(column="word", like_pattern_list=["a%", "%z"]), 1),
    Case(gxe.ExpectColumnValuesToMatchRegex(column="word", regex="[bc]"), 4),
    Case(gxe.ExpectColumnValuesToMatchRegexList(column="word", regex_list=["^a", "."], match_on="all"), 4),
    Case(gxe.ExpectColumnValuesToMatchStrftimeFormat(column="day", strftime_format="%Y-%m-%d"), 3),
    Case(gxe.ExpectColumnValuesToNotBeInSet(column="word", value_set=["xyz", None]), 3),
    Case(gxe.ExpectColumnValuesToNotBeNull(column="id"), 1),
    Case(gxe.ExpectColumnValuesToNotBeOutliers(column="n"), 1),
    Case(gxe.ExpectColumnValuesToNotMatchLikePattern(column="word", like_pattern="x%"), 3),
    Case(gxe.ExpectColumnValuesToNotMatchLikePatternList(column="word", like_pattern_list=["x%", "%q"]), 3),
    Case(gxe.ExpectColumnValuesToNotMatchRegex(column="word", regex="y"), 3),
    Case(gxe.ExpectColumnValuesToNotMatchRegexList(column="word", regex_list=["y", "^$"]), 4),
    Case(gxe.ExpectCompoundColumnsToBeUnique(column_list=["n", "m"]), 2),
    Case(gxe.ExpectMulticolumnSumToEqual(column_list=["n", "m"], sum_total=10), 3),
    Case(gxe.ExpectMulticolumnValuesToBeEqual(column_list=["id", "n"], ignore_row_if="any_value_is_missing"), 2),
    Case(
        gxe.ExpectQueryResultsToMatchComparison(
            base_query="SELECT id FROM {batch}",
            comparison_data_source_name="db",
            comparison_query="SELECT id FROM other.good",
        ),
        3,
    ),
    Case(gxe.ExpectSelectColumnValuesToBeUniqueWithinRecord(column_list=["n", "m"]), 1),
    Case(gxe.ExpectTableColumnCountToBeBetween(min_value=1, max_value=7)),
    Case(gxe.ExpectTableColumnCountToEqual(value=7)),
    Case(gxe.ExpectTableColumnsToMatchOrderedList(column_list=COLUMNS.split(", "))),
    Case(gxe.ExpectTableColumnsToMatchSet(column_set=COLUMNS.split(", "))),
    Case(gxe.ExpectTableRowCountToBeBetween(min_value=1, max_value=5)),
    Case(gxe.ExpectTableRowCountToEqual(value=5)),
    Case(gxe.ExpectTableRowCountToEqualOtherTable(other_table_name="other.good")),
    Case(gxe.UnexpectedRowsExpectation(unexpected_rows_query="SELECT * FROM {batch} WHERE word = 'xyz'"), 3),
]

PAGE = Path(__file__).parents[2] / "docs" / "gx-on-duckdb.md"
HEADING = "| Expectation type | On DuckDB | Counts failing rows |\n|---|---|---|\n"


def page_with_current_table():
    rows = [f"| `{case.name}` | works | {'no' if case.failed_rows is None else 'yes'} |\n" for case in CASES]
    return PAGE.read_text(encoding="utf-8").partition(HEADING)[0] + HEADING + "".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page_with_current_table(), encoding="utf-8")
