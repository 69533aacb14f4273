"""URLs, which can hold secrets anywhere but in their host."""

from collections.abc import Iterable

from tidegate.errors import without_secrets
from tidegate.warehouse.address import connection_options

#: Shorter values, such as `1` or `on`, would garble a message and hide nothing.
SHORTEST_SECRET = 3


def masked(text: str, secrets: Iterable[str]) -> str:
    """A library's error, with no password, no query and none of `secrets`."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= SHORTEST_SECRET:
            text = text.replace(secret, "***")
    return without_secrets(text)


def airflow_extras(uri: str) -> dict[str, str]:
    """The `extra` of a connection, which Airflow writes into the URI's query."""
    extras = connection_options(uri)
    return {name: str(value) for name, value in extras.items() if not isinstance(value, dict | list | None)}
