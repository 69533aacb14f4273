"""From a failed gate to its failing rows, in a real browser and a real Airflow."""

import pytest
import requests

from tests.live import airflow_up, chromium, path_of
from tests.pipeline import rates_project, write_rates

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("report in airflow")]
MARKUP, FORMULA = "<img src=x onerror=alert(1)>", "=1+1"


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    pipeline = rates_project(tmp_path_factory.mktemp("report"))
    write_rates(pipeline, **{"north": 5, MARKUP: 64, FORMULA: 65})
    with airflow_up(pipeline.root) as airflow:
        airflow.unpause("tidegate_daily")
        yield pipeline, airflow, airflow.run("tidegate_daily")


def test_the_report_is_built_and_the_run_fails(failed):
    _, airflow, run = failed
    states = airflow.states(run)
    assert (run["state"], states["rates.gate"], states["report"]) == ("failed", "failed", "success")
    assert "tidegate" in [provider["package_name"] for provider in airflow.get("providers")["providers"]]


def test_every_route_refuses_without_a_login(failed):
    pipeline, airflow, run = failed
    site = pipeline.root / "gx/uncommitted/data_docs"
    files = [f"tidegate/{path.relative_to(site)}" for path in site.rglob("[!.]*") if path.is_file()]
    link = airflow.get(f"{path_of(run)}/taskInstances/rates.gate/links")["extra_links"]["Tidegate result"]
    assert link.removeprefix("/tidegate/") in files
    with requests.Session() as stranger:
        stranger.trust_env = False
        for path in ("", "tidegate/", "docs", "openapi.json", *files):
            assert stranger.get(f"{airflow.url}/tidegate/{path}", allow_redirects=False).status_code == 401, path
    assert {airflow.session.get(f"{airflow.url}/tidegate/{path}").status_code for path in files} == {200}


def test_click_from_the_failed_gate_to_its_rows_while_the_warehouse_is_busy(failed):
    pipeline, airflow, run = failed
    with chromium() as browser, pipeline.run().warehouse.open():
        page = browser.page
        browser.log_in(airflow)
        page.goto(f"{airflow.url}/{path_of(run).replace('/dagRuns/', '/runs/')}/tasks/rates.gate/details")
        page.get_by_role("link", name="Tidegate result").click()
        page.get_by_role("heading", name="rates failed its gate").wait_for()
        complaints = []
        page.on("console", lambda message: complaints.append(message.text))
        page.reload()
        assert sorted(page.locator("#check-0 td:first-child").all_inner_texts()) == [MARKUP, FORMULA]
        assert page.locator(".hero").evaluate("hero => getComputedStyle(hero).display") == "flex"
        with page.expect_download() as download:
            page.locator("#check-0").get_by_role("link", name="Download CSV").click()
        assert f"'{FORMULA},65" in download.value.path().read_text()
        page.get_by_role("link", name="Validation").click()
        page.get_by_text("unexpected values found").first.wait_for()
        assert not complaints

        page.goto(airflow.url)
        page.locator("a[href$='plugin/tidegate']").click()
        report = page.frame_locator("iframe")
        report.get_by_role("link", name="See the failing rows").click()
        report.get_by_role("cell", name=MARKUP).first.wait_for()
        assert not browser.blocked
