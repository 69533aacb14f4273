"""TRY_CAST with one meaning everywhere. Postgres has none, and Trino's reads `10d` as ten.

A pattern decides what converts, and the engine is given only text that it cannot refuse.
"""

from typing import TYPE_CHECKING

import sqlglot
from sqlglot import exp

if TYPE_CHECKING:
    from tidegate.warehouse.dialects.base import Dialect

Type = exp.DataType.Type
FLOATS = (Type.DOUBLE, Type.FLOAT)
NOT_FINITE = {"nan": "NaN"} | {
    f"{sign}{word}": f"{sign.strip('+')}Infinity" for sign in ("", "+", "-") for word in ("inf", "infinity")
}
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_PLAIN_NUMBER = "-?[0-9]+(?:[.][0-9]+)?"
_NUMBER = rf"\s*[-+]?(?:{_DIGITS}(?:[.](?:{_DIGITS})?)?|[.]{_DIGITS})(?:[eE][-+]?0*[0-9]{{1,3}})?\s*"
_LONGEST_NUMBER = 1000
_LEAP_YEAR = "(?:[0-9]{2}(?:0[48]|[2468][048]|[13579][26])|(?:0[48]|[2468][048]|[13579][26])00)"
_DAY = (
    "(?:(?:[1-9][0-9]{3}|0[1-9][0-9]{2}|00[1-9][0-9]|000[1-9])-(?:(?:0?[1-9]|1[0-2])-(?:0?[1-9]|1[0-9]|2[0-8])"
    f"|(?:0?[13-9]|1[0-2])-(?:29|30)|(?:0?[13578]|1[02])-31)|{_LEAP_YEAR}-0?2-29)"
)
_CLOCK = "[ T](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
_ZONE = "(?:Z| UTC|[+-](?:0[0-9]|1[0-4])(?::?[0-5][0-9])?)"


def try_cast(dialect: "Dialect", node: exp.TryCast) -> str:
    text = dialect.text(dialect.sql(node.this))
    if node.to.is_type(*exp.DataType.TEXT_TYPES):
        return text
    if node.to.is_type(*exp.DataType.NUMERIC_TYPES):
        return _number(dialect, text, node.to)
    if node.to.is_type(Type.DATE, Type.TIMESTAMP, Type.TIMESTAMPNTZ, Type.DATETIME, Type.TIMESTAMPTZ):
        return _moment(dialect, text, node.to)
    if node.to.is_type(Type.BOOLEAN):
        return (
            f"CASE WHEN lower({text}) IN ('true', 't', 'yes', 'y', '1') THEN TRUE"
            f" WHEN lower({text}) IN ('false', 'f', 'no', 'n', '0') THEN FALSE END"
        )
    raise sqlglot.UnsupportedError(f"TRY_CAST to {node.to.sql('duckdb')} has no translation")


def _number(dialect: "Dialect", text: str, kind: exp.DataType) -> str:
    spaces = dialect.literal("_ \t\n\f\r")
    cases = [
        f"WHEN length({text}) <= {_LONGEST_NUMBER} AND {dialect.matches(text, _NUMBER, whole=True)}"
        f" THEN {dialect.number(f'translate({text}, {spaces}, ' + dialect.literal('') + ')', kind)}"
    ]
    if kind.is_type(*FLOATS):
        target = dialect.sql(kind)
        # Nearly every value takes this first, cheap, branch.
        plain = f"length({text}) <= 30 AND {dialect.matches(text, _PLAIN_NUMBER, whole=True)}"
        cases.insert(0, f"WHEN {plain} THEN CAST({text} AS {target})")
        for value in dict.fromkeys(NOT_FINITE.values()):
            words = ", ".join(f"'{word}'" for word, meant in NOT_FINITE.items() if meant == value)
            cases.append(f"WHEN lower(trim({text})) IN ({words}) THEN CAST('{value}' AS {target})")
    return f"CASE {' '.join(cases)} END"


def _moment(dialect: "Dialect", text: str, kind: exp.DataType) -> str:
    def part(pattern: str, otherwise: str) -> str:
        return f"coalesce({dialect.extracted(text, pattern, 1)}, '{otherwise}')"

    written = dialect.extracted(text, "([0-9]{4}-[0-9]+-[0-9]+)", 1)
    if not kind.is_type(Type.DATE):
        seconds = part("[ T][0-9]{2}:[0-9]{2}(:[0-9]{2}(?:[.][0-9]{1,6})?)", ":00")
        written += f" || ' ' || {part('[ T]([0-9]{2}:[0-9]{2})', '00:00')} || {seconds}"
    if kind.is_type(Type.TIMESTAMPTZ):
        hours, minutes = part(":[0-9.]+([+-][0-9]{2})", "+00"), part(":[0-9.]+[+-][0-9]{2}:?([0-9]{2})", "00")
        written += f" || {hours} || ':' || {minutes}"
    valid = dialect.matches(text, rf"\s*{_DAY}(?:{_CLOCK}{_ZONE}?)?\s*", whole=True)
    return f"CASE WHEN {valid} THEN CAST({written} AS {dialect.sql(kind)}) END"
