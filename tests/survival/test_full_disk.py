"""A real disk that fills up: a small tmpfs."""

import os
import shutil
from pathlib import Path

import pytest

from tests.survival.forks import at_once, mount_small_disk
from tests.survival.weather import run_day
from tidegate.errors import TemporaryError

pytestmark = pytest.mark.xdist_group("survival")


def _fill_at(day, points):
    """Leave so many kilobytes free as a step begins. Returns what the run said each time, once it has recovered."""
    mount_small_disk(day.root.parent / "disk", 64)
    day.root = day.root.parent / "disk" / "project"
    ballast, said = day.root.with_name("ballast"), []
    for step, spare in points:
        project, steps = day.begin(), iter(range(len(day.phases)))

        def fill(phase, step=step, spare=spare, steps=steps):
            if next(steps) == step:
                with ballast.open("wb") as file:
                    os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(day.root).free - spare * 1024)

        try:
            said.append(run_day(project, fill))
        except Exception as error:
            said.append(f"{type(error).__name__}: {error}" if not isinstance(error, TemporaryError) else str(error))
        ballast.unlink()
        day.assert_recovers()
    return said


def assert_survives(served, day, points):
    Path(day.root.parent, "disk").mkdir(exist_ok=True)
    (said,) = served(at_once, (_fill_at, day, points))
    stopped = [told for told in said if told != day.ending.outcomes]
    assert stopped
    assert [told for told in stopped if "The disk is full" not in told or "Free some space" not in told] == []


@pytest.mark.slow
def test_a_full_disk_is_named_and_changes_nothing(served, days):
    day = days["bad"]
    last_publish = len(day.phases) - 2
    points = [(0, 16), (day.phases.index("publish"), 0), (day.phases.index("dbt"), 0), (last_publish, 64)]
    assert_survives(served, day, points)


@pytest.mark.soak
@pytest.mark.parametrize("kind", ["first", "bad"])
def test_a_disk_that_fills_at_any_step_changes_nothing(served, days, kind):
    day = days[kind]
    spares = (0, 8, 600) if kind == "bad" else (4, 0, 2000)
    assert_survives(served, day, [(step, spares[step % 3]) for step in range(len(day.phases))])
