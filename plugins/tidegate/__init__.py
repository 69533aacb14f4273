"""Great Expectations gates around dlt and dbt, for Airflow 3."""

import os
from typing import TYPE_CHECKING

from tidegate.lazy import lazy_names

if TYPE_CHECKING:
    from tidegate.api import check, get_context

__all__ = ["check", "get_context"]
__version__ = "0.1.0"

# Each library reads its switch when it is first imported, so this comes before any of them.
for _switch, _off in {
    "GX_ANALYTICS_ENABLED": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    # Or dlt would import Airflow, and make it a home folder, to look for settings in its variables.
    "PROVIDERS__ENABLE_AIRFLOW_SECRETS": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
    "GCSFS_NO_TELEMETRY": "true",
}.items():
    os.environ.setdefault(_switch, _off)


__getattr__ = lazy_names(__name__, api=__all__)
