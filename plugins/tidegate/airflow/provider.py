"""Lists Tidegate among Airflow's providers."""

from typing import Any

from tidegate import __version__


def get_provider_info() -> dict[str, Any]:
    return {
        "package-name": "tidegate",
        "name": "Tidegate",
        "description": "Great Expectations gates around dlt and dbt.",
        "versions": [__version__],
        "extra-links": ["tidegate.airflow.links.ResultLink"],
    }
