"""Kills a day's run partway through a chosen step."""

import multiprocessing
import os
import tempfile
import time
from itertools import pairwise

from tests.pipeline import Pipeline
from tests.survival.forks import PATIENCE, Fork
from tests.survival.weather import run_day

OVER = "over"


def _victim(root, temp, tell):
    os.environ["TMPDIR"] = tempfile.tempdir = str(temp)
    try:
        run_day(Pipeline(root), lambda phase: tell.send((phase, time.monotonic())))
    finally:
        tell.send((OVER, time.monotonic()))


def _start(root, temp):
    marks, tell = multiprocessing.Pipe(duplex=False)
    with tell:
        return Fork(_victim, root, temp, tell), marks


def _read_to_end(marks):
    try:
        while True:
            yield marks.recv()
    except EOFError:
        return


def time_steps(root, temp):
    """How many seconds each step takes in a fresh process."""
    victim, marks = _start(root, temp)
    victim.result()
    return [end - start for (_, start), (_, end) in pairwise(_read_to_end(marks))]


def kill_during(root, temp, step, seconds):
    """Send SIGKILL this long after a step begins. Returns the phase that it really landed in."""
    victim, marks = _start(root, temp)
    try:
        for _ in range(step + 1):
            assert marks.poll(PATIENCE)
            phase, began = marks.recv()
        time.sleep(max(0, began + seconds - time.monotonic()))
    finally:
        victim.kill()
    return [phase, *(later for later, _ in _read_to_end(marks))][-1]
