"""Runs every fault past a gate, and keeps the score."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from random import Random
from typing import Any, Literal

import msgspec

from tidegate.audit.drill.damage import Remedy
from tidegate.audit.drill.shape_faults import SHAPE_FAULTS
from tidegate.audit.drill.target import CannotApply, Target
from tidegate.audit.drill.value_faults import VALUE_FAULTS
from tidegate.errors import TidegateError
from tidegate.verdict import CheckResult, Verdict

FAULTS = VALUE_FAULTS | SHAPE_FAULTS
#: "error" is a gate that broke on the fault: nothing is published, but nothing is caught either.
Result = Literal["critical", "warning", "missed", "error", "not applicable"]


class Catcher(msgspec.Struct, frozen=True):
    plan_id: str
    type: str
    severity: str
    rationale: str


class Trial(msgspec.Struct, frozen=True, kw_only=True):
    kind: str
    seed: int
    result: Result
    #: What was done, or why it cannot be.
    what: str
    caught_by: tuple[Catcher, ...] = ()
    #: A check that would catch it, where none did.
    remedy: Remedy | None = None


@dataclass(frozen=True)
class Score:
    control: Verdict
    trials: tuple[Trial, ...]

    def rate(self, *results: Result) -> float:
        tally = self.tally()
        return sum(tally[result] for result in results) / (tally.total() - tally["not applicable"])

    @property
    def stop_rate(self) -> float:
        return self.rate("critical")

    @property
    def catch_rate(self) -> float:
        return self.rate("critical", "warning")

    def tally(self) -> Counter[str]:
        return Counter(trial.result for trial in self.trials)

    def as_dict(self) -> dict[str, Any]:
        warned = [check.plan_id for check in self.control.problems]
        return {
            "catch_rate": self.catch_rate,
            "stop_rate": self.stop_rate,
            "counts": dict(self.tally()),
            "control": {"outcome": self.control.outcome.value, "warnings": warned},
            "faults": msgspec.to_builtins(self.trials),
        }


def score(
    target: Target, gate: Callable[[str], Verdict], seeds: Sequence[int], on_trial: Callable[[Trial], None]
) -> Score:
    """`gate` judges the delivery that a query selects."""
    control = gate(target.select())
    if not control.outcome.publishes:
        problems = "".join(f"\n  {check.describe()}" for check in control.problems if check.outcome != "warning")
        raise TidegateError(
            f"The undamaged copy does not pass the gate, so a drill would prove nothing. No data changed. "
            f"Mend these checks first:{problems}"
        )
    passed = {check.plan_id for check in control.checks if check.success}

    @cache  # Many seeds draw the same fault.
    def problems_with(sql: str) -> tuple[CheckResult, ...]:
        return tuple(check for check in gate(sql).problems if check.plan_id in passed)

    trials = []
    for trial in _trials(target, problems_with, seeds):
        on_trial(trial)
        trials.append(trial)
    return Score(control, tuple(trials))


def _trials(
    target: Target, problems_with: Callable[[str], Iterable[CheckResult]], seeds: Sequence[int]
) -> Iterator[Trial]:
    for kind, fault in FAULTS.items():
        for seed in seeds:
            try:
                damage = fault(target, Random(f"{kind} {seed}"))
            except CannotApply as why:
                yield Trial(kind=kind, seed=seed, result="not applicable", what=str(why))
                continue
            problems = list(problems_with(damage.sql))
            failed = [Catcher(c.plan_id, c.type, c.severity, c.rationale) for c in problems if c.status == "fail"]
            result = _result({check.outcome.value for check in problems})
            remedy = damage.remedy if result in ("missed", "error") else None
            yield Trial(kind=kind, seed=seed, result=result, what=damage.what, caught_by=tuple(failed), remedy=remedy)


def _result(outcomes: set[str]) -> Result:
    worst_first: tuple[Result, ...] = ("critical", "error", "warning")
    return next((result for result in worst_first if result in outcomes), "missed")
