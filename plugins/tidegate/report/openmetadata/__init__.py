"""Sends checks' results to OpenMetadata, through its REST API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tidegate.report.openmetadata.action import OpenMetadataAction

__all__ = ["OpenMetadataAction"]


def __getattr__(name: str) -> Any:
    """The action imports GX, which a run that sends from its ledger does without."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.action"), name)
