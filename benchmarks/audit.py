"""Times Tidegate's audit beside its peers, on synthetic tables of the Labour Force Survey's shape.

Each peer runs in its own environment under .tidegate/bench/, where the tables are kept too.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.audit_cases import CASES, WARM_UP, Case
from benchmarks.measure import HOME, ROOT

#: Each contender's title, and what its environment holds beside our version of DuckDB.
CONTENDERS = {
    "ours": ("Tidegate", None),
    "soda": ("Soda Core", ["soda-duckdb==4.28.0"]),
    "patched_gx": ("GX, least patch", [f"great-expectations=={version('great-expectations')}", "duckdb-engine"]),
    "point_blank": ("Pointblank", ["pointblank[duckdb]==1.1.1", "importlib_resources", "polars"]),
    "by_hand": ("SQL by hand", []),
}
NO_TELEMETRY = {"SODA_CORE_TELEMETRY_ENABLED": "false", "GX_ANALYTICS_ENABLED": "false"}
PATIENCE_SECONDS = 45
#: It takes too long on the others.
POINTBLANK_CASES = ("boundary", "small")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--tools", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the rows of each large table")
    asked = parser.parse_args()
    pythons = {tool: python_for(tool) for tool in dict.fromkeys(["ours", *asked.tools])}
    results = {}
    for name in asked.cases:
        case = CASES[name].scaled(asked.scale)
        tools = [tool for tool in pythons if tool != "point_blank" or name in POINTBLANK_CASES]
        results[case] = {tool: measure(tool, pythons[tool], case) for tool in tools}
    print("Seconds, and in brackets Tidegate's time as a share of each:\n")
    print(table(results, list(pythons), _seconds))
    print("\nPeak memory of the process, in GB:\n")
    print(table(results, list(pythons), lambda found, _: f"{found['peak_bytes'] / 1e9:.2f}"))


def python_for(tool: str) -> Path:
    if (packages := CONTENDERS[tool][1]) is None:
        return Path(sys.executable)
    python = HOME / tool / "bin/python"
    uv = shutil.which("uv", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if uv is None:
        sys.exit("The peers are installed with uv, which is not on the PATH.")
    if not python.exists():
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, HOME / tool], check=True)
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", str(python)]
    subprocess.run([*install, f"duckdb=={version('duckdb')}", *packages], check=True)
    return python


def measure(tool: str, python: Path, case: Case) -> dict[str, Any] | None:
    """None if it ran out of patience. A tool that gets the verdict wrong stops the benchmark."""
    job = {"warm_up": str(WARM_UP.database(HOME)), "database": str(case.database(HOME)), "checks": case.checks}
    print(f"{case.title}: {CONTENDERS[tool][0]}", file=sys.stderr)
    try:
        done = subprocess.run(
            [python, "-m", f"benchmarks.contenders.{tool}"],
            input=json.dumps(job),
            cwd=ROOT,
            env=os.environ | NO_TELEMETRY,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return None
    if done.returncode:
        sys.exit(done.stderr)
    found: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if set(found["failed"]) != case.failing:
        sys.exit(f"{tool} failed {found['failed']}, where {sorted(case.failing)} should fail.")
    return found


def table(results: dict[Case, dict[str, Any]], tools: list[str], cell: Any) -> str:
    lines = [["case", *(CONTENDERS[tool][0] for tool in tools)], ["---"] * (len(tools) + 1)]
    for case, found in results.items():
        cells = {
            tool: cell(own, found["ours"]) if own else f"stopped at {PATIENCE_SECONDS} s" for tool, own in found.items()
        }
        lines.append([case.title, *(cells.get(tool, "not run") for tool in tools)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _seconds(found: dict[str, Any], ours: dict[str, Any] | None) -> str:
    share = f" ({ours['seconds'] / found['seconds']:.2f})" if ours and ours is not found else ""
    return f"{found['seconds']:.3g}{share}"


if __name__ == "__main__":
    main()
