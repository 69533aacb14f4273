"""The `report` setting."""

from pathlib import Path

import msgspec

from tidegate.errors import TidegateError
from tidegate.project import SETTINGS_FILE, Project


class ReportSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    folder: str = "gx/uncommitted/data_docs"
    bucket: str | None = None
    #: Shown at the top of every page.
    notice: str = ""


def report_settings(project: Project) -> ReportSettings:
    given = {name: value for name, value in project.settings.report.items() if value is not None}
    try:
        return msgspec.convert(given, ReportSettings)
    except msgspec.ValidationError as error:
        known = ", ".join(ReportSettings.__struct_fields__)
        raise TidegateError(f"{SETTINGS_FILE}, under report: {error}. Its settings are {known}.") from None


def report_folder(project: Project) -> Path:
    return project.root / Path(report_settings(project).folder).expanduser()
