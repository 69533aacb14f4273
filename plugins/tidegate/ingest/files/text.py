"""The lines of a text file."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path

from tidegate.ingest.files.failures import ENCODING_ADVICE, LONG_LINE, Unreadable
from tidegate.ingest.files.options import MAX_LINE_BYTES


def lines(path: Path, encoding: str) -> Iterator[str]:
    """Each line with its own ending, and without a byte-order mark."""
    try:
        with path.open(encoding=encoding, newline="") as stream:
            read = partial(stream.readline, MAX_LINE_BYTES)
            for number, line in enumerate(chain([read().removeprefix("\ufeff")], iter(read, "")), 1):
                if len(line) >= MAX_LINE_BYTES - 1:
                    raise Unreadable(f"line {number} {LONG_LINE}")
                if number == 1 and "\0" in line:
                    raise UnicodeError
                yield line
    except UnicodeError:
        raise Unreadable(f"it is not {encoding} text. {ENCODING_ADVICE}") from None
    except LookupError:
        raise Unreadable(f"`encoding: {encoding}` is unknown. {ENCODING_ADVICE}") from None
