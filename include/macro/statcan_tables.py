"""Fetches one of Statistics Canada's whole tables, and tells a late zip from a bad one."""

import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import duckdb
from dlt.sources.helpers import requests

from include.macro.periods import first_day, is_one_period_before
from include.macro.statcan import Release, StatCan
from tidegate.errors import TidegateError
from tidegate.ingest.files import scan_file
from tidegate.ingest.files.archives import DAMAGE, extract
from tidegate.ingest.source import Delivery, Request, Scan

CHUNK_BYTES = 1 << 20
END_BYTES = 1 << 16
#: A server that compresses a reply gives it another ETag.
AS_STORED = {"Accept-Encoding": "identity"}


def fetch_table(root: Path, product_id: str, request: Request) -> Delivery:
    statcan = StatCan(root)
    release, url = statcan.release(product_id), statcan.zip_url(product_id)
    etag = _etag(statcan.request("HEAD", url, headers=AS_STORED))
    facts: dict[str, Any] = {
        "product_id": product_id,
        "release_time": release.time,
        "etag": etag,
        "announced_rows": release.rows,
        "announced_series": release.series,
        "announced_end": str(release.end),
        "frequency": release.frequency,
    }
    if _fingerprint(facts) in request.known:
        return Delivery(_fingerprint(facts), facts=facts)

    archive = request.scratch / f"{product_id}.zip"
    facts["etag"] = _download(statcan, url, archive) or etag
    path = request.scratch / f"{product_id}.csv"
    facts |= _unzip(statcan, archive, path)
    last_period = _last_period(statcan, path)
    scan = scan_file(path, request.scratch)
    if _is_late(release, scan, last_period, facts, request.published_facts):
        raise statcan.outage(
            f"announced table {product_id} up to {release.end} ({release.rows:,} rows), but its zip is still the "
            f"earlier one, ending at {last_period}. A zip can trail its release by hours"
        )
    return Delivery(_fingerprint(facts), scan, facts)


def _etag(reply: requests.Response) -> str:
    return reply.headers.get("ETag") or reply.headers.get("Last-Modified", "")


def _fingerprint(facts: Mapping[str, Any]) -> str:
    return f"{facts['product_id']} {facts['release_time']} {facts['etag']}"


def _download(statcan: StatCan, url: str, archive: Path) -> str:
    """Returns the ETag of what came, since the file may have changed after it was asked about."""
    with statcan.request("GET", url, headers=AS_STORED, stream=True) as reply, archive.open("wb") as file:
        try:
            file.writelines(reply.iter_content(CHUNK_BYTES))
        except requests.RequestException:
            raise statcan.outage(f"dropped the connection partway through {archive.name}") from None
        return _etag(reply)


def _unzip(statcan: StatCan, archive: Path, path: Path) -> dict[str, int]:
    """Returns the facts that identify the file's content, whatever zip it came in."""
    try:
        with zipfile.ZipFile(archive) as opened:
            if path.name not in opened.namelist():
                raise statcan.changed(f"{archive.name} holds no {path.name}")
            member = opened.getinfo(path.name)
            if member.file_size > shutil.disk_usage(path.parent).free:
                raise statcan.fault(
                    f"sent {path.name}, whose {member.file_size:,} bytes do not fit in {path.parent}",
                    "Free some disk space, and run again.",
                )
            extract(opened, member, path)
    except DAMAGE as error:
        raise statcan.outage(f"sent a damaged {archive.name} ({error})") from None
    archive.unlink()
    return {"file_crc": member.CRC, "file_bytes": member.file_size}


def _last_period(statcan: StatCan, path: Path) -> str:
    """The first field of the last row. Rows run in date order, so only the file's two ends are read."""
    with path.open("rb") as file:
        header = file.readline(END_BYTES)
        file.seek(max(0, path.stat().st_size - END_BYTES))
        tail = file.read()
    row = tail.rstrip().rpartition(b"\n")[2]
    # Every field is quoted, so a whole row has as many quotes as the header, or more.
    if not tail.endswith(b"\n") and (row.count(b'"') % 2 or row.count(b'"') < header.count(b'"')):
        raise statcan.fault(f"sent {path.name} cut off in the middle of a row", "Run again once it is replaced.")
    return row.partition(b",")[0].strip(b'"').decode(errors="replace")


def _is_late(
    release: Release, scan: Scan, last_period: str, facts: Mapping[str, Any], published: Mapping[str, Any] | None
) -> bool:
    """Whether the file is simply the release before. Any other short file goes on to the gate."""
    if published is None:
        if not is_one_period_before(last_period, release.end, release.frequency):
            return False
        rows, newest = _measure(scan)
        # A split year may be announced by its second half, so there the rows must fall short too.
        return newest == last_period and (rows < release.rows or "/" not in newest)
    if any(facts[name] != published.get(name) for name in ("file_crc", "file_bytes")):
        return False
    rows, newest = _measure(scan)
    end_has_moved = facts["announced_end"] != published.get("announced_end")
    return rows < release.rows or (end_has_moved and (first_day(newest) or release.end) < release.end)


def _measure(scan: Scan) -> tuple[int, str]:
    """The file's rows and newest period. This parses all of it, so it is kept for a file that looks late."""
    period = "ref_date" if "ref_date" in scan.columns else "''"
    try:
        with duckdb.connect() as connection:
            [(rows, newest)] = connection.execute(f"SELECT count(*), max({period}) FROM ({scan.sql})").fetchall()
    except duckdb.Error as error:
        raise TidegateError(f"Statistics Canada's file cannot be read, so nothing was loaded: {error}") from None
    return rows, newest or ""
