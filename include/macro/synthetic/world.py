"""What the synthetic providers hold on one day, with any fault and edits applied."""

import hashlib
import uuid
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from include.macro.synthetic import economy, lfs, months
from include.macro.synthetic.archive import write_zip
from include.macro.synthetic.economy import Series

CPI, GDP, LFS = "18100004", "36100104", lfs.PRODUCT_ID
CALENDARS = {CPI: months.Calendar(1, 20), GDP: months.Calendar(4, 28, step=3), LFS: months.Calendar(1, 8)}
TABLES = {CPI: economy.cpi_table, GDP: economy.gdp_table, LFS: economy.lfs_table}
ALBERTA_UNEMPLOYMENT_RATE = "v2064516"
FAULTS = {
    "rate-x10": "Alberta's newest unemployment rate is ten times too large",
    "dropped-connection": "the connection drops halfway through the LFS zip",
    "renamed-column": "the LFS table has Sex where Gender is expected",
    "truncated": "the LFS table lacks the newer half of its rows",
    "late-zip": "an LFS release is announced, but the zip is still the one before",
    "locked": "Statistics Canada answers 409, as it does overnight",
}
Channel = Literal["table", "api"]


@dataclass(frozen=True)
class Edit:
    series: str
    period: str
    value: str | None
    only: Channel | None


@dataclass(frozen=True)
class Cube:
    """A whole table's announcement, and its zip."""

    last: int
    rows: int
    series: int
    path: Path

    @cached_property
    def etag(self) -> str:
        with self.path.open("rb") as file:
            return f'"{hashlib.file_digest(file, "sha256").hexdigest()[:20]}"'


@dataclass
class World:
    day: date
    fault: str | None
    edits: tuple[Edit, ...]
    folder: Path
    #: Each is packed when it is first asked for.
    cubes: dict[str, Cube] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.fault is not None and self.fault not in FAULTS:
            raise ValueError(f"{self.fault!r} is no fault. Choose from: {', '.join(FAULTS)}.")
        if self.day.year <= economy.START.year:
            raise ValueError(f"The synthetic providers serve days from {economy.START.year + 1} on.")

    def cube(self, product: str) -> Cube | None:
        if product in TABLES and product not in self.cubes:
            table, last = self._table(product, "table"), CALENDARS[product].newest(self.day)
            packed = self._spoiled(table, months.text(last)) if product == LFS else table
            path = write_zip(self.folder / f"{uuid.uuid4()}.zip", product, packed.to_reader())
            self.cubes[product] = Cube(last, len(table), len(table["VECTOR"].unique()), path)
        return self.cubes.get(product)

    def vector(self, vector: str) -> Series | None:
        for product in TABLES:
            if rows := self._table(product, "api").filter(pc.field("VECTOR") == vector):
                periods, values = rows["REF_DATE"].to_pylist(), rows["VALUE"].to_pylist()
                return {f"{period}-01": value or None for period, value in zip(periods, values, strict=True)}
        return None

    def boc(self, name: str) -> Series | None:
        return self._edited(economy.boc_series(self.day), name)

    def fred(self, name: str) -> Series | None:
        return self._edited(economy.fred_series(self.day), name)

    def _edited(self, held: dict[str, Series], name: str) -> Series | None:
        if name not in held:
            return None
        changes = {(edit.period + "-01")[:10]: edit.value for edit in self.edits if edit.series == name}
        return dict(sorted((held[name] | changes).items()))

    def _table(self, product: str, channel: Channel) -> pa.Table:
        table = TABLES[product](CALENDARS[product].newest(self.day))
        for edit in self.edits:
            if edit.only in (None, channel):
                table = _with_value(table, edit.series, edit.period[:7], edit.value)
        return table

    def _spoiled(self, table: pa.Table, newest: str) -> pa.Table:
        match self.fault:
            case "rate-x10":
                rate = table.filter(_is_cell(table, ALBERTA_UNEMPLOYMENT_RATE, newest))["VALUE"][0].as_py()
                return _with_value(table, ALBERTA_UNEMPLOYMENT_RATE, newest, f"{float(rate) * 10:.1f}")
            case "renamed-column":
                return table.rename_columns({"Gender": "Sex"})
            case "truncated":
                return table.slice(0, len(table) // 2)
            case "late-zip":
                return table.filter(pc.field("REF_DATE") < newest)
        return table


def _is_cell(table: pa.Table, vector: str, month: str) -> pa.ChunkedArray:
    return pc.and_(pc.equal(table["VECTOR"], vector), pc.equal(table["REF_DATE"], month))


def _with_value(table: pa.Table, vector: str, month: str, value: str | None) -> pa.Table:
    chosen = _is_cell(table, vector, month)
    for name, text in {"VALUE": value or "", "STATUS": "" if value else ".."}.items():
        table = table.set_column(table.column_names.index(name), name, pc.if_else(chosen, text, table[name]))
    return table
