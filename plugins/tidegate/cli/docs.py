"""`tidegate docs`."""

import sys
from typing import Annotated

import typer

from tidegate.cli.output import JsonFlag, print_json
from tidegate.cli.run import current_run
from tidegate.errors import NothingLoaded


def docs(
    show: Annotated[bool, typer.Option("--open/--no-open", help="Open it in a browser, from a terminal.")] = True,
    as_json: JsonFlag = False,
) -> None:
    """Build the report from the ledger, and open it."""
    import webbrowser

    from tidegate.report.paths import FRONT
    from tidegate.steps.report import upload_report, write_report

    run = current_run()
    if not run.warehouse.exists():
        raise NothingLoaded
    page = write_report(run, rebuild=True) / FRONT
    upload_report(run)
    if as_json:
        print_json({"report": str(page)})
        return
    print(f"The report is at {page}")
    if show and sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())
