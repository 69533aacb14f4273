"""Public names that are imported on first use, since GX and Airflow take seconds to load."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any


def lazy_names(package: str, **names_by_module: Collection[str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`, which finds each name in one of its modules."""

    def find(name: str) -> Any:
        for module, names in names_by_module.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
