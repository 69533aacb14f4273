"""One injected fault, and the check that would catch it."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

import msgspec

from tidegate.audit.drill.target import Target


class Remedy(msgspec.Struct, frozen=True):
    type: str
    kwargs: dict[str, Any] = {}
    #: What the user must supply, or weigh.
    note: str = ""


@dataclass(frozen=True)
class Damage:
    #: What was done and where. It names rows and columns, and never a value.
    what: str
    #: Selects the damaged delivery.
    sql: str
    remedy: Remedy


Fault = Callable[[Target, Random], Damage]
