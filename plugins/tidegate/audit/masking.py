"""Keeps the values of masked columns out of everything that a check reports."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tidegate.audit.batches import Rows
from tidegate.audit.comparison import mentioned
from tidegate.errors import TidegateError
from tidegate.specs import Spec
from tidegate.specs.model import is_sql_argument

MASK = "(masked)"
#: Raised before any row is read, so they can quote only the spec.
_SAFE_ERROR = re.compile(r"(Binder|Parser|Catalog) Error")


@dataclass(frozen=True)
class Mask:
    """What one check may show."""

    spec: Spec
    #: In lower case, from every spec: a second spec on the same data must not show what the first hides.
    names: frozenset[str]
    rows: Rows | None
    arguments: dict[str, Any]
    from_gx: bool

    @cached_property
    def hides_findings(self) -> bool:
        """True if the check's observed value or note could be made of masked values."""
        if not self.names:
            return False
        named = repr([value for name, value in self.arguments.items() if name != "published"])
        if self.lost or self._mentioned_in(named) or self._mentioned_in(self.spec.asset.query or ""):
            return True
        # SQL, and the code of an Expectation that is not GX's, can reach a column without naming it.
        return bool((self._check_sql or not self.from_gx) and self.names & self._batch_columns)

    @cached_property
    def lost(self) -> list[str]:
        """Masked columns that the data lacks. They may be there under another name."""
        if not self.spec.masked_columns:
            return []
        return [name for name in self.spec.masked_columns if name.lower() not in self._batch_columns]

    def hidden(self, columns: Iterable[str]) -> tuple[str, ...]:
        """Which of the columns of a check's failing rows to hide."""
        if not self.hides_findings:
            return tuple(name for name in columns if name.lower() in self.names)
        plain = set() if self.lost else self._batch_columns - self.names - self._made_up_columns()
        return tuple(name for name in columns if name.lower() not in plain)

    def error(self, text: str) -> str:
        if not self.names or _SAFE_ERROR.match(text):
            return text
        kind = re.match(r"[A-Za-z ]{1,30}Error(?=:)", text)
        return f"{kind[0] if kind else 'An error'}, whose text is left out since it may quote a masked value."

    @cached_property
    def _batch_columns(self) -> set[str]:
        return {name.lower() for name in self.rows.columns} if self.rows else set()

    @property
    def _check_sql(self) -> list[str]:
        return [value for name, value in self.arguments.items() if is_sql_argument(name) and isinstance(value, str)]

    def _made_up_columns(self) -> set[str]:
        """Names that the SQL gives to expressions, any of which could hold a masked value."""
        from tidegate.specs.sql import aliases_in

        query = self.spec.asset.query or ""
        try:
            texts = [*self._check_sql, query] if self._mentioned_in(query) else self._check_sql
            return {name for sql in texts for name in aliases_in(sql)}
        except TidegateError:
            return self._batch_columns

    def _mentioned_in(self, text: str) -> bool:
        return bool(mentioned(self.names, text.replace("\\n", " ").replace("\\t", " ")))
