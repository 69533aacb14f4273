import msgspec
import pytest

from tidegate.audit.diff import Names, Revision, diff
from tidegate.specs import Series
from tidegate.warehouse.duckdb import DuckDBWarehouse

SERIES = Series(("shop",), "month", "sales")
PUBLISHED = """FROM (VALUES
    ('a', '2020-01', '100', 'x'), ('a', '2020-02', '4321', 'x'), ('a', '2020-03', '8', 'x'),
    ('secret', '2020-01', '5', 'x'), ('secret', '2019-12', '5', 'x')
) AS t(shop, month, sales, old)"""
CANDIDATE = """FROM (VALUES
    ('a', '2020-01', '101', 'x'), ('a', '2020-02', '43210', 'x'), ('a', '2020-03', '8.0', 'x'),
    ('c', '2020-04', '1', 'x')
) AS t(shop, month, sales, new)"""


@pytest.fixture
def compare():
    with DuckDBWarehouse().open() as warehouse:

        def run(candidate=CANDIDATE, series=SERIES, masked=()):
            warehouse.create_table("s.old", PUBLISHED)
            warehouse.create_table("s.new", candidate)
            return diff(warehouse, "s.new", "s.old", series, masked)

        yield run


def test_it_tells_what_came_what_went_and_what_changed_most(compare):
    assert list(compare().lines()) == [
        "Rows: 5 published, 4 in the candidate",
        "Columns added: new",
        "Columns lost: old",
        "Series added: c",
        "Series lost: secret",
        "Periods added: 2020-04",
        "Periods lost: 2019-12",
        "Values revised: 2",
        "  a 2020-02: 4,321 -> 43,210",
        "  a 2020-01: 100 -> 101",
    ]


def test_long_lists_are_counted_and_cut(compare):
    found = compare(f"{PUBLISHED} UNION ALL SELECT 'n' || (100 + n), '2020-01', '1', 'x' FROM range(25) AS r(n)")
    assert str(found.series_added).endswith("n109 and 15 more")
    assert (found.series_lost, found.values_revised) == (Names(), 0)


def test_text_in_place_of_a_number_is_a_revision_to_blank(compare):
    found = compare(f"SELECT * REPLACE (replace(sales, '100', 'n/a') AS sales) {PUBLISHED}")
    assert found.largest_revisions == (Revision("a", "2020-01", 100, None),)


@pytest.mark.parametrize("series", [None, Series(("shop",)), Series(("old",), "month", "sales")])
def test_without_a_usable_shape_it_has_only_columns_and_rows(compare, series):
    found = compare(series=series)
    assert (found.rows, found.columns_lost, found.series_lost, found.values_revised) == (4, ("old",), None, None)


@pytest.mark.parametrize("masked", [("SHOP", "sales"), ("old",)], ids=["by name", "a masked column went missing"])
def test_masked_values_stay_out(compare, masked):
    found = compare(masked=masked)
    written = msgspec.json.encode(found).decode()
    assert (found.series_lost.count, found.values_revised) == (1, 2)
    assert "secret" not in written
    assert "4321" not in written
