"""Runs dbt through airflow-dbt-python."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from airflow_dbt_python.hooks.dbt import DbtHook
from dbt.contracts.project import ProjectFlags

from tidegate.steps.dbt.invoke import Prepare


class AsideDbtHook(DbtHook):
    """Lets the caller redirect the parsed manifest before dbt runs it."""

    def __init__(self, options: dict[str, Any], prepare: Prepare | None) -> None:
        super().__init__()
        self.options, self.prepare = options, prepare

    @contextmanager
    def dbt_directory(self, config: Any, **_: Any) -> Iterator[str]:
        # dbt's output goes to a scratch folder, so the project needs no copy, and no fs_default connection.
        yield config.project_dir

    def get_dbt_task_config(self, command: str, **options: Any) -> Any:
        config = super().get_dbt_task_config(command, **options)
        config.target_path = self.options["target_path"]
        config.indirect_selection = "empty"
        # The hook leaves unset what the dbt command would default, and so refuses projects that dbt accepts.
        for flag, default in ProjectFlags().project_only_flags.items():
            if getattr(config, flag, None) is None:
                setattr(config, flag, default)

        def create_prepared_task(*args: Any) -> Any:
            # dbt writes the configuration out as JSON, so this function must not stay on it.
            del config.create_dbt_task
            task, runtime_config = config.create_dbt_task(*args)
            if self.prepare:
                self.prepare(task.manifest)
            return task, runtime_config

        config.create_dbt_task = create_prepared_task
        return config


def run_dbt(command: str, options: dict[str, Any], prepare: Prepare | None = None) -> Any:
    flags = {
        # The hook reads none of dbt's environment variables for telemetry.
        "send_anonymous_usage_stats": False,
        "partial_parse": True,
        "write_json": False,
        "use_colors": False,
        "warn_error": False,
    }
    return AsideDbtHook(options, prepare).run_dbt_task(command, **flags, **options).run_results
