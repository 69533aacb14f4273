"""Identities of a price index, which only the CPI's contract needs."""

from typing import ClassVar

from tidegate.audit.comparison import number
from tidegate.audit.expectations.base import Loads, ProbingExpectation
from tidegate.audit.expectations.probes import EPSILON, Probe
from tidegate.warehouse.sql import literal

ROUNDED_TO = 0.1


class ExpectIndexToAverage100InItsBaseYear(ProbingExpectation):
    description: str | None = "An index averages 100 over its base year."
    fault: ClassVar[str] = "indexes do not average 100 over their base year"
    idle: ClassVar[str | None] = "No series covers its whole base year."

    def needed_columns(self) -> list[str]:
        return ["vector", "ref_date", "uom", "value"]

    def probe(self, loads: Loads) -> Probe:
        return Probe(
            source=f"{loads.candidate} AS cpi WHERE uom = substr(ref_date, 1, 4) || '=100' GROUP BY vector, uom",
            columns=["vector", "uom", f"count({number('value')}) AS months", f"avg({number('value')}) AS mean"],
            judged="months = 12",
            failing=f"abs(mean - 100) > {ROUNDED_TO / 2 + EPSILON}",
            shown=["vector", "uom", "round(mean, 3) AS base_year_mean"],
        )


class ExpectIndexToLieBetweenItsParts(ProbingExpectation):
    description: str | None = "An index lies between the two parts of which it is a weighted mean."
    #: Vectors.
    whole: str
    parts: list[str]
    fault: ClassVar[str] = "months have the index outside its parts"
    idle: ClassVar[str | None] = "No month has the index and both its parts."

    def needed_columns(self) -> list[str]:
        return ["vector", "ref_date", "value"]

    def probe(self, loads: Loads) -> Probe:
        whole = f"CASE WHEN vector = {literal(self.whole)} THEN {number('value')} END"
        part = f"CASE WHEN vector IN ({', '.join(map(literal, self.parts))}) THEN {number('value')} END"
        measures = {"whole": f"max({whole})", "lowest": f"min({part})", "highest": f"max({part})"}
        give = ROUNDED_TO + EPSILON
        return Probe(
            source=f"{loads.candidate} AS cpi GROUP BY ref_date HAVING count({part}) = {len(self.parts)}",
            columns=["ref_date", *(f"{sql} AS {name}" for name, sql in measures.items())],
            judged="whole IS NOT NULL",
            failing=f"whole NOT BETWEEN lowest - {give} AND highest + {give}",
            shown=[f"{literal(self.whole)} AS vector", "ref_date", *measures],
        )
