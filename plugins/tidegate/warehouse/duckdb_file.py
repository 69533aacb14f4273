"""Takes turns at a DuckDB file, and clears what a killed process left beside it.

Never open the file itself here: closing any descriptor of it would drop this process's lock.
"""

import logging
import os
import time
from contextlib import suppress
from pathlib import Path

import duckdb

from tidegate.errors import TemporaryError, TidegateError

log = logging.getLogger(__name__)
POLL_SECONDS = 0.05
#: The longest that a newcomer gives way to those who wait. They may have been killed.
GIVE_WAY_SECONDS = 2


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(f"{path.name}.{suffix}")


def connect_in_turn(path: Path, read_only: bool, timeout: float) -> duckdb.DuckDBPyConnection:
    """DuckDB's own lock on the file keeps others out: it covers other programs too, and a kill frees it."""
    if not path.exists():
        if read_only:
            raise TidegateError(f"There is no warehouse at {path} yet. Make it with `tidegate run`.")
        _create(path)
    started, waiting = time.monotonic(), beside(path, "waiting")
    # Or a busy run would take the file again the moment it let go, and starve everyone else.
    while waiting.exists() and time.monotonic() - started < GIVE_WAY_SECONDS:
        time.sleep(POLL_SECONDS)
    try:
        connection = _connect_when_free(path, read_only, started, timeout)
    finally:
        with suppress(OSError):
            waiting.unlink()
    if not read_only:
        _clear_leftovers(path)
    return connection


def _connect_when_free(path: Path, read_only: bool, started: float, timeout: float) -> duckdb.DuckDBPyConnection:
    told = False
    while True:
        try:
            return duckdb.connect(path, read_only=read_only)
        except duckdb.IOException as error:
            if "Could not set lock" not in str(error):
                raise TidegateError(f"Cannot open the warehouse: {error}") from error
            waited = time.monotonic() - started
            if waited > timeout:
                raise TemporaryError(
                    f"Waited {timeout:g} s for the warehouse. {error}\n"
                    "No data changed. Close that program, then run again."
                ) from None
            if waited > 2 and not told:
                log.warning("Waiting for the warehouse. %s", error)
                told = True
        # A reader may have no right to write in this folder.
        with suppress(OSError):
            beside(path, "waiting").touch()
        # Each try starts a database instance, so a long wait tries less often.
        time.sleep(min(max(POLL_SECONDS, waited / 10), GIVE_WAY_SECONDS / 4))


def _create(path: Path) -> None:
    """DuckDB refuses a file whose first blocks are not written yet, for good if its maker was killed."""
    from filelock import FileLock

    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(beside(path, "draft.lock")):
        if not path.exists():
            draft = beside(path, "draft")
            remove_database(draft)
            duckdb.connect(draft).close()
            move_database(draft, path)


def remove_database(path: Path) -> None:
    for file in (beside(path, "wal"), path):
        file.unlink(missing_ok=True)


def move_database(draft: Path, path: Path) -> None:
    # The log of an earlier file of that name would make this one unopenable.
    beside(path, "wal").unlink(missing_ok=True)
    draft.replace(path)


def _clear_leftovers(path: Path) -> None:
    """We hold the file, so what another process spilled to disk was abandoned. It can be gigabytes."""
    spill = beside(path, "tmp")
    with suppress(OSError):
        beside(path, "draft.lock").unlink(missing_ok=True)
        for file in spill.glob("duckdb_temp_*"):
            if not file.name.startswith(f"duckdb_temp_{os.getpid()}_"):
                file.unlink()
        spill.rmdir()
