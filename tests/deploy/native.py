"""Carries out the Dockerfile and docker-compose.yaml with no container engine.

A folder stands for /opt/tidegate, and free loopback ports for the containers' addresses. The system's Python and
Postgres stand for the two base images. Nothing keeps a service from a volume that it does not mount.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path
from string import Template

import psutil
import yaml

from tests.live import PATIENCE, Airflow, free_port
from tidegate.airflow.component import stop
from tidegate.airflow.home import Home
from tidegate.project import Project, Settings

REPOSITORY = Path(__file__).resolve().parents[2]
IS_ROOT = os.geteuid() == 0


def compose_services():
    text = (REPOSITORY / "docker-compose.yaml").read_text()
    return yaml.safe_load(re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", text))["services"]


def instructions():
    text = re.sub(r"(?m)^#.*\n", "", (REPOSITORY / "Dockerfile").read_text()).replace("\\\n", "")
    return [line.split(maxsplit=1) for line in text.splitlines() if line]


def is_in_context(path):
    """As .dockerignore has it: the last line that matches a path, or a folder above it, decides."""
    included = True
    for line in (REPOSITORY / ".dockerignore").read_text().splitlines():
        if line and not line.startswith("#"):
            pattern = re.escape(line.removeprefix("!")).replace(r"\*\*/", "(.+/)?").replace(r"\*", "[^/]*")
            if re.fullmatch(f"{pattern}(/.+)?", path):
                included = line.startswith("!")
    return included


class Image:
    def __init__(self, root):
        self.root, self.workdir, self.uid = root, None, None
        self.env = {"PATH": f"{root}/base:/usr/bin:/bin", "LANG": "C.UTF-8", "HOME": f"{root}/work", "USER": "tidegate"}

    def here(self, text):
        return text.replace("/opt/tidegate", str(self.root))

    def build(self):
        # Root's own Python may lie where no other user can read it.
        python = "/usr/bin/python3" if IS_ROOT else sys.executable
        (self.root / "base").mkdir(exist_ok=True)
        (self.root / "base/python").write_text(f'#!/bin/sh\nexec {python} "$@"\n')
        (self.root / "base/python").chmod(0o755)
        for word, rest in instructions():
            rest = self.here(rest)
            match word:
                case "ENV" | "ARG":
                    self.env |= dict(pair.split("=", 1) for pair in shlex.split(Template(rest).substitute(self.env)))
                case "WORKDIR":
                    self.workdir = Path(rest)
                    self.workdir.mkdir(exist_ok=True)
                case "COPY":
                    self._copy(rest.split()[:-1])
                case "RUN" if not rest.startswith("useradd"):
                    self.install(rest if IS_ROOT else re.sub(r" -o \d+ -g \d+", "", rest))
                case "USER":
                    self.uid = int(rest.partition(":")[0])
                case _:
                    assert word in ("FROM", "RUN", "CMD"), f"{word} is not carried out"

    def install(self, command):
        """With this machine's settings for reaching a package index."""
        subprocess.run(command, shell=True, check=True, cwd=self.workdir, env=os.environ | self.env | _own_home())

    def _copy(self, sources):
        if sources == ["."]:
            listing = ["git", "ls-files", "--cached", "--others", "--exclude=.venv*", "--exclude=.engines"]
            sources = subprocess.check_output(listing, cwd=REPOSITORY, text=True).splitlines()
        for name in sources:
            if (REPOSITORY / name).is_file() and is_in_context(name):
                (self.workdir / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(REPOSITORY / name, self.workdir / name)

    def empty_volumes(self):
        for name in ("work", "warehouse", "secrets", "project/gx/uncommitted"):
            for path in (self.root / name).iterdir():
                shutil.rmtree(path) if path.is_dir() else path.unlink()


def _own_home():
    return {"HOME": str(Path.home())}


def as_user(uid):
    return {"user": uid, "group": uid, "extra_groups": []} if IS_ROOT else {}


class Stack:
    """`env` stands for the file .env."""

    def __init__(self, image, postgres, logs, env):
        self.image, self.postgres, self.logs, self.env = image, postgres, logs, env
        self.services, self.port, self.processes = compose_services(), free_port(), {}

    def here(self, text):
        places = {"postgres:5432": f"127.0.0.1:{self.postgres.port}", "5432": self.postgres.port, "8080": self.port}
        places |= {"api-server:8080": f"127.0.0.1:{self.port}", "0.0.0.0": "127.0.0.1"}
        return self.image.here(re.sub("|".join(map(re.escape, places)), lambda found: str(places[found[0]]), text))

    def _options(self, name):
        env = {key: self.here(value) for key, value in self.services[name].get("environment", {}).items()}
        return {"cwd": self.image.workdir, "env": self.image.env | self.env | env, **as_user(self.image.uid)}

    def run(self, name, *command, check=True):
        """`docker compose exec`, or `run`."""
        done = subprocess.run([*map(self.here, command)], capture_output=True, text=True, **self._options(name))
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def is_healthy(self, name):
        return self.run(name, *self.services[name]["healthcheck"]["test"][1:], check=False).returncode == 0

    @contextmanager
    def started(self, name, command, **options):
        with (self.logs / f"{name}.log").open("a") as log:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
        self.processes[name] = process
        try:
            yield
        finally:
            if process.poll() is None:
                stop([psutil.Process(process.pid)])
            self.processes.pop(name).wait()

    def wait_for(self, look, what):
        deadline = time.monotonic() + PATIENCE
        while not look():
            for name, process in self.processes.items():
                assert process.poll() is None, (self.logs / f"{name}.log").read_text()[-3000:]
            assert time.monotonic() < deadline, f"waited too long for {what}"
            time.sleep(2)

    @contextmanager
    def up(self, profile=None):
        """Yields a client, once every service is healthy."""
        chosen = {name: it for name, it in self.services.items() if profile in it.get("profiles", [profile])}
        needs = {name: service.get("depends_on", {}).keys() & chosen.keys() for name, service in chosen.items()}
        with ExitStack() as running:
            for name in TopologicalSorter(needs).static_order():
                if name == "postgres":
                    self._set_up_postgres()
                elif "healthcheck" in chosen[name]:
                    command = [*map(self.here, chosen[name]["command"])]
                    running.enter_context(self.started(name, command, **self._options(name)))
                else:
                    (self.logs / f"{name}.log").write_text(self.run(name, *chosen[name]["command"]).stdout)
            self.wait_for(lambda: all(map(self.is_healthy, self.processes)), "the health checks")
            yield Airflow(_HomeOnVolume(Project(self.image.root, Settings()), self.port))

    def _set_up_postgres(self):
        """As its image does, it reads the password on the first start only."""
        path = Path(self.here(self.services["postgres"]["environment"]["POSTGRES_PASSWORD_FILE"]))
        if not (first := self.logs / "postgres.started").exists():
            self.postgres.connect().cursor().execute("ALTER ROLE postgres PASSWORD %s", [path.read_text()])
            self.postgres.password = path.read_text()
            first.touch()
        assert self.is_healthy("postgres")

    def rows(self, sql):
        """From the Postgres warehouse."""
        cursor = self.postgres.connect("tidegate").cursor()
        cursor.execute(sql)
        return cursor.fetchall()

    def listening(self):
        parents = [psutil.Process(process.pid) for process in self.processes.values()]
        ours = {process.pid for parent in parents for process in (parent, *parent.children(recursive=True))}
        return {tuple(it.laddr) for it in psutil.net_connections() if it.pid in ours and it.status == "LISTEN"}


class _HomeOnVolume(Home):
    @property
    def path(self):
        return self.project.root / "work/airflow"
