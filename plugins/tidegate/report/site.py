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
from tidegate.report.standing import Standing, fate_of, standings_of
from tidegate.report.table_page import table_page

log = logging.getLogger(__name__)


class Site:
    def __init__(self, folder: Folder, frame: Frame, results: Results, *, rebuild: bool) -> None:
        self.folder, self.frame, self.results, self.rebuild = folder, frame, results, rebuild
        self.look = digest(__version__, POLICY, frame, sorted(results.masked.declared), results.gather is None)

    def update(self, snapshot: Snapshot) -> None:
        """A page is written after those that it links to, and pruned after those that link to it."""
        standings = standings_of(snapshot.tables, quote_checks=not self.results.masks_are_new)
        for table in snapshot.tables:
            stamps = [self._result(self.results.of(audit)) for audit in table.audits]
            self._table(table, standings[table.name], stamps)
        self.folder.write(paths.FRONT, front_page(self.frame, snapshot, standings, self.results))
        tables = {paths.table_page(table.name) for table in snapshot.tables}
        self.folder.prune(lambda path: path in tables or paths.audit_of(path) in self.results.by_id)

    def _table(self, table: Table, standing: Standing, result_stamps: list[str]) -> None:
        path, current = paths.table_page(table.name), table.current
        stamp = digest(self.look, standing, result_stamps, table.decisions[-1:], current)
        if self.rebuild or not self.folder.has(path, stamp):
            if current:
                self._export(self.results.of(current))
            self.folder.write(path, table_page(self.frame, table, standing, self.results), stamp)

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
            # Before the stamp, so that a kill cannot leave a file with values that are masked now.
            own = {path, *docs, *result.files.values()}
            self.folder.prune(lambda other: other in own or paths.audit_of(other) != audit.audit_id)
            self.folder.write(path, result_page(self.frame, result), stamp)
        return stamp

    def _export(self, result: Result) -> None:
        """Failing rows are offered for as long as their load is stored."""
        if not result.is_stored:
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
