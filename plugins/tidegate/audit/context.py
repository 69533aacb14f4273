"""GX's context, built in memory so that no run writes to a project's files."""

from great_expectations.data_context import EphemeralDataContext
from great_expectations.data_context.data_context.context_factory import project_manager, set_context
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.exceptions.exceptions import DataContextRequiredError

DATASOURCE = "warehouse"


def new_context() -> EphemeralDataContext:
    """Unlike `gx.get_context()`, this leaves alone the context that the caller's own GX code is using."""
    context = EphemeralDataContext(
        DataContextConfig(
            store_backend_defaults=InMemoryStoreBackendDefaults(),
            progress_bars=ProgressBarsConfig(globally=False),
            analytics_enabled=False,
        )
    )
    try:
        project_manager.get_current_project()
    except DataContextRequiredError:
        set_context(context)  # GX validates nothing unless some context is current.
    return context
