"""Runs one dbt command on the project's warehouse, leaving nothing in the project's folder."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import yaml

from tidegate.digest import digest
from tidegate.errors import TidegateError
from tidegate.project import DbtSettings, Project
from tidegate.scratch import scratch_folder
from tidegate.steps.run import Run

#: The tag that marks the nodes to run.
SELECTED = "tidegate_selected"
PARSE_CACHE = "partial_parse.msgpack"
FOLDER_SETTINGS = {
    "model-paths": "models",
    "macro-paths": "macros",
    "seed-paths": "seeds",
    "snapshot-paths": "snapshots",
    "test-paths": "tests",
}
Prepare = Callable[[Any], None]


class Dbt(Protocol):
    def __call__(self, command: str, options: dict[str, Any], prepare: Prepare | None = None) -> Any:
        """Run a command and return dbt's results. `prepare` gets the manifest between parsing and running."""


def settings_of(project: Project) -> DbtSettings:
    if project.settings.dbt is None:
        raise TidegateError("tidegate.yml names no dbt project. Add `dbt: {project: FOLDER}` to it.")
    return project.settings.dbt


def invoke(run: Run, dbt: Dbt, command: str, prepare: Prepare) -> list[Any]:
    settings, folder = settings_of(run.project), _folder(run.project)
    cache = run.project.work_dir / PARSE_CACHE
    with scratch_folder(run.project.work_dir) as scratch, run.warehouse.lend_to_dbt() as output:
        profile = {"target": "tidegate", "outputs": {"tidegate": output | {"schema": settings.schema}}}
        (scratch / "profiles.yml").write_text(yaml.safe_dump({"tidegate": profile}))
        if cache.exists():
            shutil.copy(cache, scratch / PARSE_CACHE)
        options = {
            "project_dir": str(folder),
            "profiles_dir": str(scratch),
            "profile": "tidegate",
            "target": "tidegate",
            "target_path": str(scratch),
            "log_path": str(scratch),
            "vars": dict(settings.vars),
            "select": [f"tag:{SELECTED}"],
        }
        try:
            if _lacks_packages(folder):
                dbt("deps", options)
            results = dbt(command, options, prepare)
        except TidegateError:
            raise
        except Exception as error:
            raise TidegateError(f"dbt {command} could not run: {error}\nThe live marts are unchanged.") from error
        if (scratch / PARSE_CACHE).exists():
            (scratch / PARSE_CACHE).replace(cache)
    return list(results.results) if results else []


def project_digest(project: Project) -> str:
    """Changes with any file that dbt reads, and with the settings that it is given."""
    folder = _folder(project)
    files = {}
    for path in _files(folder):
        with path.open("rb") as content:
            files[os.path.relpath(path, folder)] = hashlib.file_digest(content, "sha256").hexdigest()
    return digest(settings_of(project), files)


def _folder(project: Project) -> Path:
    folder = (project.root / settings_of(project).project).resolve()
    if not (folder / "dbt_project.yml").is_file():
        raise TidegateError(f"There is no dbt_project.yml in {folder}. Correct `dbt: project:` in tidegate.yml.")
    return folder


def _read(path: Path) -> dict[str, Any]:
    try:
        return (yaml.safe_load(path.read_bytes()) or {}) if path.is_file() else {}
    except yaml.YAMLError as error:
        raise TidegateError(f"{path} is not valid YAML: {error}\nThe live marts are unchanged.") from None


def _packages(folder: Path) -> list[dict[str, Any]]:
    listed = (_read(folder / name).get("packages") or [] for name in ("packages.yml", "dependencies.yml"))
    return [package for packages in listed for package in packages]


def _lacks_packages(folder: Path) -> bool:
    installed = folder / _read(folder / "dbt_project.yml").get("packages-install-path", "dbt_packages")
    return len(_packages(folder)) > len(list(installed.glob("*")))


def _files(folder: Path) -> Iterator[Path]:
    config = _read(folder / "dbt_project.yml")
    yield from (
        path for name in ("dbt_project.yml", "packages.yml", "dependencies.yml") if (path := folder / name).exists()
    )
    for setting, default in FOLDER_SETTINGS.items():
        for name in config.get(setting, [default]):
            yield from (path for path in (folder / name).rglob("*") if path.is_file())
    for package in _packages(folder):
        if "local" in package:
            yield from _files((folder / package["local"]).resolve())
