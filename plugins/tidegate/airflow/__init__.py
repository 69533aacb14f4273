"""Operators, task groups and DAG factories. Each name is imported when it is first used."""

from importlib import import_module
from typing import Any

_MODULES = {
    "dags": ("daily_dag", "backfill_dag", "release_dag", "rollback_dag"),
    "groups": ("table_group", "marts_group"),
    "assets": ("published_asset",),
    "closing": ("ReportOperator", "VerdictOperator"),
    "operators": (
        "IngestOperator",
        "GateOperator",
        "RouteOperator",
        "PublishOperator",
        "QuarantineOperator",
        "DbtRunOperator",
        "DbtTestOperator",
        "ValidateOperator",
        "ReleaseOperator",
        "RollbackOperator",
    ),
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
