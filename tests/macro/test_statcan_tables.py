import io
import json
import zipfile
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from include.macro.periods import first_day, is_one_period_before
from tidegate.errors import TemporaryError, TidegateError

LFS = "statcan_lfs_full"
DOWNLOAD = "GET /files/14100287-eng.zip"
HEADER = '"REF_DATE","VECTOR","VALUE"\n'


def after(published):
    return {"known": frozenset([published.fingerprint]), "published_facts": published.facts}


def zipped(text, name="14100287.csv"):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, text)
    return packed.getvalue()


def announce(server, **changes):
    cube = {"releaseTime": "2020-05-08T08:30", "nbSeriesCube": 1, "nbDatapointsCube": 9, "frequencyCode": 6}
    cube |= {"cubeEndDate": "2020-04-01", **changes}
    server.answer_next("getCubeMetadata", [{"status": "SUCCESS", "object": cube}])


def test_a_table_comes_as_text_with_its_announcement(fetch, synthetic, delivered):
    delivery = fetch(synthetic, LFS)
    rows = delivered(delivery)
    assert {
        "announced_rows": len(rows),
        "announced_end": "2020-04-01",
        "frequency": 6,
    }.items() <= delivery.facts.items()
    assert rows.column_names[:4] == ["ref_date", "geo", "dguid", "labour_force_characteristics"]
    assert rows["status"].null_count == len(rows)
    assert json.loads(json.dumps(delivery.facts)) == delivery.facts


def test_a_zip_is_downloaded_only_when_its_release_or_etag_changes(fetch, synthetic):
    first = fetch(synthetic, LFS)
    assert fetch(synthetic, LFS, **after(first)).data is None
    assert synthetic.requests.count(DOWNLOAD) == 1

    announce(synthetic, releaseTime="2020-05-09T10:00", nbDatapointsCube=first.facts["announced_rows"])
    assert fetch(synthetic, LFS, **after(first)).data  # The same file, but it does not fall short.
    synthetic.edit("v2062815", "2020-01", 9.9)
    assert fetch(synthetic, LFS, **after(first)).data
    assert synthetic.requests.count(DOWNLOAD) == 3


def test_the_published_file_under_a_new_announcement_is_late_until_the_new_one_arrives(fetch, synthetic):
    april = fetch(synthetic, LFS)
    synthetic.move_to("2020-06-08", "late-zip")
    with pytest.raises(TemporaryError, match="still the earlier one, ending at 2020-04"):
        fetch(synthetic, LFS, **after(april))
    synthetic.move_to("2020-06-08")
    assert fetch(synthetic, LFS, **after(april)).facts["announced_end"] == "2020-05-01"


def test_a_zip_that_came_before_its_announcement_is_not_late_afterwards(fetch, synthetic):
    announce(synthetic, releaseTime="2020-04-08T08:30", cubeEndDate="2020-03-01")
    assert fetch(synthetic, LFS, **after(fetch(synthetic, LFS))).data


def test_any_other_short_file_goes_on_to_the_gate(fetch, synthetic, delivered):
    april = fetch(synthetic, LFS)
    synthetic.move_to("2020-07-08", "late-zip")
    may = fetch(synthetic, LFS, **after(april))
    synthetic.move_to("2020-07-08", "truncated")
    for short in (may, fetch(synthetic, LFS)):
        assert len(delivered(short)) < short.facts["announced_rows"]


@pytest.mark.parametrize(
    ("frequency", "end", "late", "shorter"),
    [
        (12, "2020-01-01", "2019", "2018"),
        (12, "2020-01-01", "2019/2020", "2018/2019"),
        (9, "2020-01-01", "2019-10", "2019-07"),
        (6, "2020-01-01", "2019-12", "2019-11"),
        (2, "2020-01-15", "2020-01-08", "2020-01-01"),
        (1, "2020-01-13", "2020-01-10", "2020-01-09"),
    ],
)
def test_a_first_load_is_late_by_its_own_frequency(fetch, synthetic, frequency, end, late, shorter):
    def ending(period):
        announce(synthetic, frequencyCode=frequency, cubeEndDate=end)
        synthetic.answer_next("HEAD", b"", ETag=period)
        synthetic.answer_next(DOWNLOAD, zipped(f'{HEADER}"{period}","v1","1"\n'))
        return fetch(synthetic, LFS)

    with pytest.raises(TemporaryError, match="earlier one"):
        ending(late)
    assert ending(shorter).data


def test_a_file_ordered_by_series_is_not_taken_for_late(fetch, synthetic):
    synthetic.answer_next(DOWNLOAD, zipped(f'{HEADER}"2020-04","v1","1"\n"2020-03","v2","1"\n'))
    assert fetch(synthetic, LFS).data


def test_a_header_alone_reaches_the_gate(fetch, synthetic, delivered):
    synthetic.answer_next(DOWNLOAD, zipped(HEADER))
    assert len(delivered(fetch(synthetic, LFS))) == 0


@pytest.mark.parametrize("cut", [1, 5, 9, 10, 14, 15, 18])
def test_a_file_cut_anywhere_in_its_last_row_is_refused(fetch, synthetic, cut):
    synthetic.answer_next(DOWNLOAD, zipped(f'{HEADER}"2020-04","v1","1"\n' + '"2020-04","v2","12"'[:cut]))
    with pytest.raises(TidegateError, match="cut off"):
        fetch(synthetic, LFS)


@pytest.mark.parametrize(
    ("call", "body", "status", "error", "said"),
    [
        (DOWNLOAD, b"<html>Maintenance</html>", 200, TemporaryError, "damaged"),
        (DOWNLOAD, zipped(HEADER).replace(b"VECTOR", b"VECTAR"), 200, TemporaryError, "CRC"),
        (DOWNLOAD, zipped(HEADER, "other.csv"), 200, TidegateError, "holds no 14100287.csv"),
        (DOWNLOAD, zipped(""), 200, TidegateError, "14100287.csv"),
        ("HEAD", b"", 404, TidegateError, "404"),
        ("Metadata", b"<html>", 200, TemporaryError, "other than JSON"),
        ("Metadata", [{"status": "FAILED", "object": "CUBE_NOT_AVAILABLE"}], 200, TidegateError, "CUBE_NOT_AVAILABLE"),
        ("Metadata", [{"status": "SUCCESS", "object": {"responseStatusCode": 6}}], 200, TemporaryError, "being publ"),
        ("Metadata", [{"status": "SUCCESS", "object": {}}], 200, TidegateError, "unknown shape"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_says_whether_it_may_heal(fetch, synthetic, call, body, status, error, said):
    synthetic.answer_next(call, body, status)
    with pytest.raises(TidegateError, match=said) as raised:
        fetch(synthetic, LFS)
    assert raised.type is error


def test_a_dropped_connection_may_heal(fetch, synthetic):
    synthetic.move_to("2020-05-27", "dropped-connection")
    with pytest.raises(TemporaryError, match="dropped the connection"):
        fetch(synthetic, LFS)


@pytest.mark.parametrize(
    ("product", "rows"), [("27100022", 1_511), ("10100001", 182), ("33100036", 90_086), ("23100216", 104_958)]
)
def test_real_zips_of_any_frequency_load_whole(fetch, synthetic, delivered, shared, product, rows):
    data = shared / "data/statcan"
    synthetic.answer_next("Metadata", data / "wds/getCubeMetadata_27100022.json")
    synthetic.answer_next(".zip", data / f"zips/{product}-eng.zip", times=2)
    delivery = fetch(synthetic, "more", {"SOURCES__STATCAN_TABLES__TABLES": json.dumps({product: "more"})})
    assert len(delivered(delivery)) == rows


def test_a_real_zip_that_trails_its_release_is_late(fetch, providers):
    with providers.serve(providers.world("2020-04-27")) as server:
        march = fetch(server, LFS)
        server.world = providers.world("2020-05-27", "stale-zip")
        for asked in (after(march), {}):
            with pytest.raises(TemporaryError, match="earlier one"):
                fetch(server, LFS, **asked)


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.integers(-40, 40))
def test_only_the_week_before_is_one_weekly_period_early(day, gap):
    assert first_day(str(day)) == day
    assert is_one_period_before(str(day), day + timedelta(gap), 2) == (gap == 7)


@pytest.mark.parametrize("text", ["Jul-23", "2020-13", "0000", "", "REF_DATE"])
def test_other_text_is_no_period(text):
    assert first_day(text) is None
