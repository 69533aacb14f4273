"""Runs Airflow's scheduler and UI for one project, on loopback."""

import json
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from importlib.metadata import version
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

from tidegate.airflow.component import stop
from tidegate.airflow.home import HOST, Home
from tidegate.errors import TidegateError

#: The log servers would listen on every interface, and the logs are on this disk anyway.
COMPONENTS = {
    "api-server": (),
    "scheduler": ("--skip-serve-logs",),
    "dag-processor": (),
    "triggerer": ("--skip-serve-logs",),
}
START_SECONDS = 600


class Server:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    def start(self) -> None:
        migrated = self.home.path / f"migrated-{version('apache-airflow')}"
        if not (migrated.exists() and (self.home.path / "airflow.db").exists()):
            if self._spawn("db", "migrate").wait():
                raise self._failure("db", "could not be set up")
            del self.processes["db"]
            migrated.touch()
        for name, options in COMPONENTS.items():
            self._spawn(name, *options)
        deadline = time.monotonic() + START_SECONDS
        while waiting := self._not_ready():
            self._check()
            if time.monotonic() > deadline:
                raise self._failure(waiting[0], f"was not ready after {START_SECONDS} s")
            time.sleep(0.5)

    def watch(self) -> None:
        """Returns only by raising: half an Airflow would look alive and run nothing."""
        while True:
            self._check()
            time.sleep(1)

    def stop(self) -> None:
        # The API server goes last, so that the tasks can tell it that they were stopped.
        for is_last in (False, True):
            running = [child for name, child in self.processes.items() if (name == "api-server") == is_last]
            stop([psutil.Process(child.pid) for child in running if child.poll() is None])
        for child in self.processes.values():
            child.communicate()

    def _spawn(self, name: str, *options: str) -> "subprocess.Popen[bytes]":
        log = self._log(name)
        if log.exists():
            log.replace(log.with_suffix(".previous.log"))
        with log.open("ab") as output:
            self.processes[name] = subprocess.Popen(
                # -P keeps the project's own folders from standing in for libraries.
                [sys.executable, "-P", "-m", "tidegate.airflow.component", name, *options],
                cwd=self.home.project.root,
                env=self.home.environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                # Ctrl-C reaches only this process, which stops them in order.
                start_new_session=True,
            )
        return self.processes[name]

    def _not_ready(self) -> list[str]:
        try:
            with closing(HTTPConnection(HOST, self.home.port, timeout=10)) as connection:
                connection.request("GET", "/api/v2/monitor/health")
                health = json.load(connection.getresponse())
        except (OSError, HTTPException, ValueError):
            return ["api-server"]
        parts = (name for name in COMPONENTS if name != "api-server")
        return [name for name in parts if health.get(name.replace("-", "_"), {}).get("status") != "healthy"]

    def _check(self) -> None:
        for name, child in self.processes.items():
            if child.poll() is not None:
                raise self._failure(name, f"ended with code {child.returncode}")

    def _log(self, name: str) -> Path:
        return self.home.path / f"{name}.log"

    def _failure(self, name: str, what: str) -> TidegateError:
        return TidegateError(
            f"Airflow's {name} {what}, so Airflow was stopped. The live data is whole. "
            f"See {self._log(name)}, then run `tidegate up` again."
        )


@contextmanager
def serving(home: Home) -> Iterator[Server]:
    """Claim the home folder and the port. On the way out, stop whatever the server started."""
    home.create()
    address = home.path / "address"
    try:
        lock = FileLock(home.path / "up.lock", timeout=0).acquire()
    except Timeout:
        where = f" at {address.read_text()}" if address.exists() else ""
        raise TidegateError(f"Airflow is already up for this project{where}. Use it, or stop it first.") from None
    with lock:
        _require_free(home.port)
        home.configure()
        address.write_text(f"{home.url} (process {psutil.Process().pid})")
        server = Server(home)
        try:
            yield server
        finally:
            server.stop()
            address.unlink(missing_ok=True)


def _require_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        raise TidegateError(
            f"Port {port} is taken, or not yours to use. Nothing was started. Choose another: `tidegate up --port N`."
        ) from None
