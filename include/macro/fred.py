"""FRED: its API where a key is set, and else the CSV download, which needs no account."""

import csv
from collections.abc import Iterator
from pathlib import Path

import msgspec
from dlt.sources.helpers import requests

from include.macro.observations import Observation, Span
from include.macro.provider import Provider
from include.macro.settings import secret, setting

BASE_URL = "https://api.stlouisfed.org/fred"
CSV_URL = "https://fred.stlouisfed.org/graph/fredgraph.csv"
#: Oil, the federal funds rate, USD/CAD, US CPI, US unemployment rate.
SERIES = ["DCOILWTICO", "DFF", "DEXCAUS", "CPIAUCSL", "UNRATE"]
REQUESTS_PER_SECOND = 2.0
MISSING = {".", "", None}


class Point(msgspec.Struct):
    date: str
    value: str | None


class Page(msgspec.Struct):
    count: int
    observations: list[Point]


def observations(root: Path, span: Span) -> Iterator[Observation]:
    key = secret(root, "fred.api_key")
    pace = setting(root, "fred.requests_per_second", REQUESTS_PER_SECOND)
    fred = Provider("FRED", requests_per_second=pace, key=key, also_retry=_rejects_key)
    for name in sorted(set(map(str, setting(root, "fred.series", SERIES)))):
        if key:
            points = _from_api(fred, setting(root, "fred.base_url", BASE_URL), key, name, span)
        else:
            points = _from_csv(fred, setting(root, "fred.csv_url", CSV_URL), name, span)
        for point in points:
            yield Observation(name, point.date, None if point.value in MISSING else point.value)


def _rejects_key(reply: requests.Response) -> bool:
    """FRED now and then rejects a good key: mortada/fredapi#45."""
    return reply.status_code == 400 and "api_key" in reply.text


def _from_api(fred: Provider, base_url: str, key: str, name: str, span: Span) -> list[Point]:
    query = {"series_id": name, "api_key": key, "file_type": "json"}
    if span:
        query |= {"observation_start": span[0], "observation_end": span[1]}
    points: list[Point] = []
    count = None
    while count is None or len(points) < count:
        url = f"{base_url.rstrip('/')}/series/observations"
        page = fred.json(Page, "GET", url, params={**query, "offset": len(points)})
        if count not in (None, page.count) or (page.count and not page.observations):
            raise fred.outage(f"stopped after {len(points):,} of {page.count:,} observations of {name}")
        count = page.count
        points += page.observations
    return points


def _from_csv(fred: Provider, url: str, name: str, span: Span) -> list[Point]:
    query = {"id": name} | ({"cosd": span[0], "coed": span[1]} if span else {})
    lines = fred.request("GET", url, params=query).content.decode("utf-8-sig", "replace").splitlines()
    if not lines or lines[0].upper() not in (f"OBSERVATION_DATE,{name.upper()}", f"DATE,{name.upper()}"):
        raise fred.outage(f"answered with something other than the CSV of {name}, such as a maintenance page")
    rows = [row for row in csv.reader(lines[1:]) if row]
    if any(len(row) != 2 for row in rows):
        raise fred.outage(f"sent a broken row in the CSV of {name}")
    return [Point(*row) for row in rows]
