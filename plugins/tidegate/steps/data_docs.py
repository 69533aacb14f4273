"""Renders Data Docs at the gate, where GX is loaded anyway, and keeps them in the ledger."""

from typing import Any

from tidegate.report.parts import SpecDocs
from tidegate.specs import Spec
from tidegate.steps.run import Run
from tidegate.warehouse.ledger import Ledger
from tidegate.warehouse.records import ReportPart


class DataDocs:
    """Gathers one audit's documents."""

    def __init__(self) -> None:
        self.by_spec: dict[str, SpecDocs] = {}

    def add(self, spec: Spec, suite: Any, validation: Any) -> None:
        from tidegate.report.data_docs import render_docs

        self.by_spec[spec.name] = render_docs(suite, validation)

    def keep(self, run: Run, ledger: Ledger, audit_id: str) -> None:
        ledger.append(ReportPart(audit_id, "data_docs", tuple(sorted(run.masks.declared)), self.by_spec))
