"""`tidegate check`: judges one file, with no project."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tidegate.cli.file_flags import with_file_flags
from tidegate.cli.output import JsonFlag, finish

if TYPE_CHECKING:
    from tidegate.ingest.files import FileOptions


@with_file_flags
def check(
    file: Annotated[Path, typer.Argument(help="CSV, Parquet, JSON Lines or Excel; it may be zipped.")],
    spec: Annotated[Path, typer.Option(help="A spec in YAML, or a GX suite in JSON.")],
    failing_rows: Annotated[Path | None, typer.Option(help="Write all failing rows to this .csv or .parquet.")] = None,
    as_json: JsonFlag = False,
    *,
    options: "FileOptions",
) -> None:
    """Audit one file against a spec. It needs no project."""
    from tidegate.audit.standalone import check_file

    finish(check_file(file, spec, options, failing_rows), as_json)
