"""The SQL that lays a candidate beside its published load. Checks and the diff are both built on it.

Two loads are joined row by row only in the periods whose digests differ, and only on key, period and value.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from tidegate.warehouse.sql import quote


def missing(wanted: Iterable[str], present: Iterable[str]) -> list[str]:
    """The wanted columns that are not present. Case makes no difference to SQL."""
    known = set(map(str.lower, present))
    return [name for name in wanted if name.lower() not in known]


def mentioned(names: Iterable[str], sql: str) -> list[str]:
    """The names that stand as whole words in `sql`, in any case."""
    words = sql.lower()
    return [name for name in names if re.search(rf"(?<!\w){re.escape(name.lower())}(?!\w)", words)]


def text(column: str) -> str:
    return f"CAST({quote(column)} AS VARCHAR)"


def number(column: str) -> str:
    """Null for whatever is no number, so that bad data fails a check and never breaks it."""
    return f"TRY_CAST({quote(column)} AS DOUBLE)"


def day_number(period: str) -> str:
    """A period's first day, counted from 1970. It reads 2020, 2019/2020, 2020-04, 2020-04-15 and timestamps."""
    first_day = f"""CASE
        WHEN regexp_matches({period}, '^[0-9]{{4}}(/[0-9]{{4}})?$') THEN substr({period}, 1, 4) || '-01-01'
        WHEN regexp_matches({period}, '^[0-9]{{4}}-[0-9]{{2}}$') THEN {period} || '-01'
        WHEN regexp_matches({period}, '^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}($|[ T])') THEN substr({period}, 1, 10)
    END"""
    return f"date_diff('day', DATE '1970-01-01', TRY_CAST({first_day} AS DATE))"


#: A series' longest period in days, from the mean gap between its rows. Quarters are written like months,
#: so the text cannot tell; and a daily series skips weekends.
_STEP = """CASE WHEN gap <= 4 THEN 1 WHEN gap <= 10 THEN 7 WHEN gap <= 21 THEN 14 WHEN gap <= 50 THEN 31
    WHEN gap <= 75 THEN 62 WHEN gap <= 135 THEN 92 WHEN gap <= 270 THEN 184 ELSE 366 * round(gap / 365.25) END"""
#: How far back a value's predecessors may lie and still say something about it.
_REACH = "(4 * step + 10)"


@dataclass(frozen=True)
class Comparison:
    """Relations named tg_*, in which a series is `series`, its key columns k0, k1, ..., and a period is text."""

    #: Each is ready to follow FROM.
    candidate: str
    published: str | None
    key: tuple[str, ...]
    period: str
    value: str | None

    def query(self, select: str) -> str:
        """`select`, with the relations that it reads."""
        needed: list[str] = []
        for name, sql in reversed(self._relations.items()):
            if re.search(rf"\b{name}\b", " ".join([select, *needed])):
                needed.insert(0, f"{name} AS ({sql})")
        return "WITH " + ",\n".join(needed) + f"\n{select}" if needed else select

    def named(self, **others: str) -> list[str]:
        """The key columns under their own names, then `others`, where `period` and `value` stand for the table's."""
        own = {"period": self.period, "value": self.value, "published_value": f"published_{self.value}"}
        keys = [f"k{index} AS {quote(name)}" for index, name in enumerate(self.key)]
        return keys + [f"{sql} AS {quote(own.get(name) or name)}" for name, sql in others.items()]

    def chosen(self, where: str | None, *, among_published: bool = False) -> str:
        """A condition on `series`: its newest row meets `where`."""
        if where is None:
            return "TRUE"
        table = "tg_published_ends" if among_published else "tg_candidate_ends"
        return f"series IN (SELECT {self._series_id} FROM {table} AS tg_row WHERE ({where}\n))"

    def rows(self, table: str | None, *more: str) -> str:
        value = number(self.value) if self.value else "CAST(NULL AS DOUBLE)"
        columns = [f"{self._series_id} AS series", f"{text(self.period)} AS period", f"{value} AS value", *more]
        keys = [f"{quote(name)} AS k{index}" for index, name in enumerate(self.key)]
        return f"(SELECT {', '.join(columns + keys)} FROM {table} AS tg_row)"

    @property
    def past(self) -> str:
        """The published rows of the periods that changed, with `published_value`, `value` and `kept`."""
        changed = "WHERE period IN (SELECT period FROM tg_changed_periods)"
        return f"""(
            SELECT was.series, {self._keys("was.{k}")} was.period, was.value AS published_value, came.value,
                came.series IS NOT NULL AS kept
            FROM (SELECT * FROM {self.rows(self.published)} AS tg_all {changed}) AS was
            LEFT JOIN (SELECT * FROM {self.rows(self.candidate)} AS tg_all {changed}) AS came
                ON came.series = was.series AND came.period = was.period
        ) AS tg_past"""

    def newest(self, columns: Iterable[str]) -> str:
        """Each series' newest row in both loads. Column number n of `columns` is text, in label_n and published_n."""
        labels = [f"coalesce({text(name)}, '') AS label_{index}" for index, name in enumerate(columns)]
        published = "".join(f", was.label_{index} AS published_{index}" for index in range(len(labels)))
        return f"""(
            SELECT came.*{published}
            FROM {self.rows("tg_candidate_ends", *labels)} AS came
            JOIN {self.rows("tg_published_ends", *labels)} AS was ON was.series = came.series
        ) AS tg_newest"""

    @cached_property
    def _series_id(self) -> str:
        parts = [f"coalesce({text(name)}, '')" for name in self.key]
        if len(parts) == 1:
            return parts[0]
        # Each part's length goes before it, so that no two keys run together into the same text.
        return " || ".join(f"CAST(length({part}) AS VARCHAR) || ':' || {part}" for part in parts) or "''"

    def _keys(self, pattern: str) -> str:
        return "".join(pattern.format(k=f"k{index}") + ", " for index in range(len(self.key)))

    def _periods(self, table: str | None) -> str:
        value = text(self.value) if self.value else "''"
        # Without the outer hash, two series could trade values and leave the digest as it was.
        return f"""
            SELECT period, {day_number("period")} AS day, row_count, digest FROM (
                SELECT {text(self.period)} AS period, count(*) AS row_count,
                    bit_xor(hash(hash({self._series_id}, {value}))) AS digest
                FROM {table} AS tg_row GROUP BY 1
            ) AS tg_grouped"""

    def _series(self, table: str | None) -> str:
        one_key = len(self.key) == 1
        keys = self._keys("{k}" if one_key else "min({k}) AS {k}")
        return f"""
            SELECT *, {_STEP} AS step FROM (
                SELECT *, {day_number("last_period")} AS last_day,
                    ({day_number("last_period")} - {day_number("first_period")}) / nullif(row_count - 1, 0) AS gap
                FROM (
                    SELECT series, {keys} min(period) AS first_period, max(period) AS last_period, count(*) AS row_count
                    FROM {self.rows(table)} AS tg_all GROUP BY series{", k0" if one_key else ""}
                ) AS tg_grouped
            ) AS tg_dated"""

    def _ends(self, table: str | None, series: str) -> str:
        """Each series' newest row, whole. The filter on the period alone lets an engine skip most of the table."""
        return f"""
            SELECT tg_row.* FROM (
                SELECT * FROM {table} AS tg_row WHERE {text(self.period)} IN (SELECT last_period FROM {series})
            ) AS tg_row
            JOIN (SELECT series AS tg_id, last_period AS tg_last FROM {series}) AS tg_end
                ON tg_id = {self._series_id} AND tg_last = {text(self.period)}"""

    @cached_property
    def _relations(self) -> dict[str, str]:
        """Each reads only those before it."""
        before = "OVER (PARTITION BY series ORDER BY period)"
        return {
            "tg_candidate_periods": self._periods(self.candidate),
            "tg_published_periods": self._periods(self.published),
            "tg_changed_periods": """
                SELECT was.period FROM tg_published_periods AS was
                LEFT JOIN tg_candidate_periods AS came ON came.period = was.period
                WHERE came.period IS NULL OR came.row_count <> was.row_count OR came.digest <> was.digest""",
            "tg_candidate_series": self._series(self.candidate),
            "tg_published_series": self._series(self.published),
            "tg_candidate_ends": self._ends(self.candidate, "tg_candidate_series"),
            "tg_published_ends": self._ends(self.published, "tg_published_series"),
            # The published series, and what became of each.
            "tg_series": f"""
                SELECT was.series, {self._keys("was.{k}")} was.last_period AS published_period,
                    was.last_day AS published_day, was.row_count AS published_rows,
                    came.series IS NOT NULL AS kept, came.last_period, came.last_day, came.step
                FROM tg_published_series AS was LEFT JOIN tg_candidate_series AS came ON came.series = was.series""",
            "tg_advanced": f"""
                SELECT series, step, published_day, published_day - {_REACH} AS since
                FROM tg_series WHERE last_day > published_day""",
            "tg_recent_periods": """
                SELECT period, day FROM tg_candidate_periods WHERE day >= (SELECT min(since) FROM tg_advanced)""",
            # The new rows of each series, and the last few before them.
            "tg_tails": f"""
                SELECT tg_all.*, recent.day, advanced.step, advanced.published_day
                FROM {self.rows(self.candidate)} AS tg_all
                JOIN tg_recent_periods AS recent ON recent.period = tg_all.period
                JOIN tg_advanced AS advanced ON advanced.series = tg_all.series
                WHERE recent.day >= advanced.since""",
            # The values after each series' published end, each with the two values before it.
            "tg_new_values": f"""
                SELECT series, {self._keys("{k}")} period, value, step, day - day_before AS days_since,
                    CASE WHEN day - day_before <= {_REACH} THEN value_before END AS previous, earlier
                FROM (
                    SELECT *, lag(day) {before} AS day_before, lag(value) {before} AS value_before,
                        lag(value, 2) {before} AS earlier
                    FROM tg_tails WHERE value IS NOT NULL
                ) AS tg_lagged
                WHERE day > published_day""",
            "tg_published_ranges": f"""
                SELECT series, min(value) AS lowest, max(value) AS highest
                FROM {self.rows(self.published)} AS tg_all GROUP BY series""",
        }
