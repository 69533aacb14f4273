"""JSON Lines. Every record is looked at, so that a key that first appears late is still a column."""

from pathlib import Path

import msgspec

from tidegate.ingest.files.failures import Unreadable
from tidegate.ingest.files.names import check_width, column_names
from tidegate.ingest.files.options import FileOptions
from tidegate.ingest.files.scratch import new_file, path_literal
from tidegate.ingest.files.spellings import select_list
from tidegate.ingest.files.table import HEAD_ROWS, Row
from tidegate.ingest.files.text import lines
from tidegate.ingest.source import Scan
from tidegate.warehouse.sql import literal, quote

RECORD = msgspec.json.Decoder(dict[str, msgspec.Raw])


def scan_json_lines(path: Path, scratch: Path, options: FileOptions) -> Scan:
    keys: dict[str, None] = {}
    head: dict[int, dict[str, msgspec.Raw]] = {}
    copy = new_file(scratch, path.name)
    with copy.open("w", encoding="utf-8") as out:
        for number, line in enumerate(lines(path, options.encoding), 1):
            out.write(line.strip() + "\n")
            if not line.strip():
                continue
            record = _decode(line, number)
            if not record.keys() <= keys.keys():
                keys |= dict.fromkeys(record)
                check_width(len(keys))
            if len(head) < HEAD_ROWS:
                head[number] = record
    if not keys:
        raise Unreadable("it is empty: no record has a key")
    names = column_names(list(keys), options)
    sample = [Row(number, [_string(record.get(key)) for key in keys]) for number, record in head.items()]
    pointers = ", ".join(literal("/" + key.replace("~", "~0").replace("/", "~1")) for key in keys)
    cells = ", ".join(f"cells[{n}] AS {quote(name)}" for n, name in enumerate(names, 1))
    records = (
        f"SELECT json_extract_string(json, [{pointers}]) AS cells FROM read_ndjson_objects("
        f"{path_literal(copy, scratch)}, compression = 'uncompressed', hive_partitioning = false)"
    )
    return Scan(f"SELECT {select_list(names, sample, options)} FROM (SELECT {cells} FROM ({records}))", names)


def _decode(line: str, number: int) -> dict[str, msgspec.Raw]:
    try:
        return RECORD.decode(line)
    except (msgspec.DecodeError, RecursionError):
        raise Unreadable(
            f"line {number} is not a JSON object. JSON Lines has one on each line, with no array around them, "
            "no comments, no trailing commas, and null for NaN"
        ) from None


def _string(raw: msgspec.Raw | None) -> str:
    value = b"null" if raw is None else bytes(raw)
    return msgspec.json.decode(value) if value.startswith(b'"') else "" if value == b"null" else value.decode()
