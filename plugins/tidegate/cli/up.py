"""`tidegate up`."""

import shlex
import signal
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from tidegate.airflow.home import Home

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def up(port: Annotated[int, typer.Option(min=1, max=65535, help="The UI's port, on 127.0.0.1.")] = 8080) -> None:
    """Start Airflow's scheduler and UI for this project. Ctrl-C stops them."""
    from tidegate.airflow.home import Home
    from tidegate.airflow.up import serving
    from tidegate.project import Project

    home = Home(Project.load(), port)
    for number in STOP_SIGNALS:
        # Under nohup, a hang-up is meant to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), serving(home) as server:
        print("Starting Airflow...", flush=True)
        server.start()
        print(_welcome(home), flush=True)
        server.watch()
    print("Airflow has stopped.")


def _interrupt(*_: object) -> None:
    # A second Ctrl-C must not cut the stop short, and leave processes behind.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _welcome(home: "Home") -> str:
    from tidegate.airflow.home import USER

    # Output that goes to a file may be read by others.
    password = f"password {home.password}, kept in" if sys.stdout.isatty() else "with the password in"
    daily = f"{home.project.settings.name}_daily"
    first = f"Switch on {daily} to start its schedule" if home.project.settings.schedule else f"Trigger {daily} to run"
    return (
        f"Airflow is up at {home.url}\n"
        f"  Log in as {USER}, {password} {home.login_file}\n"
        f"  {first}: {home.url}/dags/{daily}\n"
        f"  For the airflow command: export AIRFLOW_HOME={shlex.quote(str(home.path))}\n"
        "Ctrl-C stops it."
    )
