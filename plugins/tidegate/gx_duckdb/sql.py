"""Small pieces of SQL text, in DuckDB's dialect."""

import math
import re
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from string import Formatter


def quote(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def name_parts(dotted: str) -> list[str]:
    """`db."my.schema"` has two."""
    return [bare or quoted.replace('""', '"') for quoted, bare in re.findall(r'"((?:[^"]|"")+)"|([^.]+)', dotted)]


def table_name(table: str, schema: str | None) -> str:
    return ".".join(map(quote, [*name_parts(schema or ""), table]))


def subquery(select: str) -> str:
    select = select.strip().rstrip("; \t\r\n")
    # A closing comment would swallow the bracket.
    return f"({select}\n)" if "--" in select else f"({select})"


def literal(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case bool():
            return str(value).upper()
        case float() if not math.isfinite(value):
            return f"CAST('{value}' AS DOUBLE)"
        case int() | float() | Decimal():
            return str(value)
        case datetime():
            return f"CAST('{value.isoformat(' ')}' AS {'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'})"
        case date():
            return f"CAST('{value.isoformat()}' AS DATE)"
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def all_of(conditions: Iterable[str | None]) -> str:
    return "(" + (" AND ".join(filter(None, conditions)) or "TRUE") + ")"


def any_of(conditions: Iterable[str | None]) -> str:
    return "(" + (" OR ".join(filter(None, conditions)) or "FALSE") + ")"


def is_in(expression: str, literals: Iterable[str]) -> str:
    listed = ", ".join(literals)
    return f"{expression} IN ({listed})" if listed else "FALSE"


def untrue(condition: str) -> str:
    """False or unknown: SQL's plain NOT would let an unknown row through."""
    return f"NOT coalesce({condition}, FALSE)"


_KEYWORDS_AFTER_A_TABLE = frozenset(
    "anti asof cross except fetch full group having inner intersect join left limit natural offset on order "  # noqa: SIM905
    "pivot positional qualify right semi tablesample union unpivot using where window".split()
)


def fill_batch(query: str, batch: str) -> str:
    """Put the batch's SELECT in place of `{batch}`, named unless the query names it. `{{` is a brace, as in GX."""
    pieces = list(Formatter().parse(query))
    text, named = "", 0
    for index, (before, field, _, _) in enumerate(pieces):
        text += before
        if field is None:
            continue
        if field != "batch":
            raise ValueError(f"The query holds {{{field}}}, but only {{batch}} is filled. Write a brace as {{{{.")
        after = "".join(piece[0] for piece in pieces[index + 1 : index + 2]).split()
        has_alias = bool(after) and (after[0][0].isalpha() or after[0][0] in '_"')
        text += subquery(batch)
        if not has_alias or after[0].lower().partition("(")[0] in _KEYWORDS_AFTER_A_TABLE:
            text += f" AS subselect{named or ''}"
            named += 1
    return text.strip().rstrip("; \t\r\n")
