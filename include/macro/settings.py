"""Reads a provider's settings the dlt way: from the environment, .dlt/secrets.toml or .dlt/config.toml."""

from pathlib import Path
from typing import Any, TypeVar

import dlt
from dlt.common.configuration.exceptions import ConfigValueCannotBeCoercedException

from tidegate.errors import TidegateError
from tidegate.project import fill_variables

T = TypeVar("T")


def setting(root: Path, name: str, default: T) -> T:
    """The value of `sources.<name>`, of the default's type."""
    value = _look_up(dlt.config, root, name, type(default))
    return default if value is None else value


def secret(root: Path, name: str) -> str:
    """The value of `sources.<name>`, or an empty text. config.toml may point at it with ${VAR}."""
    return (_look_up(dlt.secrets, root, name, str) or _look_up(dlt.config, root, name, str) or "").strip()


def _look_up(store: Any, root: Path, name: str, kind: type) -> Any:
    # By its full name: injection into arguments falls back to a bare API_KEY, which belongs to some other service.
    try:
        return fill_variables(store.get(f"sources.{name}", kind), root)
    except ConfigValueCannotBeCoercedException:
        pass  # Raised below, so that the message with the value in it is not chained.
    raise TidegateError(f"The setting sources.{name} must be a {kind.__name__}. Nothing was fetched.")
