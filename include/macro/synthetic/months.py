"""Months as whole numbers, and which of them a provider has released."""

from datetime import date
from typing import NamedTuple


def number(month: str) -> int:
    return int(month[:4]) * 12 + int(month[5:7]) - 1


def text(month: int) -> str:
    return f"{month // 12:04d}-{month % 12 + 1:02d}"


class Calendar(NamedTuple):
    """A period of `step` months is released `lag` months after it begins, on this day of the month."""

    lag: int
    day: int
    step: int = 1

    def newest(self, today: date) -> int:
        month = number(str(today)) - self.lag - (today.day < self.day)
        return month - month % self.step

    def release_time(self, month: int) -> str:
        return f"{text(month + self.lag)}-{self.day:02d}T08:30"
