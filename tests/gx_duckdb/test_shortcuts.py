"""What a shortcut is sure of, Python's own parser must accept."""

import json
from datetime import datetime

import duckdb
from hypothesis import given
from hypothesis import strategies as st

from tidegate.gx_duckdb.shortcuts import Shortcuts

SCRATCH = duckdb.connect()
SHORTCUTS = Shortcuts(SCRATCH.cursor)
JSON_PIECES = [
    "[",
    "]",
    "{",
    "}",
    ",",
    ":",
    '"a"',
    '"',
    "1",
    "-",
    "+",
    "0",
    ".",
    "e",
    "nan",
    "Inf",
    "null",
    " ",
    "\t",
    "/**/",
]
FORMATS = ["%Y", "%Y-%m", "%Y%m%d", "%d/%m/%Y %H:%M:%S", "%m-%d", "%Y-%m-%dT%H:%M:%S.%f"]


def sure_of(condition, texts):
    found = SCRATCH.execute(f"SELECT x FROM unnest(?::TEXT[]) t(x) WHERE {condition}", [texts]).fetchall()
    return [text for (text,) in found]


@given(st.lists(st.lists(st.sampled_from(JSON_PIECES), max_size=5).map("".join), min_size=20))
def test_json(texts):
    sure = sure_of(SHORTCUTS.surely_json("x"), ["[1]", *texts, *(f"[{text}]" for text in texts)])
    assert [1] in [json.loads(text) for text in sure]


@given(st.sampled_from(FORMATS), st.datetimes(), st.sampled_from("0123456789 -"))
def test_time_formats(time_format, moment, wrong):
    written = moment.strftime(time_format)
    texts = ["infinity", "epoch", *(written[:i] + wrong + written[i + 1 :] for i in range(len(written)))]
    for text in sure_of(SHORTCUTS.surely_formatted("x", time_format), texts):
        assert datetime.strptime(text, time_format).strftime(time_format) == text
