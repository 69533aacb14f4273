"""CSV. A file whose head is regular is read where it lies; any other is first written out tidily."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from msgspec.structs import replace

from tidegate.ingest.files.failures import LONG_LINE, OPEN_QUOTE, Unreadable
from tidegate.ingest.files.names import column_names
from tidegate.ingest.files.options import MAX_LINE_BYTES, FileOptions
from tidegate.ingest.files.scratch import new_file, path_literal
from tidegate.ingest.files.spellings import select_list
from tidegate.ingest.files.table import (
    HEAD_CHARACTERS,
    Row,
    Table,
    body,
    find_table,
    is_total,
    refuse_total,
    take_head,
    write_csv,
)
from tidegate.ingest.files.text import lines
from tidegate.ingest.source import Scan
from tidegate.warehouse.sql import literal, quote

SEPARATORS = ",;\t|"
TAIL_BYTES = 2**16

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Layout:
    separator: str
    #: Lines above this one are not parsed.
    first_line: int
    #: The header has spaces around its separators, so the rows' are not data either.
    padded: bool


def scan_csv(path: Path, scratch: Path, options: FileOptions) -> Scan:
    opening = _opening(path, options)
    layout = _layout(opening, options)
    options = replace(options, separator=layout.separator)
    head = take_head(_until_fault(_rows(lines(path, options.encoding), layout)))
    table = find_table(head, options)
    if not _is_regular(path, opening, table, layout, options):
        return scan_rows(_rows(lines(path, options.encoding), layout), table, new_file(scratch, path.name), options)
    reader = f"{path_literal(path, scratch)}, delim = {literal(layout.separator)}"
    sample = take_head(body(_rows(lines(path, options.encoding), layout), table, options))
    return _scan(reader, sample, table, options)


def scan_rows(rows: Iterable[Row], table: Table, target: Path, options: FileOptions) -> Scan:
    """A scan of a tidy copy of the table."""
    data = body(rows, table, options)
    if options.footer_rows != 0 and not options.footer_text:
        data = refuse_total(data, options.footer_rows or 0)
    sample = take_head(data)
    reader = f"{path_literal(target, target.parent)}, delim = ','"
    scan = _scan(reader, sample, table, options)
    write_csv(scan.columns, chain(sample, data), target)
    return scan


def _scan(reader: str, sample: list[Row], table: Table, options: FileOptions) -> Scan:
    names = column_names(table.headers, options)
    types = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names)
    is_data = f"coalesce({', '.join(map(quote, names))}) IS NOT NULL"
    if table.header_line and len(names) > 1:
        repeats = (f"{quote(name)} = {literal(text)}" for name, text in zip(names, table.headers, strict=True) if text)
        is_data += f" AND ({' AND '.join(repeats)}) IS NOT TRUE"
    return Scan(
        f"SELECT {select_list(names, sample, options)} FROM read_csv({reader}, columns = {{{types}}}, "
        "header = true, auto_detect = false, quote = '\"', escape = '\"', strict_mode = true, compression = 'none', "
        f"hive_partitioning = false) WHERE {is_data}",
        names,
    )


def _opening(path: Path, options: FileOptions) -> list[str]:
    opening, size = [], 0
    for line in lines(path, options.encoding):
        opening.append(line)
        if (size := size + len(line)) >= HEAD_CHARACTERS:
            break
    return opening


def _layout(opening: list[str], options: FileOptions) -> Layout:
    hint = re.fullmatch(r"sep=(.)\s*", opening[0])  # Excel's way to name the separator
    first_line = options.header_row or (2 if hint else 1)
    sample = list(islice(filter(str.strip, opening[first_line - 1 :]), 200))
    separator = options.separator or (hint[1] if hint else max(SEPARATORS, key=lambda each: _fit(sample, each)))
    if separator in '"\r\n':
        raise Unreadable("a quote or a line break cannot be the `separator`")
    split = [line for line in sample[:20] if separator in line and line.strip(f"{separator} \r\n")]
    padded = separator != " " and bool(split) and all(_is_padded(line, separator) for line in split)
    return Layout(separator, first_line, padded)


def _is_padded(line: str, separator: str) -> bool:
    cells = re.sub(r'"[^"]*"', '"', line).split(separator)[1:]
    return any(cell.startswith(" ") for cell in cells) and all(cell[:1] in ' "\r\n' for cell in cells)


def _fit(sample: list[str], separator: str) -> tuple[bool, int, int]:
    """How well a separator splits the lines: into a header of names, then into rows of that same width."""
    try:
        rows = [Row(0, cells) for cells in csv.reader(sample, delimiter=separator) if len(cells) > 1]
    except csv.Error:
        rows = []
    if not rows:
        return False, 0, 0
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    header = next(row for row in rows if len(row.cells) == width)
    return count * 2 >= len(sample) and not header.holds_values, count, width


def _rows(text: Iterable[str], layout: Layout) -> Iterator[Row]:
    skipped = layout.first_line - 1
    reader = csv.reader(
        islice(text, skipped, None), delimiter=layout.separator, strict=True, skipinitialspace=layout.padded
    )
    line = layout.first_line
    try:
        for cells in reader:
            yield Row(line, [cell.strip() for cell in cells] if layout.padded else cells)
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise Unreadable(f"line {line} {LONG_LINE if 'limit' in str(error) else OPEN_QUOTE}") from None


def _until_fault(rows: Iterator[Row]) -> Iterator[Row]:
    """The rows above a broken one, so that the fault reported later is the file's first."""
    yield from islice(rows, 2)
    with suppress(Unreadable):
        yield from rows


def _is_regular(path: Path, opening: list[str], table: Table, layout: Layout, options: FileOptions) -> bool:
    """Whether DuckDB can read the file as it is, so far as its two ends show."""
    if codecs.lookup(options.encoding).name not in ("utf-8", "utf-8-sig"):
        return False
    if table.header_line != 1 or options.footer_rows or layout.padded:
        return False
    with path.open("rb") as stream:
        stream.seek(max(0, path.stat().st_size - TAIL_BYTES))
        tail = [line.decode(errors="replace") for line in stream.read().splitlines(keepends=True)[1:]]
    ends = opening + tail
    if is_total(next(filter(str.strip, reversed(ends))).split(layout.separator)):
        return False
    endings = {line[len(line.rstrip("\r\n")) :] for line in ends} - {""}
    fillers = (line for line in ends if line.strip("\r\n") and not line.strip(f' \t\r\n"{layout.separator}'))
    return len(endings) <= 1 and not any(fillers)
