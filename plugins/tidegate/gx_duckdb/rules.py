"""GX's row-by-row rules, by the name of their metric."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

from tidegate.gx_duckdb import text_rules
from tidegate.gx_duckdb.aggregates import finite_moments, quantiles_of_numbers
from tidegate.gx_duckdb.columns import Column, Kind, compare_columns, is_missing, within
from tidegate.gx_duckdb.domain import Domain
from tidegate.gx_duckdb.failures import Failures, rows_unless, rows_where
from tidegate.gx_duckdb.sql import all_of, any_of, quote, untrue
from tidegate.gx_duckdb.uniqueness import repeated_keys

Options = dict[str, Any]


def _length(domain: Domain) -> Column:
    return Column(domain.column.name, "BIGINT", f"length({domain.column.text})")


def _in_set(domain: Domain, options: Options) -> str:
    return "TRUE" if options["value_set"] is None else domain.column.is_among(options["value_set"])


def _regexes(domain: Domain, options: Options) -> list[str]:
    return [text_rules.matches_regex(domain, regex) for regex in options.get("regex_list") or [options["regex"]]]


def _likes(domain: Domain, options: Options) -> list[str]:
    patterns = options.get("like_pattern_list") or [options["like_pattern"]]
    return [text_rules.matches_like(domain, pattern, options.get("escape")) for pattern in patterns]


def _matching(matches: Iterable[str], options: Options) -> str:
    return all_of(matches) if options.get("match_on") == "all" else any_of(matches)


def _as_double(domain: Domain) -> Column:
    return Column(domain.column.name, "DOUBLE", f"CAST({domain.column.number} AS DOUBLE)")


def _has_no_spread(domain: Domain) -> str:
    """With nothing to measure against, any finite number passes."""
    return f"abs({_as_double(domain).value}) < CAST('inf' AS DOUBLE)"


def _under_z_score(domain: Domain, options: Options) -> str:
    mean, deviation, _ = finite_moments(domain)
    if not deviation:
        return _has_no_spread(domain)
    score = f"({_as_double(domain).value} - CAST('{mean}' AS DOUBLE)) / CAST('{deviation}' AS DOUBLE)"
    if options["double_sided"]:
        return Column("z", "DOUBLE", f"abs({score})").compare("<", abs(options["threshold"]))
    return Column("z", "DOUBLE", score).compare("<", options["threshold"])


def _not_outlier(domain: Domain, options: Options) -> str:
    number, multiplier = _as_double(domain), options["multiplier"]
    if options["method"] == "iqr":
        low, high = quantiles_of_numbers(domain, (0.25, 0.75), "linear")
        if low is None or is_missing(reach := multiplier * (high - low)):
            return _has_no_spread(domain)
        return within(number, {"min_value": low - reach, "max_value": high + reach})
    if options["method"] != "std":
        raise ValueError('method must be "iqr" or "std".')
    mean, deviation, _ = finite_moments(domain)
    if deviation is None:
        return _has_no_spread(domain)
    if multiplier * deviation <= 0:
        return number.compare("=", mean)
    distance = Column("distance", "DOUBLE", f"abs({number.value} - CAST('{mean}' AS DOUBLE))")
    return distance.compare("<", multiplier * deviation)


def _out_of_order(domain: Domain, operator: str) -> Failures:
    """Each value against the one before it, in the batch's order, nulls aside."""
    column = domain.column
    previous = replace(column, name="gx_previous")
    ordered = compare_columns(column, operator, previous)
    if column.kind is Kind.TEXT:
        # Text that does not convert fails alone: the row after it has nothing to be compared with.
        ordered = f"{_converts(column)} AND coalesce({ordered}, NOT {_converts(previous)})"
    else:
        ordered = f"gx_previous IS NULL OR {ordered}"
    paired = domain.select(f"*, lag({quote(column.name)}) OVER () AS gx_previous", domain.not_skipped)
    source = f"({paired}) AS paired"
    count, judged = domain.scans.aggregates(source, [f"count(CASE WHEN {untrue(ordered)} THEN 1 END)", "count(*)"])
    return Failures(
        count, judged, f"SELECT {', '.join(map(quote, domain.batch_columns))} FROM {source} WHERE {untrue(ordered)}"
    )


def _converts(column: Column) -> str:
    return any_of(f"{column.read_as(kind)} IS NOT NULL" for kind in (Kind.NUMBER, Kind.MOMENT))


def _same(left: Column, right: Column) -> str:
    return f"coalesce({compare_columns(left, '=', right)}, {left.value} IS NULL AND {right.value} IS NULL)"


def _pair_in_set(domain: Domain, options: Options) -> str:
    def equals(column: Column, value: Any) -> str:
        return f"{column.value} IS NULL" if is_missing(value) else column.is_among([value])

    if options["value_pairs_set"] is None:
        return "TRUE"
    return any_of(all_of(map(equals, domain.columns, pair)) for pair in options["value_pairs_set"])


def _sums_to(domain: Domain, options: Options) -> str:
    def exact(column: Column) -> str:
        """As floats, 0.1 and 0.2 do not make 0.3; and narrow integers overflow in their own type."""
        if column.kind is Kind.TEXT:
            return f"CASE WHEN {column.number} IS NOT NULL THEN TRY_CAST({column.value} AS DECIMAL(38, 18)) END"
        return f"CAST({column.number} AS DECIMAL(38, 0))" if "INT" in column.type else column.number

    inexact = any(column.is_float for column in domain.columns)
    terms = " + ".join(column.number if inexact else exact(column) for column in domain.columns)
    return Column("sum", "DOUBLE" if inexact else "DECIMAL", f"({terms})").compare("=", options["sum_total"])


def _missing(domain: Domain, _: Options) -> Failures:
    rows, present = domain.measure(domain.counting(), domain.counting(domain.not_skipped))
    return Failures(rows - present, rows, domain.select("*", f"{domain.column.value} IS NULL"))


#: A rule gives the condition that a good row meets, or finds the failing rows itself.
_RULES: dict[str, Callable[[Domain, Options], str | Failures]] = {
    "column_values.nonnull": _missing,
    "column_values.null": lambda d, _: rows_where(d, d.column.present, None),
    "column_values.between": lambda d, o: within(d.column, o),
    "column_values.in_set": _in_set,
    "column_values.not_in_set": lambda d, o: f"NOT {d.column.is_among(o['value_set'] or [])}",
    "column_values.value_length.equals": lambda d, o: _length(d).compare("=", o["value"]),
    "column_values.value_length.between": lambda d, o: within(_length(d), o),
    "column_values.match_regex": lambda d, o: any_of(_regexes(d, o)),
    "column_values.match_regex_list": lambda d, o: _matching(_regexes(d, o), o),
    "column_values.not_match_regex": lambda d, o: f"NOT {any_of(_regexes(d, o))}",
    "column_values.not_match_regex_list": lambda d, o: f"NOT {any_of(_regexes(d, o))}",
    "column_values.match_like_pattern": lambda d, o: any_of(_likes(d, o)),
    "column_values.match_like_pattern_list": lambda d, o: _matching(_likes(d, o), o),
    "column_values.not_match_like_pattern": lambda d, o: f"NOT {any_of(_likes(d, o))}",
    "column_values.not_match_like_pattern_list": lambda d, o: f"NOT {any_of(_likes(d, o))}",
    "column_values.match_strftime_format": text_rules.matches_strftime,
    "column_values.dateutil_parseable": text_rules.is_dateutil_parseable,
    "column_values.json_parseable": text_rules.is_json,
    "column_values.match_json_schema": text_rules.matches_json_schema,
    "column_values.increasing": lambda d, o: _out_of_order(d, ">" if o.get("strictly") else ">="),
    "column_values.decreasing": lambda d, o: _out_of_order(d, "<" if o.get("strictly") else "<="),
    "column_values.z_score.under_threshold": _under_z_score,
    "column_values.not_outliers": _not_outlier,
    "column_values.unique": repeated_keys,
    "compound_columns.unique": repeated_keys,
    "column_pair_values.equal": lambda d, _: compare_columns(d.columns[0], "=", d.columns[1]),
    "column_pair_values.a_greater_than_b": lambda d, o: compare_columns(
        d.columns[0], ">=" if o.get("or_equal") else ">", d.columns[1]
    ),
    "column_pair_values.in_set": _pair_in_set,
    "multicolumn_sum.equal": _sums_to,
    "multicolumn_values.equal": lambda d, _: all_of(_same(d.column, other) for other in d.columns[1:]),
    "select_column_values.unique.within_record": lambda d, _: (
        f"NOT {any_of(_same(*pair) for pair in combinations(d.columns, 2))}"
    ),
}
RULE_NAMES = frozenset(_RULES)


def find_failures(rule: str, domain: Domain, options: Options) -> Failures:
    found = _RULES[rule](domain, options)
    return found if isinstance(found, Failures) else rows_unless(domain, found)
