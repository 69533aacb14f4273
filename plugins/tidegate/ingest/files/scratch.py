"""Files in the scratch folder, under names that DuckDB takes literally."""

import glob
import re
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp

from tidegate.ingest.files.failures import Unreadable
from tidegate.warehouse.sql import literal


def new_file(scratch: Path, name: str) -> Path:
    """An unused path that still shows `name` in DuckDB's errors."""
    return Path(mkdtemp(dir=scratch)).absolute() / ("_" if name in ("", ".", "..") else _plain(name))


def path_literal(path: Path, scratch: Path) -> str:
    """SQL for this one file, although DuckDB reads a path as a pattern."""
    if re.search(r"[*?\[\\]", str(path)):
        link = new_file(scratch, path.name)
        link.symlink_to(path)
        path = link
    return literal(glob.escape(str(path)))


def write_chunks(chunks: Iterable[bytes], target: Path, limit: int) -> Path:
    room = shutil.disk_usage(target.parent).free
    with target.open("wb") as out:
        for chunk in chunks:
            check_size(out.tell() + len(chunk), limit, room)
            out.write(chunk)
    return target


def check_size(size: int, limit: int, room: int | None = None) -> None:
    if size > limit:
        raise Unreadable(f"it holds more than the limit of {limit / 2**30:g} GiB. Split it into several files")
    if room is not None and size > room:
        raise Unreadable(f"it needs more than the {room / 2**30:.1f} GiB that are free for scratch files. Make room")


def _plain(name: str) -> str:
    return re.sub(r"[^\w. -]", "_", name)[-60:]
