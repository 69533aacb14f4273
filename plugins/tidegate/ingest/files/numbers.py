"""Decimal commas and thousands separators."""

import re
from collections.abc import Mapping

from tidegate.ingest.files.failures import Unreadable
from tidegate.warehouse.sql import literal, quote

SPACES = " \u00a0\u202f'\u2019"
#: By decimal mark: what may stand between thousands.
GROUPING = {".": f"[,{SPACES}]", ",": f"[.{SPACES}]"}
NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{3}})+)(?:[{mark}][0-9]+)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    )
    for mark, grouping in GROUPING.items()
}


def number_sql(name: str, values: Mapping[str, int], declared: str | None) -> str | None:
    """SQL that respells the column's numbers, or None if they need nothing."""
    fits = {mark: {value for value in values if pattern.fullmatch(value)} for mark, pattern in NUMBER.items()}
    numbers = fits["."] | fits[","]
    if len(numbers) * 2 < len(values):
        return None
    point_only, comma_only = fits["."] - fits[","], fits[","] - fits["."]
    if declared == ",":
        # Codes such as 2.2 and 2.276 are not numbers of this file's kind.
        return None if len(point_only) > len(comma_only) else _respell(name, ",")
    if declared == ".":
        return _respell(name, ".")
    with_comma = {value for value in numbers if "," in value}
    if with_comma and len(point_only) <= len(comma_only):
        example = min(comma_only & with_comma or with_comma, key=values.__getitem__)
        raise Unreadable(
            f"column {name} has a comma in a number {_shape(example, values)}. "
            'Declare `decimal: ","` for decimal commas, `decimal: "."` if commas separate thousands, '
            f"or `as_written: [{name}]`"
        )
    # Spaces alone may be a phone number's; beside a decimal point they group thousands.
    grouped = (re.search(GROUPING["."], value) and re.search("[.,]", value) for value in fits["."])
    return _respell(name, ".") if any(grouped) else None


def refuse_points_in_doubt(columns: Mapping[str, Mapping[str, int]]) -> None:
    """Semicolons come from where 1.200 is twelve hundred. Any number such as 1.5 shows that it is not."""
    pointed = {
        name: [value for value in values if "." in value and NUMBER["."].fullmatch(value)]
        for name, values in columns.items()
    }
    if not all(NUMBER[","].fullmatch(value) for values in pointed.values() for value in values):
        return
    for name, values in pointed.items():
        if values and sum(bool(NUMBER[","].fullmatch(value)) for value in columns[name]) * 2 >= len(columns[name]):
            raise Unreadable(
                f"column {name} has a point that may separate thousands {_shape(values[-1], columns[name])}. "
                f'Declare `decimal: ","` if it does, `decimal: "."` if it does not, or `as_written: [{name}]`'
            )


def _shape(value: str, lines: Mapping[str, int]) -> str:
    return f"(shaped like {re.sub('[0-9]', '9', value)}, on line {lines[value]})"


def _respell(name: str, mark: str) -> str:
    column = quote(name)
    plain = f"replace(regexp_replace(trim({column}), {literal(GROUPING[mark])}, '', 'g'), ',', '.')"
    return (
        f"CASE WHEN regexp_full_match(trim({column}), {literal(NUMBER[mark].pattern)}) THEN {plain} ELSE {column} END"
    )
