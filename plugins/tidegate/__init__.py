"""Great Expectations gates around dlt and dbt, for Airflow 3."""

import os

__version__ = "0.1.0"

# Each library reads its switch when it is first imported, so this comes before any of them.
for _switch, _off in {
    "GX_ANALYTICS_ENABLED": "false",
    "RUNTIME__DLTHUB_TELEMETRY": "false",
    "DBT_SEND_ANONYMOUS_USAGE_STATS": "false",
}.items():
    os.environ.setdefault(_switch, _off)
