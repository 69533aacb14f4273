"""Finding repeated keys."""

from datetime import date
from typing import Any

from tidegate.gx_duckdb.columns import Column, Kind
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.failures import Failures
from tidegate.gx_duckdb.sql import all_of, any_of, is_in, literal

#: Up to this many repeated keys are written into the SQL, which then need not group the whole table again.
MOST_KEYS_LISTED = 200


def repeated_keys(domain: Domain, _: dict[str, Any]) -> Failures:
    """Every row whose key is on another row too. Nulls in a key equal each other."""
    columns = domain.columns
    judged, *present = domain.measure(
        domain.counting(domain.not_skipped), *(domain.counting(domain.not_skipped, key.present) for key in columns)
    )
    # A plain equality lets any engine use a hash join.
    equals = ["=" if count == judged else "IS NOT DISTINCT FROM" for count in present]
    repeats = _some_repeats(domain, judged)
    if not repeats:
        return Failures(0, judged, _repeated_rows(domain, equals, None))
    listed = all_of(_among(key, [row[f"gx_key{i}"] for row in repeats]) for i, key in enumerate(columns))
    sample_sql = _repeated_rows(domain, equals, listed)
    sql = sample_sql if len(repeats) <= MOST_KEYS_LISTED else _repeated_rows(domain, equals, None)
    return Failures(int(repeats[0]["total"]), judged, sql, sample_sql)


def _some_repeats(domain: Domain, judged: int) -> list[dict[str, Any]]:
    suspects: str | None = "TRUE"
    if shortcuts := domain.scans.engine.shortcuts():
        keys = ", ".join(column.value for column in domain.columns)
        suspects = domain.scans.once(
            ("may repeat", domain.select(keys, domain.not_skipped)),
            lambda: shortcuts.may_repeat(keys, lambda what: domain.select(what, domain.not_skipped), judged),
        )
    if suspects is None:
        return []
    groups = _repeated_groups(domain, suspects)
    return domain.scans.rows(f"SELECT *, sum(gx_rows) OVER () AS total FROM {groups} LIMIT {MOST_KEYS_LISTED + 1}")


def _repeated_groups(domain: Domain, where: str | None) -> str:
    keys = ", ".join(f"{column.value} AS gx_key{index}" for index, column in enumerate(domain.columns))
    positions = ", ".join(str(index + 1) for index in range(len(domain.columns)))
    select = domain.select(f"{keys}, count(*) AS gx_rows", domain.not_skipped, where)
    return f"({select} GROUP BY {positions} HAVING count(*) > 1) AS repeated"


def _repeated_rows(domain: Domain, equals: list[str], where: str | None) -> str:
    same_key = all_of(f"{key.value} {equals[i]} repeated.gx_key{i}" for i, key in enumerate(domain.columns))
    rows = domain.select("*", domain.not_skipped, where)
    return f"SELECT judged.* FROM ({rows}) AS judged JOIN {_repeated_groups(domain, where)} ON {same_key}"


def _among(column: Column, values: list[Any]) -> str | None:
    """Only for values that come back from the database exactly."""
    exact = column.kind is not Kind.OTHER and all(type(value) in (str, int, date, type(None)) for value in values)
    if not exact or date.max in values or date.min in values:  # Infinite dates come back as those two.
        return None
    written = sorted({literal(value) for value in values if value is not None})
    return any_of([is_in(column.value, written), f"{column.value} IS NULL" if None in values else None])
