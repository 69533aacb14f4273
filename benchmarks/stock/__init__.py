"""The macro pipeline as an engineer would build it from stock parts, and an empty DAG of the same shape."""

from collections.abc import Sequence
from pathlib import Path


def write_empty_dag(folder: Path, tables: Sequence[str], *, dbt: bool) -> None:
    (folder / "empty.py").write_text(
        '"""An Airflow DAG whose tasks do nothing."""\n'
        "from benchmarks.stock.shape import Steps, shaped_dag\n"
        f"dag = shaped_dag('empty', {list(tables)}, Steps(), dbt={dbt})\n"
    )


def empty_project(root: Path, tables: Sequence[str], *, dbt: bool) -> Path:
    (root / "dags").mkdir(parents=True)
    (root / "tidegate.yml").touch()
    write_empty_dag(root / "dags", tables, dbt=dbt)
    return root
