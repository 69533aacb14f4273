import pytest

from include.macro.synthetic import serve
from tests.pipeline import Pipeline
from tidegate.errors import TemporaryError

LFS = "statcan_lfs_full"


def test_half_a_download_is_an_outage_that_leaves_nothing_and_the_next_run_gets_it_all(tmp_path, monkeypatch):
    project = Pipeline.macro(tmp_path)
    # The macro contract's own checks are proved elsewhere, and take seconds.
    check = {"type": "ExpectColumnValuesToNotBeNull", "kwargs": {"column": "vector"}, "meta": {"plan_id": "B05"}}
    project.write(f"gx/specs/incoming/{LFS}.yml", {"asset": f"incoming_{LFS}", "critical": [check]})
    newest = f"SELECT max(ref_date) FROM raw_dlt.{LFS}"
    with serve("2020-04-27") as providers:
        for name, value in providers.settings.items():
            monkeypatch.setenv(name, value)
        assert project.deliver(LFS).outcome == "pass"
        stored, files = project.names(), set(tmp_path.rglob("*"))

        providers.move_to("2020-05-27", "dropped-connection")
        with pytest.raises(TemporaryError, match=r"dropped the connection.*published data is unchanged"):
            project.deliver(LFS)
        assert (project.value(newest), project.names(), set(tmp_path.rglob("*"))) == ("2020-03", stored, files)

        providers.move_to("2020-05-27")
        assert project.deliver(LFS).outcome == "pass"
    assert project.value(newest) == "2020-04"
    assert project.quarantined() == []
