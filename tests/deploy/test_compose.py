from datetime import date

import duckdb
import pytest
import requests

from include.macro.synthetic import serve
from tests.deploy.native import IS_ROOT

pytestmark = pytest.mark.soak


def test_up_runs_the_project_and_the_profile_switches_its_warehouse(stack):
    import psycopg2  # An extra, which the other targets collect this file without.

    root = stack.image.root
    with serve(date.today()) as providers:
        stack.env |= providers.settings
        with stack.up() as airflow:
            stack.wait_for(lambda: "macro_daily" in airflow.dags(), "the DAGs")
            assert all(name.startswith("macro_") for name in airflow.dags())
            assert airflow.dags()["macro_daily"]["is_paused"] and not providers.requests
            assert requests.get(f"{airflow.url}/api/v2/dags").status_code == 401

            airflow.unpause("macro_daily")
            stack.wait_for(lambda: airflow.runs("macro_daily"), "the scheduled run")
            first = airflow.finished(airflow.runs("macro_daily")[0])

            assert first["state"] == "success", first["note"]
            assert stack.listening() == {("127.0.0.1", stack.port)}
            assert "boc_observations" in stack.run("scheduler", "tidegate", "status").stdout
            if IS_ROOT:
                assert stack.run("scheduler", "touch", "dags/new.py", check=False).returncode
            password = airflow.password
        assert not stack.is_healthy("scheduler")
        with duckdb.connect(root / "warehouse/macro.duckdb", read_only=True) as warehouse:
            assert warehouse.execute("SELECT count(*) FROM marts.macro_monthly").fetchone()[0] > 0
            (rates,) = warehouse.execute("SELECT count(*) FROM raw_dlt.boc_observations").fetchall()

        with stack.up("postgres") as airflow:
            assert airflow.password == password
            assert airflow.runs("macro_daily")[0]["state"] == "success"
            assert "task_runner.py" in airflow.log(first, "verdict")
            assert "macro_monthly" in airflow.session.get(f"{airflow.url}/tidegate/macro/tables/marts.html").text

            second = airflow.run("macro_daily")

            assert second["state"] == "success", second["note"]
            assert stack.rows("SELECT count(*) FROM raw_dlt.boc_observations") == [rates]
            assert stack.rows("SELECT count(*) > 0 FROM marts.macro_monthly") == [(True,)]

    passwords = {path.name: path.read_text() for path in (root / "secrets").iterdir()}
    with pytest.raises(psycopg2.OperationalError, match="permission denied"):
        psycopg2.connect(f"postgresql://tidegate:{passwords['tidegate']}@127.0.0.1:{stack.postgres.port}/airflow")
    logs = [*stack.logs.glob("*.log"), *(root / "work/airflow/logs").rglob("*.log")]
    assert not [log for log in logs if any(secret in log.read_text() for secret in (password, *passwords.values()))]

    variables = root / "project/gx/uncommitted/config_variables.yml"
    stack.run("setup", *stack.services["setup"]["command"])
    assert "postgresql://" in variables.read_text()
    stack.run("setup", "python", "include/deploy/prepare.py", "use-default")
    assert variables.read_text() == f"TIDEGATE_WAREHOUSE: {root}/warehouse/macro.duckdb\n"
