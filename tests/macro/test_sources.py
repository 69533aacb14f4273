import subprocess
import sys
from pathlib import Path

import pytest

from tidegate.errors import TidegateError

TABLES = "SOURCES__STATCAN_TABLES__TABLES"


def test_six_tables_of_which_the_api_ones_deliver_months(macro_sources):
    assert {table: source.delivers_months for table, source in macro_sources().items()} == {
        "statcan_cpi_full": False,
        "statcan_gdp_full": False,
        "statcan_lfs_full": False,
        "statcan_observations": True,
        "boc_observations": True,
        "fred_observations": True,
    }


def test_listing_them_imports_nothing_heavy():
    script = (
        "import sys; from pathlib import Path; from include.macro.sources import sources;"
        "from tidegate.project import Project, Settings; assert sources(Project(Path(), Settings()));"
        "print({'dlt', 'requests', 'duckdb', 'pyarrow', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).strip() == b"set()"


@pytest.mark.parametrize("written", ['{"17100009": "people"}', "{'17-10-0009-01': 'people'}", "{17100009: people}"])
def test_the_environment_overrides_the_tables(macro_sources, monkeypatch, written):
    monkeypatch.setenv(TABLES, written)
    assert macro_sources()["people"].product_id == "17100009"
    assert "statcan_lfs_full" not in macro_sources()


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('{"171": "people"}', "no product id"),
        ('{"17100009": "Bad name"}', "lower case"),
        ('{"17100009": "boc_observations"}', "two sources"),
        ("{oops", TABLES),
    ],
)
def test_a_bad_table_setting_is_refused(macro_sources, monkeypatch, written, said):
    monkeypatch.setenv(TABLES, written)
    with pytest.raises(TidegateError, match=said):
        macro_sources()
