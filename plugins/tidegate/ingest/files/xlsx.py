"""Guards an .xlsx, since calamine allocates a sheet's whole range, and reads a formula with no result as empty."""

import re
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from tidegate.ingest.files.failures import Unreadable

MAX_SHEET_CELLS = 200_000_000
RANGE = re.compile(rb'<(?:\w+:)?dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
UNCALCULATED = re.compile(rb'<c r="([A-Z]+\d+)"(?![^<>]* t="str")[^<>]*><f[^<>]*>[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def sheet_parts(path: Path) -> dict[str, str]:
    """Each sheet's file inside the workbook. Empty for a workbook of another format."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            return {}
    with ZipFile(path) as book:
        if "xl/workbook.xml" not in book.namelist():
            return {}
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): "xl/" + link.get("Target", "").removeprefix("/xl/") for link in links}
        return {
            sheet.attrib["name"]: targets[value]
            for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            for attribute, value in sheet.attrib.items()
            if attribute.endswith("}id") and value in targets
        }


def check_range(path: Path, name: str, part: str) -> None:
    with ZipFile(path) as book, book.open(part) as sheet:
        corner = RANGE.search(sheet.read(4096))
    if corner and _column_number(corner[1]) * int(corner[2]) > MAX_SHEET_CELLS:
        raise Unreadable(
            f"sheet {name} reaches cell {(corner[1] + corner[2]).decode()}, past the limit of {MAX_SHEET_CELLS:,} "
            "cells. Delete the stray rows and columns, or save it as CSV"
        )


def check_formulas(path: Path, part: str) -> None:
    with ZipFile(path) as book:
        xml = book.read(part)
    if b"</f>" in xml and (cell := UNCALCULATED.search(xml)):
        raise Unreadable(f"the formula in {cell[1].decode()} has no saved result. Open the workbook and save it again")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
