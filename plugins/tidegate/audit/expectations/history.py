"""What was published must still be there, and still say the same."""

from typing import ClassVar

from great_expectations.compatibility import pydantic

from tidegate.audit.comparison import Comparison
from tidegate.audit.expectations.base import Loads, SeriesExpectation
from tidegate.audit.expectations.probes import Probe, apart


def _past(comparison: Comparison, chosen: str, failing: str) -> Probe:
    """Rows in periods that did not change are judged by their digests, and so count as judged."""
    values = {"value": "value", "published_value": "published_value"} if comparison.value else {}
    return Probe(
        comparison=comparison,
        source=comparison.past,
        judged=chosen,
        failing=failing,
        shown=comparison.named(period="period", **values),
        also={"judged": f"(SELECT sum(CASE WHEN {chosen} THEN published_rows END) FROM tg_series)"},
    )


class ExpectSeriesToBeKept(SeriesExpectation):
    description: str | None = "Every published series is still there."
    fault: ClassVar[str] = "published series are gone"

    def compare(self, comparison: Comparison, loads: Loads) -> Probe:
        return Probe(
            comparison=comparison,
            source="tg_series",
            judged=comparison.chosen(self.where_sql, among_published=True),
            failing="NOT kept",
            shown=comparison.named(period="published_period"),
        )


class ExpectHistoryToBeKept(SeriesExpectation):
    """A row that was published blank may go: nothing is lost with it."""

    description: str | None = "Every published value still has its row."
    fault: ClassVar[str] = "published rows are gone"

    def compare(self, comparison: Comparison, loads: Loads) -> Probe:
        gone = "NOT kept AND published_value IS NOT NULL" if self.value else "NOT kept"
        return _past(comparison, comparison.chosen(self.where_sql, among_published=True), gone)


class ExpectPastValuesToMatchPublished(SeriesExpectation):
    """A revision fails if it is over `slack` and also beyond `factor`, up or down. So does one to zero or past it."""

    description: str | None = "No published value is rewritten beyond the tolerance."
    factor: float = pydantic.Field(default=1, ge=1)
    slack: float = pydantic.Field(default=0, ge=0)
    fault: ClassVar[str] = "published values were rewritten"
    needs_value: ClassVar[bool] = True

    def compare(self, comparison: Comparison, loads: Loads) -> Probe:
        rewritten = apart("value", "published_value", self.factor, self.slack, signed=True)
        return _past(comparison, comparison.chosen(self.where_sql), rewritten)


class ExpectPastValuesNotToTurnNull(SeriesExpectation):
    description: str | None = "No published value has turned blank."
    fault: ClassVar[str] = "published values are now blank, or no number"
    needs_value: ClassVar[bool] = True

    def compare(self, comparison: Comparison, loads: Loads) -> Probe:
        blanked = "kept AND value IS NULL AND published_value IS NOT NULL"
        return _past(comparison, comparison.chosen(self.where_sql), blanked)
