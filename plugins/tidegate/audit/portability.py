"""Refuses, by name and before any data moves, the checks that a warehouse's engine cannot run."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from tidegate.audit.classes import expectation_classes, find_class
from tidegate.errors import TidegateError
from tidegate.gx_duckdb.text_rules import is_python_only
from tidegate.project import Project
from tidegate.specs import Check, Spec
from tidegate.specs.model import is_sql_argument
from tidegate.warehouse import Warehouse
from tidegate.warehouse.sql import literal


def refuse_unportable(project: Project, specs: Iterable[Spec], warehouse: Warehouse) -> None:
    classes = expectation_classes(project)
    for spec in specs:
        if problem := _problem(warehouse, spec.asset.sql):
            raise spec.place.at("asset").error(f"The asset {spec.asset.name} is refused. {problem}")
        for check in spec.checks:
            name = find_class(check.type, classes).__name__
            problems = [warehouse.refused_checks.get(name), *(_problem(warehouse, sql) for sql in _queries(check))]
            if problem := next(filter(None, problems), None):
                raise check.place.at("type").error(f"{check.plan_id} ({name}) is refused. {problem}")


def _queries(check: Check) -> Iterator[str]:
    """A query for each piece of SQL, and each pattern, in a check's arguments."""
    for argument, value in check.kwargs.items():
        if is_sql_argument(argument) and isinstance(value, str):
            yield value.replace("{batch}", "batch") if argument.endswith("query") else f"SELECT ({value}\n)"
        elif argument in ("regex", "regex_list"):
            for regex in value if isinstance(value, list) else [value]:
                if isinstance(regex, str) and not is_python_only(regex):
                    yield f"SELECT regexp_matches(value, {literal(regex)})"


def _problem(warehouse: Warehouse, sql: str) -> str | None:
    # SQL that is broken on every engine is an error of its own check, at the gate.
    with suppress(ValueError):
        try:
            warehouse.to_dialect(sql)
        except TidegateError as error:
            return str(error)
    return None
