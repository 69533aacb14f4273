"""The orders example under the CeleryExecutor, on two workers that share only Postgres and a bucket."""

import os
import posixpath
import re
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.buckets import BUCKET, gcs_emulator
from tests.deploy.native import IS_ROOT, as_user
from tests.pipeline import Pipeline
from tidegate.report import bucket, paths

pytestmark = pytest.mark.soak
SITE = f"gs://{BUCKET}/orders"
QUEUES = ("even", "odd")
#: Each task goes to another worker than the one before it, so nothing can be handed over on a disk.
ROUTING = """
def depth(task):
    return max((depth(before) + 1 for before in task.upstream_list), default=0)

for task in daily.tasks:
    task.queue, task.retries = ("even", "odd")[depth(task) % 2], 0
"""


class Machine:
    """A copy of the project, with its own home, logs, scratch and report. Under root, no other can read it."""

    def __init__(self, folder, uid):
        self.folder, self.uid = folder, uid
        self.project = Pipeline.example(folder / "project", "orders")
        self.project.set(report={"bucket": SITE})
        with (folder / "project/dags/orders_dags.py").open("a") as dags:
            dags.write(ROUTING)
        (folder / "tmp").mkdir()
        folder.chmod(0o700)
        for path in (folder, *folder.rglob("*")) if IS_ROOT else ():
            os.chown(path, uid, uid)

    def ran(self, run):
        logs = self.folder / f"airflow/logs/dag_id=orders_daily/run_id={run['dag_run_id']}"
        return {path.name.removeprefix("task_id=") for path in logs.glob("*")}

    def worker(self, stack, queue, shared):
        """`shared` holds the settings that every machine of a cluster has."""
        (self.folder / "airflow").mkdir(exist_ok=True)
        shutil.copy(stack.image.root / "work/airflow/airflow.cfg", self.folder / "airflow")
        for path in (self.folder / "airflow", self.folder / "airflow/airflow.cfg") if IS_ROOT else ():
            os.chown(path, self.uid, self.uid)
        own = {"HOME": "", "TMPDIR": "tmp", "TIDEGATE_WORK_DIR": "work", "AIRFLOW_HOME": "airflow"}
        own["AIRFLOW__CORE__DAGS_FOLDER"] = "project/dags"
        env = stack.image.env | shared | {name: str(self.folder / path) for name, path in own.items()}
        command = ["python", stack.image.workdir / "include/deploy/preloaded.py", "celery", "worker"]
        command += ["--skip-serve-logs", "--without-mingle", "--without-gossip", "--concurrency=1"]
        command += [f"--queues={queue}", f"--celery-hostname={self.folder.name}"]
        return stack.started(self.folder.name, command, cwd=self.folder, env=env, **as_user(self.uid))


@contextmanager
def three_machines(first_uid):
    with tempfile.TemporaryDirectory(prefix="tidegate-celery-") as name:
        Path(name).chmod(0o755)
        yield [Machine(Path(name, role), uid) for uid, role in enumerate(("scheduler", "one", "two"), first_uid)]


def whole_site():
    """Every page that links lead to from the front page. One that the bucket lacks raises."""
    pages, waiting = {}, {paths.FRONT}
    while waiting:
        path = waiting.pop()
        pages[path] = bucket.read(SITE, path).decode()
        links = re.findall(r'(?:href|src)="([^"#:]+)[#"]', pages[path])
        waiting |= {posixpath.normpath(posixpath.join(posixpath.dirname(path), to)) for to in links} - pages.keys()
    return pages


def test_a_good_day_and_a_bad_one(stack):
    stack.image.install("uv pip install --quiet --constraint constraints.txt apache-airflow-providers-celery")
    with gcs_emulator(), three_machines(stack.image.uid) as (scheduler, *workers):
        stack.run("passwords", *stack.services["passwords"]["command"])
        airflow_database, warehouse = (
            f"{role}:{(stack.image.root / 'secrets' / role).read_text()}@127.0.0.1:{stack.postgres.port}/{role}"
            for role in ("airflow", "tidegate")
        )
        shared = {name: os.environ[name] for name in ("STORAGE_EMULATOR_HOST", "NO_GCE_CHECK", "FSSPEC_GCS_TOKEN")}
        shared |= {
            "AIRFLOW__CORE__EXECUTOR": "CeleryExecutor",
            "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{stack.port}/execution/",
            "AIRFLOW__CELERY__BROKER_URL": f"sqla+postgresql+psycopg2://{airflow_database}",
            "AIRFLOW__CELERY__SYNC_PARALLELISM": "1",
            "TIDEGATE_WAREHOUSE": f"postgresql://{warehouse}",
        }
        stack.env |= shared | {"AIRFLOW__CORE__DAGS_FOLDER": str(scheduler.project.root / "dags")}
        del stack.services["triggerer"]

        def day(queues):
            with ExitStack() as running:
                for machine, queue in zip(workers, queues, strict=True):
                    running.enter_context(machine.worker(stack, queue, shared))
                airflow.trigger("orders_daily")
                stack.wait_for(lambda: airflow.runs("orders_daily")[-1]["end_date"], "the run")
                assert stack.listening() == {("127.0.0.1", stack.port)}
            run = airflow.runs("orders_daily")[-1]
            one, two = (machine.ran(run) for machine in workers)
            print(f"{run['state']}: {len(one)} tasks on one worker, {len(two)} on the other")
            assert one and two and not one & two
            assert one | two >= {task for task, state in airflow.states(run).items() if state == "success"}
            return run

        with stack.up("postgres") as airflow:
            stack.wait_for(lambda: "orders_daily" in airflow.dags(), "the DAGs")
            good = day(QUEUES)
            assert good["state"] == "success", good["note"]
            assert {"marts.dbt_run" in it.ran(good) and "marts.dbt_test" in it.ran(good) for it in workers} == {False}
            assert stack.rows("SELECT count(*), sum(revenue) FROM marts.revenue") == [(3, 127.5)]
            first_site = whole_site()

            for machine in workers:
                machine.project.edit("data/orders.csv", "1002,", ",")
                machine.project.edit("data/products.csv", "40.00", "50.00")
            # The other worker, whose folder is empty, writes the report.
            bad = day(reversed(QUEUES))
            assert bad["state"] == "failed" and bad["note"].startswith("critical: orders"), bad["note"]
            assert ["report" in it.ran(good) for it in workers] == ["report" not in it.ran(bad) for it in workers]
            assert stack.rows("SELECT count(order_id) FROM raw_dlt.orders") == [(3,)]
            assert stack.rows("SELECT count(*), sum(revenue) FROM marts.revenue") == [(3, 137.5)]

            site = whole_site()
            (writer,) = (it.project.root / "gx/uncommitted/data_docs" for it in workers if "report" in it.ran(bad))
            written = {str(path.relative_to(writer)): path for path in writer.rglob("[!.]*") if path.is_file()}
            assert all(bucket.read(SITE, name) == path.read_bytes() for name, path in written.items())
            assert {path for path in first_site if path.startswith("results/")} < site.keys() <= written.keys()
            assert "O1" in site[paths.FRONT] and any(path.startswith("rows/") for path in site)
            assert airflow.session.get(f"{airflow.url}/tidegate/orders/index.html").text == site[paths.FRONT]
            print(f"{len(written)} files in the bucket")
