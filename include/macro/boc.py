"""The Bank of Canada's Valet API."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import msgspec

from include.macro.observations import Observation, Span
from include.macro.provider import Provider
from include.macro.settings import setting

BASE_URL = "https://www.bankofcanada.ca/valet"
#: USD/CAD, the policy rate, the 2-year and 10-year benchmark yields.
SERIES = ["FXUSDCAD", "V39079", "BD.CDN.2YR.DQ.YLD", "BD.CDN.10YR.DQ.YLD"]


class Cell(msgspec.Struct):
    v: str | int | float | None = None


class Reply(msgspec.Struct):
    #: The date under "d", and a cell under the id of each series that has one that day.
    observations: list[dict[str, str | Cell | None]]


def observations(root: Path, span: Span) -> Iterator[Observation]:
    boc = Provider("The Bank of Canada", requests_per_second=2)
    names = ",".join(quote(name, safe="") for name in sorted(set(map(str, setting(root, "boc.series", SERIES)))))
    url = f"{setting(root, 'boc.base_url', BASE_URL).rstrip('/')}/observations/{names}/json"
    query = {"start_date": span[0], "end_date": span[1]} if span else {}
    for row in boc.json(Reply, "GET", url, params=query).observations:
        if not isinstance(day := row.get("d"), str):
            raise boc.changed("an observation has no date")
        for name, cell in row.items():
            if isinstance(cell, Cell):
                yield Observation(name, day, None if cell.v in (None, "") else str(cell.v))
