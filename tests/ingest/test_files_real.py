"""Providers' own files: each loads with the rows that Python's csv module finds, or is refused with its cause."""

import csv
import gzip

import duckdb
import pytest

from tidegate.errors import TidegateError
from tidegate.ingest.files import FileOptions, scan_file

REFUSED = {
    "18100004_MetaData_2020.csv": "second table start on line 4",
    "18100004_MetaData_2023.csv": "second table start on line 4",
    "18100245_MetaData_french.csv": "second table start on line 4",
    "18100002_as_displayed_wide.csv": "notes or a second table start on line 64",
    "18100004_excel_resaved.csv": "ref_date .* the year is cut to two digits",
    "bond_yields_all_2021.csv": "several tables.*header_row: 28",
    "bond_yields_all_2024_excel_resaved.csv": "several tables.*header_row: 28",
}
PATTERNS = ("statcan/other/*.csv*", "statcan/cpi/*.csv*", "fred/*.csv", "boc/bond*.csv", "100knocks/customer.csv.gz")


def loaded(path, scratch, **options):
    return duckdb.connect().execute(scan_file(path, scratch, FileOptions(**options)).sql).fetchall()


def written(path, header_row=1):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.reader(stream, delimiter=";" if "french" in path.name else ","))[header_row:]
    return [tuple(cell or None for cell in row) for row in rows if any(row)]


@pytest.mark.parametrize("pattern", PATTERNS)
def test_loads_or_names_the_cause(shared, tmp_path, pattern):
    paths = sorted((shared / "data").glob(pattern))
    assert paths
    for path in paths:
        if path.name in REFUSED:
            with pytest.raises(TidegateError, match=REFUSED[path.name]):
                loaded(path, tmp_path)
        else:
            assert loaded(path, tmp_path) == written(path), path.name


def test_the_advice_loads_the_refused_data(shared, tmp_path):
    for path in (shared / "data/boc").glob("bond*.csv"):
        assert loaded(path, tmp_path, header_row=28) == written(path, 28)
    resaved = shared / "data/statcan/cpi/18100004_excel_resaved.csv"
    assert loaded(resaved, tmp_path, date_format="%b-%y") == [("2023-07", *row[1:]) for row in written(resaved)]
    wide = shared / "data/statcan/other/18100002_as_displayed_wide.csv"
    assert loaded(wide, tmp_path, footer_rows=7) == written(wide, 7)[:-7]
