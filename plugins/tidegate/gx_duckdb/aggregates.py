"""Statistics of a column. One that would leave out text that does not convert has no value, so its check fails."""

import math
import operator
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time
from itertools import pairwise
from typing import Any

import pandas as pd

from tidegate.gx_duckdb.columns import Column, Kind, within
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.failures import Failures, plain, rows_unless
from tidegate.gx_duckdb.sql import untrue

_INTERPOLATIONS: dict[str, Callable[[float], float]] = {
    "nearest": round,
    "lower": math.floor,
    "higher": math.ceil,
    "midpoint": lambda rank: (math.floor(rank) + math.ceil(rank)) / 2,
    "linear": float,
}


def _ordering(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda self, other: isinstance(other, date) and holds(_in_utc(self), _in_utc(other))


def _in_utc(value: date) -> datetime:
    if not isinstance(value, datetime):
        return datetime.combine(value, time(), UTC)
    return datetime.combine(value.date(), value.time(), value.tzinfo or UTC)


class Moment(datetime):
    """Compares with a bound that is a date, or a time with or without a zone, where a datetime would raise."""

    __lt__, __le__, __gt__, __ge__ = map(_ordering, (operator.lt, operator.le, operator.gt, operator.ge))


def unconverted(domain: Domain, kind: Kind = Kind.NUMBER) -> Failures:
    return rows_unless(domain, f"{domain.column.read_as(kind)} IS NOT NULL")


def _of_converted(domain: Domain, function: str, kind: Kind) -> tuple[Any, int]:
    """The aggregate, and how many values it had to leave out."""
    column = domain.column
    aggregate, present = f"{function}({domain.only(column.read_as(kind))})", domain.counting(domain.not_skipped)
    if column.kind is not Kind.TEXT:
        return plain(domain.measure(aggregate, present)[0]), 0
    lost = domain.counting(domain.not_skipped, untrue(f"{column.read_as(kind)} IS NOT NULL"))
    value, _, left_out = domain.measure(aggregate, present, lost)
    return plain(value), left_out


def extreme(domain: Domain, function: str) -> Any:
    """GX does not tell a metric the check's bounds, so text is read as numbers, or failing that as dates."""
    kind = domain.column.kind
    for reading in (Kind.NUMBER, Kind.MOMENT) if kind is Kind.TEXT else (kind,):
        value, left_out = _of_converted(domain, function, reading)
        if not left_out:
            return Moment.combine(value.date(), value.timetz()) if isinstance(value, datetime) else value
    return None


def mean(domain: Domain) -> float | None:
    value, left_out = _of_converted(domain, "avg", Kind.NUMBER)
    return None if left_out else value


def total(domain: Domain) -> float | None:
    value, left_out = _of_converted(domain, "sum", Kind.NUMBER)
    return None if left_out else value or 0


def finite_moments(domain: Domain) -> list[Any]:
    """The mean and standard deviation of the finite numbers, and how many other values there are."""
    column = domain.column
    finite = f"abs({column.number}) < CAST('inf' AS DOUBLE)" if column.is_float else None
    number = domain.only(f"CAST({column.number} AS DOUBLE)", finite)
    average, deviation, used, present = domain.measure(
        f"avg({number})", f"stddev_samp({number})", f"count({number})", domain.counting(domain.not_skipped)
    )
    return [average, deviation, present - used]


def standard_deviation(domain: Domain) -> float | None:
    _, deviation, left_out = finite_moments(domain)
    return None if left_out else deviation


def quantiles_of_numbers(domain: Domain, fractions: Iterable[float], interpolation: str) -> list[Any]:
    """Exact, and as pandas defines them. Ranking works on every engine, and spills to disk."""
    if interpolation not in _INTERPOLATIONS:
        raise ValueError(f"allow_relative_error must be false, or one of {', '.join(_INTERPOLATIONS)}.")
    column = domain.column
    number = column.value if column.kind is Kind.MOMENT else column.number
    unusable = unconverted(domain, Kind.MOMENT if column.kind is Kind.MOMENT else Kind.NUMBER)
    count = unusable.judged - unusable.count
    ranks = [_INTERPOLATIONS[interpolation](fraction * (count - 1)) for fraction in fractions]
    if not count or not ranks:
        return [None] * len(ranks)
    wanted = ", ".join(sorted({str(whole(rank)) for rank in ranks for whole in (math.floor, math.ceil)}))
    numbers = domain.select(f"{number} AS value", f"{number} IS NOT NULL")
    ranked = f"SELECT value, row_number() OVER (ORDER BY value) - 1 AS place FROM ({numbers}) AS numbers"
    rows = domain.scans.rows(f"SELECT place, value FROM ({ranked}) AS ranked WHERE place IN ({wanted})")
    at = {row["place"]: plain(row["value"]) for row in rows}
    neighbours = [(at[math.floor(rank)], at[math.ceil(rank)], rank % 1) for rank in ranks]
    return [low if low == high else low + (high - low) * share for low, high, share in neighbours]


def quantiles(domain: Domain, fractions: list[float], interpolation: str) -> list[Any]:
    if domain.column.kind is Kind.TEXT and unconverted(domain).count:
        return [None] * len(fractions)
    return quantiles_of_numbers(domain, fractions, interpolation)


def distinct_count(domain: Domain, *where: str) -> int:
    """Kept out of the shared scan, where DuckDB would hold every other aggregate's input in memory for it."""
    if not domain.count(domain.not_skipped):
        return 0
    distinct = domain.select(f"DISTINCT {domain.column.value} AS value", domain.not_skipped, *where)
    return domain.scans.rows(f"SELECT count(*) AS n FROM ({distinct}) AS found")[0]["n"]


def distinct_values(domain: Domain, *where: str, limit: int | None = None) -> list[Any]:
    select = domain.select(f"DISTINCT {domain.column.value} AS value", domain.not_skipped, *where)
    rows = domain.scans.rows(f"{select} ORDER BY 1" + (f" LIMIT {int(limit)}" if limit else ""))
    return [plain(row["value"]) for row in rows]


def missing_from_column(domain: Domain, value_set: Iterable[Any]) -> list[Any]:
    column, wanted = domain.column, list(dict.fromkeys(value_set))
    if not wanted:
        return []
    found = domain.select(f"DISTINCT {column.value} AS value", column.is_among(wanted))
    value = Column("value", "VARCHAR" if column.kind is Kind.TEXT else column.type)
    counts = domain.scans.aggregates(
        f"({found}) AS found", (f"count(CASE WHEN {value.is_among([each])} THEN 1 END)" for each in wanted)
    )
    return [each for each, count in zip(wanted, counts, strict=True) if not count]


def _counted_values(domain: Domain, value: str) -> str:
    return domain.select(f"{value} AS value, count(*) AS n", f"{value} IS NOT NULL") + " GROUP BY 1"


def value_counts(domain: Domain, sort: str | None) -> pd.Series:
    order = "n DESC" if sort == "count" else "1"
    rows = plain(domain.scans.rows(f"{_counted_values(domain, domain.column.value)} ORDER BY {order}"))
    return pd.Series([row["n"] for row in rows], pd.Index([row["value"] for row in rows], name="value"), name="count")


def most_common(domain: Domain, as_numbers: bool) -> list[Any]:
    column = domain.column
    as_numbers = as_numbers and column.kind is Kind.TEXT
    if as_numbers and unconverted(domain).count:
        return []
    counted = _counted_values(domain, column.number if as_numbers else column.value)
    with_top = f"SELECT value, n, max(n) OVER () AS most FROM ({counted}) AS counted"
    rows = domain.scans.rows(f"SELECT value FROM ({with_top}) AS ranked WHERE n = most ORDER BY 1")
    return [plain(row["value"]) for row in rows]


def histogram(domain: Domain, edges: Iterable[Any]) -> list[int]:
    """Each bin holds its lower edge, and the last its upper edge too."""
    edges = list(edges)
    bins = list(pairwise(edges)) or [(edges[0], edges[0])]
    return domain.measure(
        *(
            domain.counting(domain.column.compare(">=", low), domain.column.compare(below, high))
            for (low, high), below in zip(bins, ["<"] * (len(bins) - 1) + ["<="], strict=True)
        )
    )


def count_between(domain: Domain, bounds: dict[str, Any]) -> int:
    return domain.count(within(domain.column, bounds))
