"""Statistics Canada's reference periods: 2020, 2020-04, 2020-04-15 or 2019/2020."""

import re
from datetime import date

#: A period's length, by frequency code.
MONTHS = {6: 1, 20: 1, 7: 2, 9: 3, 19: 3, 11: 6, 12: 12, 13: 24, 14: 36, 15: 48, 16: 60, 17: 120}
DAYS = {1: 1, 21: 1, 2: 7, 4: 14}
FRIDAY = 4


def first_day(period: str) -> date | None:
    """None if the text is no period."""
    if not (match := re.fullmatch(r"([0-9]{4})(?:/[0-9]{4}|-([0-9]{2})(?:-([0-9]{2}))?)?", period)):
        return None
    try:
        return date(*(int(part or 1) for part in match.groups()))
    except ValueError:
        return None


def is_one_period_before(period: str, end: date, frequency: int) -> bool:
    if (start := first_day(period)) is None:
        return False
    if frequency in MONTHS:
        return (end.year - start.year) * 12 + end.month - start.month == MONTHS[frequency]
    days = (end - start).days
    over_a_weekend = DAYS.get(frequency) == 1 and start.weekday() == FRIDAY and days == 3
    return days == DAYS.get(frequency) or over_a_weekend
