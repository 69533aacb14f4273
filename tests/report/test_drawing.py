from hypothesis import given
from hypothesis import strategies as st

from tests.report.pages import Page
from tidegate.report import paths
from tidegate.report.charts import chart
from tidegate.report.html import tag

TEXT = st.text(st.sampled_from("<>&\"'/=$ ab;!-\\.A\n") | st.characters(categories=["L", "P", "S"]))


@given(TEXT, TEXT)
def test_any_text_comes_back_as_typed(text, attribute):
    page = Page(tag("p", text, title=attribute))
    assert (page.elements, page.text) == ([("p", {"title": attribute})], text)


@given(TEXT, TEXT)
def test_any_name_gets_a_path_of_its_own_inside_the_site(one, other):
    assert paths.is_site_path(paths.table_page(one))
    assert paths.audit_of(paths.validation_page("20260101t000000000000", one)) == "20260101t000000000000"
    assert (paths.table_page(one) == paths.table_page(other)) == (one == other)


@given(st.lists(st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_every_value_is_drawn_inside_the_chart_and_in_order(values):
    values = [*values, 1]
    page = Page(chart("label", [str(index) for index in range(len(values))], {"candidate": values}, {}))
    heights = [float(found["cy"].rstrip("%")) for name, found in page.elements if name == "circle"]
    known = [value for value in values if value is not None]
    assert all(0 <= height <= 100 for height in heights)
    assert [height for _, height in sorted(zip(known, heights, strict=True))] == sorted(heights, reverse=True)
