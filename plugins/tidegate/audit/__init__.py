"""Judges data by its specs. GX is imported only when `audit` or `validate_specs` is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tidegate.audit.scope import Scope

if TYPE_CHECKING:
    from tidegate.audit.arguments import validate_specs
    from tidegate.audit.gate import audit

__all__ = ["Scope", "audit", "validate_specs"]
_MODULES = {"audit": "gate", "validate_specs": "arguments"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
