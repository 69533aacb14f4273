"""Times each command as a whole process: the quick ones on the demo's project, the rest once on a small one."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks import inputs, measure
from benchmarks.measure import ratio_row, tidegate

QUICK = ("--help", "status", "quarantine list")
REPEATS = 9


def quick_commands(root: Path) -> None:
    def seconds(command: str) -> float:
        return tidegate(root, *command.split()).seconds

    def importing() -> float:
        return measure.python("-c", "import duckdb").seconds

    floor, *own = measure.medians([importing, *(partial(seconds, one) for one in QUICK)], REPEATS)
    for command, found in zip(QUICK, own, strict=True):
        ratio_row(f"`tidegate {command}`", found, "importing DuckDB", floor, 3)


def other_commands(root: Path) -> Iterator[tuple[str, float]]:
    def timed(command: str, *more: object, note: str = "", code: int = 0) -> tuple[str, float]:
        folder = root if root.exists() else root.parent
        return f"`tidegate {command}`{note}", tidegate(folder, *command.split(), *more, codes=[code]).seconds

    def held() -> str:
        return json.loads(tidegate(root, "quarantine", "list", "--json").output)["quarantine"][0]["name"]

    yield timed("init", root, "--empty")
    (table,) = inputs.small_tables(root, 1)
    yield timed("run", note=", the first")
    for command in ("validate", "profile", "drill"):
        yield timed(command, table)
    yield timed("doctor")
    yield timed("docs", "--no-open")
    inputs.small_tables(root, 1, rows=50)
    yield timed("run", note=", which quarantines", code=1)
    yield timed("quarantine show", name := held())
    yield timed("quarantine export", name)
    yield timed("quarantine release", name, "--reason", "to time it")
    yield timed("rollback", table, "--reason", "to time it")
    yield timed("quarantine discard", held())
    yield timed("add", f"{table}.csv", "--name", "added")


def main() -> None:
    measure.asked_scale(__doc__)
    measure.heading(*measure.TARGETS)
    with measure.scratch() as folder:
        demo = tidegate(folder, "demo").seconds
        quick_commands(folder / "demo")
        measure.time_rows([("`tidegate demo`", demo)])
        measure.time_rows(other_commands(folder / "small"))


if __name__ == "__main__":
    main()
