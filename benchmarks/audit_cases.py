"""The tables and checks of the audit benchmark, in terms that every contender translates into its own."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import duckdb

from include.macro.synthetic import lfs

REQUIRED = [
    "ref_date", "geo", "labour_force_characteristics", "gender", "age_group", "statistics", "data_type", "uom",
    "vector", "value", "status",
]  # fmt: skip
STATISTICS = [
    "Estimate",
    "Standard error of estimate",
    "Standard error of month-to-month change",
    "Standard error of year-over-year change",
]
MEMBERS = {
    "uom": ["Persons in thousands", "Percent"],
    "uom_id": ["428", "239"],
    "scalar_factor": ["thousands", "units"],
    "scalar_id": ["3", "0"],
    "decimals": ["1"],
    "data_type": ["Seasonally adjusted", "Unadjusted", "Trend-cycle"],
}
#: Anchored at both ends, since some tools search a value and others match all of it.
PATTERNS = {
    "ref_date": "^[0-9]{4}-[0-9]{2}$",
    "vector": "^v[0-9]+$",
    "coordinate": "^[0-9.]+$",
    "geo": "^[A-Z].*$",
    "age_group": "^.*years.*$",
    "dguid": "^2021A[0-9]+$",
    "value": "^[0-9]+[.][0-9]$",
}
#: About one row in 5,000 breaks each of B03, B05 and B06, and as many come twice.
SPOILED = """
    SELECT * REPLACE (
        if(hash(vector, ref_date) % 5000 = 1, ref_date || '-01', ref_date) AS ref_date,
        if(hash(vector, ref_date) % 5000 = 2, NULL, vector) AS vector,
        if(hash(vector, ref_date) % 5000 = 3, 'Guess', statistics) AS statistics
    ) FROM clean
    UNION ALL SELECT * FROM clean WHERE hash(vector, ref_date) % 5000 = 4
"""


@dataclass(frozen=True)
class Case:
    rows: int
    spoiled: bool = False
    wide: bool = False

    @property
    def title(self) -> str:
        return f"{'50 checks' if self.wide else 'B01 to B07'}, {self.rows:,} rows{', failing' if self.spoiled else ''}"

    @property
    def failing(self) -> set[str]:
        return {"B03", "B04", "B05", "B06"} if self.spoiled else set()

    @property
    def checks(self) -> list[dict[str, Any]]:
        boundary: list[dict[str, Any]] = [
            {"kind": "has_columns", "columns": REQUIRED},
            {"kind": "not_null", "column": "ref_date"},
            {"kind": "length", "column": "ref_date", "min": 7, "max": 7},
            {"kind": "unique", "columns": ["vector", "ref_date"]},
            {"kind": "not_null", "column": "vector"},
            {"kind": "in_set", "column": "statistics", "values": STATISTICS},
            {"kind": "min_rows", "rows": self.rows * 5 // 6},
        ]
        checks = boundary + (_further_checks() if self.wide else [])
        return [check | {"id": f"B{number:02}"} for number, check in enumerate(checks, 1)]

    def scaled(self, factor: float) -> "Case":
        return self if self == WARM_UP else replace(self, rows=max(int(self.rows * factor), 50_000))

    def database(self, folder: Path) -> Path:
        """A DuckDB file with the table raw.lfs, made on first use, and read once so that the system caches it."""
        path = folder / f"lfs_{self.rows}{'_spoiled' if self.spoiled else ''}.duckdb"
        if not path.exists():
            print(f"Generating {self.rows:,} synthetic rows", file=sys.stderr)
            folder.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".draft")
            with duckdb.connect(draft) as database:
                database.execute("SET enable_progress_bar = false")
                clean = f"SELECT * FROM ({lfs.table(self.rows).select()}) LIMIT {self.rows}"
                rows = f"WITH clean AS ({clean}) {SPOILED}" if self.spoiled else clean
                database.execute(f"CREATE SCHEMA IF NOT EXISTS raw; CREATE OR REPLACE TABLE raw.lfs AS {rows}")
            draft.replace(path)
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass
        return path


def _further_checks() -> list[dict[str, Any]]:
    filled = [name for name in lfs.COLUMNS if name not in ("value", "status", "symbol", "terminated")]
    checks: list[dict[str, Any]] = [
        {"kind": "not_null", "column": name} for name in filled if name not in ("ref_date", "vector")
    ]
    checks += [{"kind": "length", "column": name, "min": 1, "max": 80} for name in [*filled, "value"]]
    checks += [{"kind": "in_set", "column": name, "values": values} for name, values in MEMBERS.items()]
    checks += [{"kind": "regex", "column": name, "pattern": pattern} for name, pattern in PATTERNS.items()]
    return [*checks, {"kind": "unique", "columns": ["coordinate", "ref_date"]}]


WARM_UP = Case(10_000)
CASES = {
    "boundary": Case(5_400_000),
    "failing": Case(5_400_000, spoiled=True),
    "wide": Case(5_400_000, wide=True),
    "small": WARM_UP,
    "large": Case(54_000_000),
}
