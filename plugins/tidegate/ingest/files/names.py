"""Headers to column names."""

import logging
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from tidegate.errors import nearest
from tidegate.ingest.files.failures import Unreadable
from tidegate.ingest.files.options import MAX_COLUMNS, FileOptions

log = logging.getLogger(__name__)


def column_name(header: str) -> str:
    """snake_case, keeping the letters of every script."""
    text = unicodedata.normalize("NFKC", header)
    words = "".join(f" {this}" if last.islower() and this.isupper() else this for last, this in pairwise(" " + text))
    return "_".join("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in words.lower()).split())


def column_names(headers: Sequence[str], options: FileOptions) -> tuple[str, ...]:
    """One distinct name for each header, so that no column is lost to another."""
    check_width(len(headers))
    if options.columns and len(options.columns) != len(headers):
        raise Unreadable(f"it has {len(headers)} columns, and `columns` names {len(options.columns)}. Name each one")
    wanted = [column_name(header) or f"column_{n}" for n, header in enumerate(options.columns or headers, 1)]
    taken = set(wanted)
    copies: dict[str, int] = {}
    names = []
    for name in wanted:
        copies[name] = copies.get(name, 0) + 1
        if copies[name] == 1:
            names.append(name)
            continue
        while (numbered := f"{name}_{copies[name]}") in taken:
            copies[name] += 1
        log.warning("Several columns are called %s: column %d is loaded as %s.", name, len(names) + 1, numbered)
        taken.add(numbered)
        names.append(numbered)
    for unknown in set(map(column_name, options.as_written)) - taken:
        raise Unreadable(f"`as_written` names {unknown}, which is no column. {nearest(unknown, names).rstrip('.')}")
    return tuple(names)


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise Unreadable(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Reshape it into rows")
