"""Sends checks' results to OpenMetadata, through its REST API."""

from typing import TYPE_CHECKING

from tidegate.lazy import lazy_names

if TYPE_CHECKING:
    from tidegate.report.openmetadata.action import OpenMetadataAction

__all__ = ["OpenMetadataAction"]


# The action imports GX, which a run that sends from its ledger does without.
__getattr__ = lazy_names(__name__, action=__all__)
