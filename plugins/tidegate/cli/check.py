"""`tidegate check`: judges one file, with no project."""

from pathlib import Path
from typing import Annotated

import typer

from tidegate.cli.output import JsonFlag, finish
from tidegate.errors import TidegateError

READING = "How to read the file"


def _reading(text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(help=text, rich_help_panel=READING, show_default=False)
    return option


def check(
    file: Annotated[Path, typer.Argument(help="CSV, Parquet, JSON Lines or Excel; it may be zipped.")],
    spec: Annotated[Path, typer.Option(help="A spec in YAML, or a GX suite in JSON.")],
    failing_rows: Annotated[Path | None, typer.Option(help="Write all failing rows to this .csv or .parquet.")] = None,
    as_json: JsonFlag = False,
    encoding: Annotated[str | None, _reading("Such as cp1252 or utf-16. The default is UTF-8.")] = None,
    separator: Annotated[str | None, _reading("The character between fields.")] = None,
    header_row: Annotated[int | None, _reading("The line on which the header starts; 0 if there is none.")] = None,
    footer_rows: Annotated[int | None, _reading("How many rows at the end are notes.")] = None,
    columns: Annotated[str | None, _reading("Names to use in place of the header's, as a,b,c.")] = None,
    decimal: Annotated[str | None, _reading("The decimal mark: a point or a comma.")] = None,
    date_format: Annotated[str | None, _reading("Such as %d/%m/%Y.")] = None,
    as_written: Annotated[str | None, _reading("Columns that only look like dates or numbers, as a,b.")] = None,
    sheet: Annotated[str | None, _reading("The sheet of a workbook.")] = None,
    member: Annotated[str | None, _reading("The file to read from a zip.")] = None,
) -> None:
    """Audit one file against a spec. It needs no project."""
    import msgspec

    from tidegate.audit.standalone import check_file
    from tidegate.ingest.files import FileOptions

    flags = {
        "encoding": encoding,
        "separator": "\t" if separator == r"\t" else separator,
        "header_row": header_row,
        "footer_rows": footer_rows,
        "columns": columns and columns.split(","),
        "decimal": decimal,
        "date_format": date_format,
        "as_written": as_written and as_written.split(","),
        "sheet": sheet,
        "member": member,
    }
    try:
        options = msgspec.convert({name: value for name, value in flags.items() if value is not None}, FileOptions)
    except msgspec.ValidationError as error:
        problem, _, name = str(error).partition(" - at `$.")
        raise TidegateError(f"--{name.rstrip('`').replace('_', '-')}: {problem}. Nothing was read.") from None
    finish(check_file(file, spec, options, failing_rows), as_json)
