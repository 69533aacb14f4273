"""Brings the site up to date. A page begins with a digest of what it shows, and is rendered only if that changed."""

import logging
from functools import partial

from tidegate import __version__
from tidegate.digest import digest
from tidegate.report import paths
from tidegate.report.evidence import export_first_rows
from tidegate.report.folder import Folder
from tidegate.report.front_page import front_page
from tidegate.report.layout import POLICY, Frame
from tidegate.report.result_page import docs_pages, result_page
from tidegate.report.results import Result, Results
from tidegate.report.snapshot import Snapshot, Table
from tidegate.report.standing import fate_of, standing_of
from tidegate.report.table_page import table_page

log = logging.getLogger(__name__)


class Site:
    def __init__(self, folder: Folder, frame: Frame, results: Results, *, rebuild: bool) -> None:
        self.folder, self.frame, self.results, self.rebuild = folder, frame, results, rebuild
        self.look = digest(__version__, POLICY, frame, sorted(results.masked), results.gather is None)
        #: The files of the results that were rendered now, by audit.
        self.made: dict[str, set[str]] = {}

    def update(self, snapshot: Snapshot) -> None:
        """A page is written after those that it links to, and pruned after those that link to it."""
        for table in snapshot.tables:
            stamps = [self._result(self.results.of(audit)) for audit in table.audits]
            self._table(table, stamps)
        self.folder.write(paths.FRONT, front_page(self.frame, snapshot, self.results))
        tables = {paths.table_page(table.name) for table in snapshot.tables}

        def is_wanted(path: str) -> bool:
            audit_id = paths.audit_of(path)
            return path in tables or (audit_id in self.results.by_id and path in self.made.get(audit_id, {path}))

        self.folder.prune(is_wanted)

    def _table(self, table: Table, result_stamps: list[str]) -> None:
        path, current = paths.table_page(table.name), table.current
        stamp = digest(self.look, standing_of(table), result_stamps, table.decisions[-1:], current)
        if self.rebuild or not self.folder.has(path, stamp):
            if current:
                self._export(self.results.of(current))
            self.folder.write(path, table_page(self.frame, table, self.results), stamp)

    def _result(self, result: Result) -> str:
        audit = result.audit
        path = paths.result_page(audit.audit_id)
        has_rows = audit.outcome != "pass" and result.is_stored
        stamp = digest(self.look, audit.audit_id, fate_of(result.table, audit.load_id), has_rows)
        if self.rebuild or not self.folder.has(path, stamp):
            self._export(result)
            docs = dict(docs_pages(self.frame, result))
            for docs_path, text in docs.items():
                self.folder.write(docs_path, text)
            self.folder.write(path, result_page(self.frame, result), stamp)
            self.made[audit.audit_id] = {path, *docs, *result.files.values()}
        return stamp

    def _export(self, result: Result) -> None:
        """Failing rows are offered for as long as their load is stored."""
        if result.audit.audit_id in self.made or not result.is_stored:
            return
        for position, check in result.problems:
            path = paths.failing_rows(result.audit.audit_id, position, check.plan_id)
            if not check.failing_rows_sql:
                continue
            try:
                if path not in self.folder.files:
                    self.folder.make(path, partial(export_first_rows, self.results.ledger.warehouse, check))
            except OSError:
                raise
            except Exception as error:  # Its query may read a table that is gone. The error could quote a value.
                log.warning("The failing rows of %s cannot be read again (%s).", check.plan_id, type(error).__name__)
            else:
                result.files[position] = path
