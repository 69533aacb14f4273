"""The steps that docker-compose.yaml runs before Airflow starts. Each is safe to repeat."""

import secrets
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import psycopg2
import typer
import yaml

from tidegate.airflow.home import Home
from tidegate.project import VARIABLES_FILE, Project
from tidegate.warehouse import OVERRIDE

SECRETS, WAREHOUSE = (Path(__file__).resolve().parents[3] / volume for volume in ("secrets", "warehouse"))
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@dataclass(frozen=True)
class ComposeHome(Home):
    """The home of `tidegate up`, with its login, keys and tuning, on another database."""

    database: str

    @property
    def fixed_settings(self) -> dict[str, str]:
        return super().fixed_settings | {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": self.database}


@app.command()
def passwords() -> None:
    """Make each Postgres role's password, once."""
    for role in ("postgres", "airflow", "tidegate"):
        if not (SECRETS / role).exists():
            # Postgres reads its own as another user. No container that runs DAGs has this volume.
            _write(SECRETS / role, secrets.token_hex(24), mode=0o644 if role == "postgres" else 0o600)


@app.command()
def airflow(server: str) -> None:
    """Make or upgrade Airflow's database and home."""
    home = ComposeHome(Project.load(), 8080, f"postgresql+psycopg2://{_database(server, 'airflow')}")
    home.create()
    home.configure()
    subprocess.run([sys.executable, "-m", "airflow", "db", "migrate"], check=True)
    if _variables().get(OVERRIDE, str(WAREHOUSE)).startswith(str(WAREHOUSE)):
        use_default()
    print(f"To read the login, run: docker compose exec api-server cat {home.login_file}")


@app.command()
def use_postgres(server: str) -> None:
    """Use a Postgres warehouse from now on."""
    _choose(f"postgresql://{_database(server, 'tidegate')}")


@app.command()
def use_default() -> None:
    """Use the warehouse of tidegate.yml. A file is kept on the volume."""
    setting = Project.load().settings.warehouse.removeprefix("duckdb:///")
    _choose(None if ":" in setting else str(WAREHOUSE / Path(setting).name))


def _database(server: str, name: str) -> str:
    """A database that only the role of its name can enter. Returns its URL, less the scheme."""
    password, superuser = (SECRETS / name).read_text(), (SECRETS / "postgres").read_text()
    with closing(psycopg2.connect(f"postgresql://postgres@{server}/postgres", password=superuser)) as connection:
        connection.autocommit = True
        cursor = connection.cursor()
        for found_in, statement in (
            ("pg_roles WHERE rolname", f"CREATE ROLE {name} LOGIN"),
            ("pg_database WHERE datname", f"CREATE DATABASE {name} OWNER {name}"),
        ):
            cursor.execute(f"SELECT FROM {found_in} = %s", [name])
            if not cursor.rowcount:
                cursor.execute(statement)
        cursor.execute(f"ALTER ROLE {name} PASSWORD %s", [password])
        cursor.execute(f"REVOKE ALL ON DATABASE {name} FROM PUBLIC")
    return f"{name}:{password}@{server}/{name}"


def _variables() -> dict[str, str]:
    path = Path(VARIABLES_FILE)
    return (yaml.safe_load(path.read_bytes()) if path.exists() else None) or {}


def _choose(warehouse: str | None) -> None:
    """A profile cannot change another service's environment. Every task and command reads this file."""
    variables = {name: value for name, value in _variables().items() if name != OVERRIDE}
    _write(Path(VARIABLES_FILE), yaml.safe_dump(variables | ({OVERRIDE: warehouse} if warehouse else {})), mode=0o600)


def _write(path: Path, text: str, mode: int) -> None:
    draft = path.with_name(f"{path.name}.part")
    draft.touch(mode)
    draft.write_text(text)
    draft.replace(path)


if __name__ == "__main__":
    app()
