"""One module a tool. Each runs in that tool's environment, so what they share needs only the standard library."""

import json
import resource
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

Check = dict[str, Any]
MAX_RUNS = 3
ENOUGH_SECONDS = 2.5


def contend(failed_checks: Callable[[str, list[Check]], list[str]]) -> None:
    """Time a tool from opening the database to naming the checks that failed. A first run loads its libraries."""
    job = json.load(sys.stdin)
    failed_checks(job["warm_up"], job["checks"])
    seconds: list[float] = []
    while len(seconds) < MAX_RUNS and sum(seconds) < ENOUGH_SECONDS:
        started = perf_counter()
        failed = failed_checks(job["database"], job["checks"])
        seconds.append(perf_counter() - started)
    print()  # Ends any progress bar that the tool drew.
    print(json.dumps({"seconds": median(seconds), "peak_bytes": peak_bytes(), "failed": failed}))


def as_expectation(check: Check) -> tuple[str, dict[str, Any]]:
    """The check's GX type and arguments."""
    column = {"column": check.get("column")}
    match check["kind"]:
        case "has_columns":
            return "ExpectTableColumnsToMatchSet", {"column_set": check["columns"], "exact_match": False}
        case "not_null":
            return "ExpectColumnValuesToNotBeNull", column
        case "length" if check["min"] == check["max"]:
            return "ExpectColumnValueLengthsToEqual", column | {"value": check["min"]}
        case "length":
            return "ExpectColumnValueLengthsToBeBetween", column | {
                "min_value": check["min"],
                "max_value": check["max"],
            }
        case "unique":
            return "ExpectCompoundColumnsToBeUnique", {"column_list": check["columns"]}
        case "in_set":
            return "ExpectColumnValuesToBeInSet", column | {"value_set": check["values"]}
        case "regex":
            return "ExpectColumnValuesToMatchRegex", column | {"regex": check["pattern"]}
    return "ExpectTableRowCountToBeBetween", {"min_value": check["rows"]}


def peak_bytes() -> int:
    if sys.platform == "linux":  # There, getrusage also counts what the parent held when it started this process.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
