"""The demo's story."""

import os
import re
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from include.macro.synthetic import FAULTS, serve

#: The least size of a whole table, in the checks B07, C07 and G07.
LEAST_ROWS = re.compile(r"(?<=min_value: )\d+(?=\}\n\s+meta:\s+\{?plan_id: [BCG]07\b)")


def days(root: Path) -> Iterator[tuple[str, bool]]:
    """Serve each day in turn, and yield its title and whether its data is good."""
    # The synthetic tables are far smaller than the real ones, so the demo's copy of the specs asks for less.
    for spec in root.glob("gx/specs/incoming/*.yml"):
        spec.write_text(LEAST_ROWS.sub("100", spec.read_text()))
    today = date.today()
    with serve(today - timedelta(days=1)) as providers:
        os.environ.update(providers.settings)
        yield "A good day", True
        providers.move_to(today, fault="rate-x10")
        yield f"A bad release: {FAULTS['rate-x10']}", False
