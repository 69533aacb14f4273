"""Serves each project's report behind Airflow's login. It reads files, and never the warehouse."""

import os
from pathlib import Path
from urllib.parse import quote

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import GetUserDep, requires_access_dag, requires_authenticated
from airflow.configuration import conf
from fastapi import Depends, FastAPI, Request
from fastapi.responses import RedirectResponse, Response
from starlette.exceptions import HTTPException

from tidegate.airflow.links import airflow_url, report_url
from tidegate.errors import TidegateError
from tidegate.project import SETTINGS_FILE, Project
from tidegate.report import bucket, paths
from tidegate.report.html import Html, tag
from tidegate.report.layout import POLICY, Frame
from tidegate.report.settings import report_folder, report_settings

HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
app = FastAPI(openapi_url=None, redirect_slashes=False, dependencies=[Depends(requires_authenticated())])


@app.get("/{address:path}")
def serve(address: str, request: Request, user: GetUserDep) -> Response:
    name, _, path = address.partition("/")
    projects = find_projects()
    if not address:
        return _choose(list(projects))
    if name not in projects or not paths.is_site_path(path or paths.FRONT):
        return _message(404, "There is no such page", tag("a", "Go to the report", href=report_url()))
    # Failing rows are as private as the logs of the tasks that found them.
    requires_access_dag("GET", DagAccessEntity.TASK_LOGS, f"{name}_daily")(request, user)
    if not path:
        return RedirectResponse(report_url(name, paths.FRONT))
    try:
        return Response(_read(projects[name], path), headers=HEADERS, media_type=bucket.content_type(path))
    except FileNotFoundError:
        return _not_written(name, path)


def find_projects() -> dict[str, Project]:
    """Those that TIDEGATE_PROJECT names; or else the one around the DAGs folder, and those just inside it."""
    if named := os.environ.get("TIDEGATE_PROJECT"):
        roots = [Path(folder) for folder in named.split(os.pathsep)]
    else:
        dags = Path(conf.get_mandatory_value("core", "dags_folder")).expanduser().resolve()
        around = [folder for folder in (dags, *dags.parents) if (folder / SETTINGS_FILE).is_file()]
        roots = [*around[:1], *sorted(found.parent for found in dags.glob(f"*/{SETTINGS_FILE}"))]
    # This server need not hold the secrets that the other settings ask for.
    projects = (Project.load(root, only=("name", "report")) for root in reversed(roots))
    return {project.settings.name: project for project in projects}


def _read(project: Project, path: str) -> bytes:
    if url := report_settings(project).bucket:
        return bucket.read(url, path)
    folder = report_folder(project).resolve()
    if not (file := (folder / path).resolve()).is_relative_to(folder) or not file.is_file():
        raise FileNotFoundError(path)
    return file.read_bytes()


def _choose(names: list[str]) -> Response:
    if len(names) == 1:
        return RedirectResponse(report_url(names[0], paths.FRONT))
    if names:
        return _message(
            200, "Projects", *(tag("a", name, href=report_url(name, paths.FRONT)) for name in sorted(names))
        )
    advice = f"There is no {SETTINGS_FILE} at the DAGs folder. Set TIDEGATE_PROJECT to the project's folder."
    return _message(200, "No project was found", advice)


def _not_written(name: str, path: str) -> Response:
    if path == paths.FRONT:
        shared = "If the workers do not share this server's disk, set report.bucket in tidegate.yml."
        return _message(404, "There is no report yet", "Each run writes it, and so does tidegate docs.", shared)
    return _message(
        404,
        "This page is not in the report",
        "Its run has not reached a report task yet, or it is old and has been pruned. The ledger keeps every result.",
        tag("a", "Go to the report", href=report_url(name, paths.FRONT)),
    )


@app.exception_handler(HTTPException)
def _refuse(request: Request, error: HTTPException) -> Response:
    login = airflow_url(f"api/v2/auth/login?next={quote(request.url.path, safe='')}")
    return _message(error.status_code, str(error.detail), tag("a", "Log in to Airflow", href=login, target="_top"))


@app.exception_handler(TidegateError)
def _explain(request: Request, error: TidegateError) -> Response:
    return _message(503, "The report cannot be read", str(error))


def _message(status: int, heading: str, *lines: str | Html) -> Response:
    page = Frame("Report").page(heading, tag("h1", heading), (tag("p.finding", line) for line in lines))
    return Response(page, status, HEADERS, "text/html")
