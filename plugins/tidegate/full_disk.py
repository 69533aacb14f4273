"""One message for a full disk, whichever library met it."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tidegate.errors import TemporaryError

# DuckDB, dlt and dbt pass the system's error on as text only.
_CAUSES = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class FullDisk(TemporaryError):
    """Someone may make room before Airflow's next try."""


@contextmanager
def explaining_full_disk(folder: Path) -> Iterator[None]:
    try:
        yield
    except FullDisk:
        raise
    except Exception as error:
        if not _is_full_disk(error):
            raise
        raise FullDisk(
            f"The disk is full, so the work in {folder} stopped. The live data is whole: a publish is all or nothing. "
            "Free some space, then run again."
        ) from None


def _is_full_disk(error: BaseException | None) -> bool:
    return error is not None and (any(cause in str(error) for cause in _CAUSES) or _is_full_disk(error.__context__))
