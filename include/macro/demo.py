"""The demo's story."""

import os
from collections.abc import Iterator
from datetime import date, timedelta

from include.macro.synthetic import FAULTS, serve


def days() -> Iterator[tuple[str, bool]]:
    """Serve each day in turn, and yield its title and whether its data is good."""
    today = date.today()
    # The LFS comes out on the 8th, so the day before its last release has the month before.
    release = today.replace(day=8) if today.day >= 8 else (today.replace(day=1) - timedelta(days=1)).replace(day=8)
    with serve(release - timedelta(days=1)) as providers:
        os.environ.update(providers.settings)
        yield "A good day", True
        providers.move_to(today, fault="rate-x10")
        yield f"A bad release: {FAULTS['rate-x10']}", False
