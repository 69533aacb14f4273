"""Faster ways to the same answers, which only DuckDB has."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import duckdb
import numpy as np

from tidegate.gx_duckdb.sql import is_in, literal

#: Eight bytes a row, so 512 MB. Past it the database groups the keys itself, and spills to disk.
MOST_ROWS_HASHED = 64_000_000
#: Below this, grouping the keys is as quick.
FEWEST_ROWS_HASHED = 50_000
MOST_SUSPECTS = 2000
_CHUNK = 1_000_000


class Shortcuts:
    def __init__(self, connect: Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]]) -> None:
        self._connect = connect

    def may_repeat(self, keys: str, select: Callable[[str], str], rows: int) -> str | None:
        """A condition true of every row whose key repeats; None if distinct hashes prove that no key does."""
        if not FEWEST_ROWS_HASHED <= rows <= MOST_ROWS_HASHED:
            return "TRUE"
        hashed = f"hash({keys})"
        hashes, filled = np.empty(rows, np.uint64), 0
        with self._connect() as connection:
            reader: Any = connection.sql(select(hashed)).to_arrow_reader(_CHUNK)
            for chunk in reader:
                if filled + len(chunk) > rows:  # The query gave other rows when they were counted.
                    return "TRUE"
                hashes[filled : filled + len(chunk)] = chunk.column(0).to_numpy()
                filled += len(chunk)
        hashes = hashes[:filled]
        hashes.sort()
        repeats = hashes[1:] == hashes[:-1]
        count = np.count_nonzero(repeats)
        if count > MOST_SUSPECTS:
            return "TRUE"
        return (
            is_in(hashed, (f"{suspect}::UBIGINT" for suspect in set(hashes[1:][repeats].tolist()))) if count else None
        )

    def surely_json(self, text: str) -> str:
        # DuckDB alone allows trailing commas, and any spelling of NaN and infinity.
        return rf"json_valid({text}) AND NOT regexp_matches({text}, '(?i),\s*[\]}}]|(^|[:,\[])\s*-?(nan|inf)')"

    def surely_formatted(self, text: str, time_format: str) -> str | None:
        if not re.fullmatch(r"(%[YmdHMSf]|[^%])+", time_format):
            return None
        parsed = f"try_strptime({text}, {literal(time_format)})"
        return f"strftime({parsed}, {literal(time_format)}) = {text} AND year({parsed}) BETWEEN 1000 AND 9999"
