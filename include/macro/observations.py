"""Turns any provider's observations into a delivery."""

import calendar
import hashlib
import json
from collections.abc import Iterable
from datetime import date
from typing import NamedTuple

import dlt
import pyarrow as pa

from tidegate.errors import TidegateError
from tidegate.ingest.source import Delivery, Request

#: The first and last day to fetch, or None for all history.
Span = tuple[str, str] | None


class Observation(NamedTuple):
    series_id: str
    obs_date: str
    value: str | None


def month_span(month: str | None) -> Span:
    if month is None:
        return None
    try:
        first = date.fromisoformat(f"{month}-01")
    except ValueError:
        raise TidegateError(f"{month!r} is no month. Nothing was fetched. Write it as YYYY-MM.") from None
    return str(first), str(first.replace(day=calendar.monthrange(first.year, first.month)[1]))


def deliver(table: str, observations: Iterable[Observation], request: Request) -> Delivery:
    rows = sorted(
        (row for row in observations if _belongs(row, request.month)),
        key=lambda row: (row.series_id, row.obs_date, row.value or ""),
    )
    fingerprint = hashlib.sha256(json.dumps([request.month, rows]).encode()).hexdigest()
    if fingerprint in request.known or (request.month and not rows):
        return Delivery(fingerprint, month=request.month)
    names = Observation._fields
    arrow = pa.table({name: pa.array([row[i] for row in rows], pa.string()) for i, name in enumerate(names)})
    resource = dlt.resource([arrow], name=table, columns={name: {"data_type": "text"} for name in names})
    return Delivery(fingerprint, resource, month=request.month)


def _belongs(row: Observation, month: str | None) -> bool:
    """Providers add the period that overlaps a range. A date that cannot be read stays, for the gate to judge."""
    if month is None or row.obs_date.startswith(month):
        return True
    try:
        date.fromisoformat(row.obs_date)
    except ValueError:
        return True
    return False
