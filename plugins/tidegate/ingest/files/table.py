"""Finds the table among the rows of a CSV file or a sheet: its header, its body, and what lies around them."""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from tidegate.ingest.files.failures import Unreadable, ragged
from tidegate.ingest.files.names import check_width
from tidegate.ingest.files.options import FileOptions

log = logging.getLogger(__name__)

HEAD_ROWS = 5000
HEAD_CHARACTERS = 2**20
NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d.,:/ T-]*")
TOTAL = re.compile(r"\W*((grand )?totals?|sum|summe|gesamt|合計|総計)\W*", re.IGNORECASE)
NOTE = re.compile(r"[#*]|[^:\d]+:(\s|$)")
YEAR = re.compile(r"\s*(19|20)\d\d\s*")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def blank(self) -> bool:
        return not any(map(str.strip, self.cells))

    @property
    def reach(self) -> int:
        """The position of the last cell that holds something."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    @property
    def filled(self) -> int:
        return sum(1 for cell in self.cells if cell.strip())

    @property
    def holds_values(self) -> bool:
        """Whether it has numbers or dates. Years do not count, since they often head columns."""
        return any(NUMBER_OR_DATE.fullmatch(cell) and not YEAR.fullmatch(cell) for cell in self.cells)


@dataclass(frozen=True)
class Table:
    #: 0 if there is no header.
    header_line: int
    headers: list[str]


def take_head(rows: Iterator[Row]) -> list[Row]:
    """The first rows, with one for each run of blank ones: all that is known of a large file before it is loaded."""
    head: list[Row] = []
    size = 0
    for row in rows:
        if not (head and row.blank and head[-1].blank):
            head.append(row)
            size += sum(map(len, row.cells)) + len(row.cells)
        if len(head) >= HEAD_ROWS or size >= HEAD_CHARACTERS:
            break
    return head


def find_table(head: Sequence[Row], options: FileOptions) -> Table:
    rows = [row for row in head if not row.blank]
    if not rows:
        raise Unreadable("it is empty: there is not even a header")
    check_width(max(row.reach for row in rows))
    if options.header_row == 0:
        return Table(0, [""] * max(len(options.columns), rows[0].reach, len(rows[0].cells)))
    if options.header_row and rows[0].line != options.header_row:
        raise Unreadable(f"no header starts on line {options.header_row}. Correct `header_row`")
    header = rows[0] if options.header_row else _find_header(rows)
    # An unnamed last column is kept if it holds anything.
    width = min(len(header.cells), max(row.reach for row in rows if row.line >= header.line))
    return Table(header.line, header.cells[:width])


def body(rows: Iterable[Row], table: Table, options: FileOptions) -> Iterator[Row]:
    """The rows of data, each as wide as the header. A row that does not fit is refused, never dropped."""
    width, footer_rows = len(table.headers), options.footer_rows
    waiting: deque[tuple[Row, bool]] = deque()
    last: Row | None = None
    after_gap = False
    for row in rows:
        if row.line <= table.header_line or (row.cells[:width] == table.headers and 1 < width >= row.reach):
            continue
        if row.blank:
            after_gap = True
            continue
        waiting.append((row, after_gap))
        after_gap = False
        if len(waiting) > (footer_rows or 0):
            row, follows_gap = waiting.popleft()
            if follows_gap and footer_rows is None and last and _starts_another_block(row, last):
                raise Unreadable(
                    f"notes or a second table start on line {row.line}, below a blank row. Declare `footer_rows` "
                    "to leave them out (0 if they are data), or `header_row` to start there"
                )
            if len(row.cells) != width and (len(row.cells) < width or row.reach > width):
                raise Unreadable(ragged(row.line, len(row.cells), width))
            last = row
            yield row if len(row.cells) == width else Row(row.line, row.cells[:width])
    if waiting and not _is_footer(*waiting[0], last, options.footer_text):
        raise Unreadable(
            f"`footer_rows` would leave out line {waiting[0][0].line}, which looks like data. Restore the footer, or "
            "correct `footer_rows`. If that line is the footer, declare `footer_text` as some words that it holds"
        )


def _is_footer(row: Row, follows_gap: bool, last: Row | None, footer_text: str | None) -> bool:
    if footer_text:
        return any(footer_text.casefold() in cell.casefold() for cell in row.cells)
    first = row.cells[0].strip()
    if is_total(row.cells) or NOTE.match(first):
        return True
    if last is None:
        return not row.holds_values
    if not row.holds_values and (follows_gap or (row.filled == 1 < last.filled and " " in first)):
        return True
    # Where the data starts with a number or a date, a label does not.
    is_label = bool(NUMBER_OR_DATE.fullmatch(last.cells[0])) and not any(map(str.isdigit, first))
    return is_label or len(row.cells) < last.reach


def refuse_total(rows: Iterable[Row], footer_rows: int) -> Iterator[Row]:
    """The rows, unless the last one alone is called a total: loaded as data, it would double every sum."""
    totals, last_is_total, line = 0, False, 0
    for row in rows:
        last_is_total, line = is_total(row.cells), row.line
        totals += last_is_total
        yield row
    if last_is_total and totals == 1:
        raise Unreadable(
            f"its last row, on line {line}, is a total. Declare `footer_rows: {footer_rows + 1}` to leave it out, "
            "or `footer_rows: 0` if it is data"
        )


def is_total(cells: Iterable[str]) -> bool:
    return bool(TOTAL.fullmatch(next(filter(None, cells), "")))


def write_csv(names: Sequence[str], rows: Iterable[Row], target: Path) -> None:
    with target.open("w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        # DuckDB takes the line ending from the first line, so that one must hold no line break of its own.
        writer.writerow(names)
        writer.writerows(row.cells for row in rows)


def _find_header(rows: Sequence[Row]) -> Row:
    usual = Counter(row.reach for row in rows[1:] or rows)
    # Rows with several cells make the table wide, unless they are strays in a long list.
    wide = sum(count for reach, count in usual.items() if reach > 1) * 5 >= usual.total()
    start = _count_titles(rows) if wide else 0
    header = rows[start]
    main_width = usual.most_common(1)[0][0]
    if main_width > header.reach:
        _refuse_table_above(rows[start:], main_width)
    if header.holds_values:
        raise Unreadable(
            f"line {header.line} should be the header, but holds numbers or dates. If it is the header, declare "
            f"`header_row: {header.line}`. If there is none, declare `header_row: 0` and name the `columns`"
        )
    below = rows[start + 1 : start + 3]
    if (
        header.filled < main_width
        and [row.holds_values for row in below] == [False, True]
        and below[0].filled == main_width
    ):
        raise Unreadable(
            f"its header seems to take two rows. Declare `header_row: {below[0].line}` to use the second, "
            f"or `header_row: {header.line}` if the second is data"
        )
    if start:
        log.warning("The header is on line %d. The %d title line(s) above it are not loaded.", header.line, start)
    return header


def _count_titles(rows: Sequence[Row]) -> int:
    """Titles have one cell. One line of several, or any like `Exported:,today`, counts if a blank row follows."""
    titles, spare, widest = 0, 1, 0
    for n, (row, below) in enumerate(pairwise(rows), 1):
        heads_two_columns = len(row.cells) == row.reach == below.reach == 2 and below.holds_values
        if row.filled == 1 and not heads_two_columns:
            titles = n if titles == n - 1 else titles
        elif not row.cells[0].rstrip().endswith(":") and not row.cells[0].startswith("#"):
            spare -= 1
        if spare < 0:
            break
        widest = max(widest, row.reach)
        set_apart = below.line > row.line + 1 or row.cells[0].startswith("#")
        if set_apart and not below.holds_values and below.filled > widest:
            return n
    return titles


def _refuse_table_above(rows: Sequence[Row], main_width: int) -> None:
    main = next(row for row in rows if row.reach == main_width)
    above = [row for row in rows if row.line < main.line]
    if not main.holds_values and main.filled == main_width and main.line - rows[0].line > len(above) > 1:
        raise Unreadable(
            f"it holds several tables, one on line {rows[0].line} and a longer one on line {main.line}. "
            f"Declare `header_row: {main.line}` to start at the longer one"
        )


def _starts_another_block(row: Row, last: Row) -> bool:
    return (
        last.holds_values
        and not row.holds_values
        and (row.filled == 1 or row.filled >= last.filled or row.reach < last.reach)
    )
