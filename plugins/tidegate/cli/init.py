"""`tidegate init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to make the project.")],
    empty: Annotated[bool, typer.Option("--empty", help="Leave out the macro sources, specs and models.")] = False,
) -> None:
    """Make a project: the Canadian macro warehouse, or an empty one."""
    from tidegate.scaffold import make_project

    make_project(folder, empty=empty)
    steps = ["tidegate add FILE --name NAME --accept"] * empty + ["tidegate run"]
    print(f"Made a project. Next:\n  cd {shlex.quote(str(folder))}", *steps, sep="\n  ")
