"""Faults in the values. Each falls on a random place among those that it would change."""

from random import Random

from tidegate.audit.comparison import number, text
from tidegate.audit.drill.damage import Damage, Fault, Remedy
from tidegate.audit.drill.target import COPY, IS_NEW, ROW, CannotApply, Target
from tidegate.warehouse.sql import quote, quote_all

REWRITTEN = Remedy("ExpectPastValuesToMatchPublished", {"factor": 2})
IN_PROPORTION = Remedy("ExpectNewValuesToBeInProportion", {"factor": 2})


def _wrong_numbers(target: Target, what: str, column: str, sql: str, in_series: Remedy = IN_PROPORTION) -> Damage:
    """Without series to compare, bounds catch a wrong number only if it has left the column's range."""
    if target.series:
        return Damage(what, sql, in_series)
    known = target.column(column)
    if not known.withheld:
        outside = f"{number(column)} NOT BETWEEN {known.lowest} AND {known.highest}"
        if target.warehouse.count(f"FROM ({sql}) WHERE {outside} LIMIT 1"):
            bounds = {"value": column, "min_value": known.lowest, "max_value": known.highest}
            return Damage(what, sql, Remedy("ExpectNumbersToBeBetween", bounds, "today's range; leave it room to grow"))
    note = f"a query that works {column} out from other columns, or sets it against another table"
    return Damage(what, sql, Remedy("UnexpectedRowsExpectation", {}, note))


def _cell(target: Target, random: Random, *, new: bool = True, nonzero: bool = True) -> tuple[str, str, str]:
    """A number's column, a condition for its row, and words for its place."""
    if not new and not target.series:
        raise CannotApply("without `series` in the spec, no value is older than another")
    column = target.number_column(random)
    row = target.pick(random, f"{IS_NEW} = {new} AND {number(column)} {'<> 0' if nonzero else 'IS NOT NULL'}")
    return column, f"{ROW} = {row}", f"{column} in row {row:,}"


def _slip(target: Target, random: Random, *, new: bool) -> Damage:
    column, row, place = _cell(target, random, new=new)
    by = random.choice(["* 10", "/ 10"])
    sql = target.rewritten(column, row, f"{{x}} {by}")
    return _wrong_numbers(target, f"{place} {by}", column, sql, IN_PROPORTION if new else REWRITTEN)


def sign_flip(target: Target, random: Random) -> Damage:
    column, row, place = _cell(target, random)
    sql = target.rewritten(column, row, "-{x}")
    return _wrong_numbers(target, f"{place} negated", column, sql, Remedy("ExpectNewValuesToKeepTheirSign"))


def zero(target: Target, random: Random) -> Damage:
    column, row, place = _cell(target, random)
    return _wrong_numbers(target, f"{place} set to 0", column, target.rewritten(column, row, "0"))


def series_rescaled(target: Target, random: Random) -> Damage:
    column = target.number_column(random)
    series, words = target.pick_series(random, f"{number(column)} <> 0")
    by = random.choice(["* 1000", "/ 1000"])
    return Damage(f"all of {words} {by}", target.rewritten(column, series, f"{{x}} {by}"), REWRITTEN)


def scale_change(target: Target, random: Random) -> Damage:
    column = _cell(target, random)[0]
    rows, words = f"{IS_NEW} AND {number(column)} <> 0", f"every {'new ' if target.series else ''}{column}"
    by = random.choice(["* 1000", "/ 1000"])
    return _wrong_numbers(target, f"{words} {by}", column, target.rewritten(column, rows, f"{{x}} {by}"))


def _null(target: Target, random: Random, *, new: bool) -> Damage:
    column, row, place = _cell(target, random, new=new, nonzero=False)
    remedy = Remedy("ExpectColumnValuesToNotBeNull", {"column": column})
    if target.series:
        remedy = Remedy("ExpectNewestValuesNotToTurnNull" if new else "ExpectPastValuesNotToTurnNull")
    return Damage(f"{place} blanked", target.replaced(column, row, "NULL"), remedy)


def text_in_number(target: Target, random: Random) -> Damage:
    column, row, place = _cell(target, random, nonzero=False)
    value = random.choice([f"{text(column)} || ' p'", f"'$' || {text(column)}", "'#VALUE!'", "'see note'"])
    sql = target.select(changed={column: f"CASE WHEN {row} THEN {value} ELSE {text(column)} END"})
    return Damage(f"text for {place}", sql, Remedy("ExpectValuesToBeNumbers", {"value": column}))


def repeated_values(target: Target, random: Random) -> Damage:
    period, column = quote(target.period), target.number_column(random)
    key = target.series.key if target.series else ()
    window = f"{f'PARTITION BY {quote_all(key)}' if key else ''} ORDER BY {period}"
    copied = f"CASE WHEN {IS_NEW} THEN coalesce(lag({quote(column)}) OVER ({window}), {quote(column)}) END"
    if not target.warehouse.count(f"FROM {COPY} QUALIFY {copied} <> {quote(column)}"):
        raise CannotApply("the newest values are the same as those before them already")
    remedy = Remedy("ExpectNewValuesNotToRepeat", {"min_series": 1}, "a few series can all stand still by chance")
    return Damage(f"each new {column} is the one before it", target.replaced(column, IS_NEW, copied), remedy)


VALUE_FAULTS: dict[str, Fault] = {
    "decimal-slip-new": lambda target, random: _slip(target, random, new=True),
    "decimal-slip-old": lambda target, random: _slip(target, random, new=False),
    "sign-flip": sign_flip,
    "scale-change": scale_change,
    "series-rescaled": series_rescaled,
    "zero": zero,
    "null-new": lambda target, random: _null(target, random, new=True),
    "null-old": lambda target, random: _null(target, random, new=False),
    "text-in-number": text_in_number,
    "repeated-values": repeated_values,
}
