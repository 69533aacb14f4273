"""Finds and rewrites the names of tables that a node's SQL spells out, where `ref` or `source` would be usual."""

import re
from collections.abc import Callable, Mapping

SPELLED_OUT = re.compile(r'(?<![\w."])(?:"?\w+"?\.)??"?(?P<schema>\w+)"?\."?(?P<table>\w+)\b"?(?![\w.])')
_JINJA = r"\{\{.*?\}\}|\{%.*?%\}"
_INERT = r"--[^\n]*|/\*.*?\*/|\{#.*?#\}|'(?>\{\{.*?\}\}|[^'])*+'"
_NOT_SQL = re.compile(f"{_JINJA}|{_INERT}", re.DOTALL)
_TOKEN = re.compile(rf"(?P<jinja>{_JINJA})|{_INERT}|(?P<lead>\b(?i:from|join)\s+)?{SPELLED_OUT.pattern}", re.DOTALL)
_SCHEMA_VARIABLE = re.compile(r'\{\{\s*(target\.|this\.)?schema\s*\}\}(?=\w*"?\.)')
_SOURCE = r"""\{\{\s*source\(\s*['"](?P<source>\w+)['"]\s*,\s*['"](?P<name>\w+)['"]\s*\)\s*\}\}"""
_CLAUSES = "where|join|inner|left|right|full|cross|natural|on|using|group|order|limit|qualify|union|except|intersect"
_WITHOUT_ALIAS = re.compile(
    rf"(?:\bfrom|\bjoin|,)\s*(?:{_SOURCE}|{SPELLED_OUT.pattern})"
    rf"(?=(?:\s|--[^\n]*+|\{{%.*?%\}})*+(?:[,)]|\Z|(?:{_CLAUSES})\b))",
    re.IGNORECASE,
)


def with_schemas(code: str, target: str, own: str) -> str:
    """`code` with `{{ target.schema }}.x` and `{{ this.schema }}.x` spelled out."""
    return _SCHEMA_VARIABLE.sub(lambda match: target if match[1] == "target." else own, code)


def spelled_out(code: str) -> set[str]:
    """The names, in lower case, that `respell` could replace in the SQL of `code`."""
    is_table = _table_test(code)
    return {_name(match) for match in _TOKEN.finditer(code) if is_table(match)}


def respell(code: str, names: Mapping[str, str], *, in_jinja: bool = False) -> str:
    """`code` with each public name (the keys, in lower case) replaced. Strings and comments stay as they are."""
    is_table = _table_test(code)

    def in_string(match: re.Match[str]) -> str:
        mark = '"' if _is_one_quoted_word(match) else ""
        return f"{mark}{names[_name(match)]}{mark}" if _name(match) in names else match[0]

    def replaced(match: re.Match[str]) -> str:
        if match["jinja"] and in_jinja:
            return SPELLED_OUT.sub(in_string, match[0])
        return f"{match['lead'] or ''}{names[_name(match)]}" if is_table(match) and _name(match) in names else match[0]

    return _TOKEN.sub(replaced, code)


def keeping_names(code: str, sources: Mapping[tuple[str, str], str], raw: Mapping[str, str]) -> str:
    """A load is stored under another name, so `orders.id` works only if the raw table is given its own as an alias."""

    def aliased(match: re.Match[str]) -> str:
        public = sources.get((match["source"], match["name"]), "") if match["source"] else _name(match)
        table = public.partition(".")[2]
        is_needed = public in raw and re.search(rf'(?<![\w."])"?{table}"?\.', code, re.IGNORECASE)
        return f"{match[0]} as {table}" if is_needed else match[0]

    return _WITHOUT_ALIAS.sub(aliased, code)


def _table_test(code: str) -> Callable[[re.Match[str]], bool]:
    """Where a schema's name is also a word of its own, it may be an alias, and `name.x` a column."""
    words = set(re.findall(r'\b\w++(?!"?\.)', _NOT_SQL.sub(" ", code).lower()))

    def is_table(match: re.Match[str]) -> bool:
        if not match["schema"] or _is_one_quoted_word(match):
            return False
        return bool(match["lead"]) or match["schema"].lower() not in words

    return is_table


def _is_one_quoted_word(match: re.Match[str]) -> bool:
    return match[0].endswith(f'"{match["schema"]}.{match["table"]}"')


def _name(match: re.Match[str]) -> str:
    return f"{match['schema']}.{match['table']}".lower()
