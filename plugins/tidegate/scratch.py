"""Scratch folders that do not outlive a killed process for long."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from tidegate.full_disk import explaining_full_disk


@contextmanager
def scratch_folder(work_dir: Path) -> Iterator[Path]:
    """An empty folder, for as long as the block lasts."""
    with explaining_full_disk(work_dir), _owned_folder(work_dir) as folder:
        yield folder


@contextmanager
def _owned_folder(work_dir: Path) -> Iterator[Path]:
    """Its owner holds a lock inside it, so one with a free lock was abandoned."""
    parent = work_dir / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with FileLock(work_dir / "scratch.lock"):
        for other in filter(Path.is_dir, parent.iterdir()):
            with suppress(Timeout), FileLock(other / "owner.lock", timeout=0):
                shutil.rmtree(other, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(dir=parent))
        owner = FileLock(folder / "owner.lock")
        owner.acquire()
    try:
        (folder / "files").mkdir()
        yield folder / "files"
    finally:
        shutil.rmtree(folder / "files", ignore_errors=True)
        with FileLock(work_dir / "scratch.lock"):
            owner.release()
            shutil.rmtree(folder, ignore_errors=True)
