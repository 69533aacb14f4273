"""The synthetic economy. Each figure is a function of its date alone, so history never changes."""

import math
import zlib
from collections.abc import Callable
from datetime import date, timedelta
from functools import cache

import pyarrow as pa

from include.macro.synthetic import lfs, months
from include.macro.synthetic.archive import TRAILING_COLUMNS

#: Dates and their values.
Series = dict[str, str | None]
START = date(2019, 1, 1)
CPI_BASE_YEAR = range(months.number("2002-01"), months.number("2003-01"))
CANADA = ("Canada", "2021A000011124")
#: Member id: label, vectors for Canada and Ontario, yearly drift, size of the swings.
CPI_COMPONENTS = {
    2: ("All-items", 41690973, 41691919, 0, 0),
    3: ("Food", 41690974, 41691920, 0.028, 0.015),
    79: ("Shelter", 41691050, 41691952, 0.026, 0.01),
    96: ("Household operations, furnishings and equipment", 41691067, 41691965, 0.012, 0.008),
    139: ("Clothing and footwear", 41691108, 41691980, -0.002, 0.02),
    176: ("Transportation", 41691128, 41691988, 0.023, 0.03),
    184: ("Gasoline", 41691136, 41691994, 0.032, 0.12),
    201: ("Health and personal care", 41691153, 41692004, 0.018, 0.006),
    219: ("Recreation, education and reading", 41691170, 41692014, 0.011, 0.012),
    256: ("Alcoholic beverages, tobacco products and recreational cannabis", 41691206, 41692027, 0.03, 0.006),
    274: ("Goods", 41691222, 41692039, 0.016, 0.018),
    282: ("Services", 41691230, 41692043, 0.026, 0.008),
    285: ("All-items excluding food and energy", 41691233, 41692045, 0.019, 0.006),
    287: ("All-items excluding energy", 41691238, 41692050, 0.021, 0.007),
    288: ("Energy", 41691239, 41692051, 0.028, 0.07),
}
#: Member id: label, share of GDP.
GDP_ESTIMATES = {
    2: ("Household final consumption expenditure", 0.575),
    9: ("General governments final consumption expenditure", 0.215),
    10: ("Gross fixed capital formation", 0.22),
    23: ("Exports of goods and services", 0.31),
    26: ("Less: imports of goods and services", 0.32),
    30: ("Gross domestic product at market prices", 1.0),
}


def _noise(*seed: object) -> float:
    """From -1 to 1."""
    return math.sin(zlib.crc32(repr(seed).encode()))


def _table(dimensions: tuple[str, ...], rows: list[tuple[object, ...]]) -> pa.Table:
    headers = ("REF_DATE", "GEO", "DGUID", *dimensions, *TRAILING_COLUMNS)
    return pa.table({name: [str(row[i]) for row in rows] for i, name in enumerate(headers)})


def _price(place: int, component: int, month: int) -> float:
    *_, drift, swing = CPI_COMPONENTS[component]
    wave = math.sin(month / 9 + component + place / 20) + 0.1 * _noise(place, component, month)
    return math.exp(drift * (month - CPI_BASE_YEAR[0]) / 12 + swing * wave)


@cache
def _price_index(place: int, component: int, month: int) -> float:
    if component == 2:
        return 0.45 * _price_index(place, 274, month) + 0.55 * _price_index(place, 282, month)
    return 100 * _price(place, component, month) / _base_price(place, component)


@cache
def _base_price(place: int, component: int) -> float:
    return sum(_price(place, component, month) for month in CPI_BASE_YEAR) / 12


@cache
def cpi_table(last: int) -> pa.Table:
    places = {2: CANADA, 14: ("Ontario", "2021A000235")}
    rows: list[tuple[object, ...]] = [
        (months.text(month), *geo, label, "2002=100", 17, "units", 0, f"v{canada if place == 2 else ontario}",
         f"{place}.{component}", f"{_price_index(place, component, month):.1f}", "", "", "", 1)
        for month in range(CPI_BASE_YEAR[0], last + 1)
        for place, geo in places.items()
        for component, (label, canada, ontario, _, _) in CPI_COMPONENTS.items()
    ]  # fmt: skip
    return _table(("Products and product groups",), rows)


@cache
def gdp_table(last: int) -> pa.Table:
    def millions(estimate: int, share: float, month: int) -> int:
        trend = 0.018 * (month / 12 - 2019) + 0.01 * math.sin(month / 11)
        return round(2_200_000 * share * math.exp(trend + 0.002 * _noise(estimate, month)))

    rows: list[tuple[object, ...]] = [
        (months.text(month), *CANADA, "Chained (2017) dollars", "Seasonally adjusted at annual rates", label,
         "Dollars", 81, "millions", 6, f"v{62305722 + estimate}", f"1.1.1.{estimate}",
         millions(estimate, share, month), "", "", "", 0)
        for month in range(months.number("2010-01"), last + 1, 3)
        for estimate, (label, share) in GDP_ESTIMATES.items()
    ]  # fmt: skip
    return _table(("Prices", "Seasonal adjustment", "Estimates"), rows)


@cache
def lfs_table(last: int) -> pa.Table:
    return lfs.Table(str(START)[:7], months.text(last), compact=True).to_arrow()


def _policy_rate(day: int, lead: int = 0) -> float:
    """It moves by quarter points, at most once in six weeks."""
    return round(4 * (2.75 + 2 * math.sin((day - day % 42 + lead) / 400))) / 4


def _usd_cad(day: int) -> float:
    return 1.33 + 0.06 * math.sin(day / 210) + 0.015 * math.sin(day / 19) + 0.003 * _noise("fx", day)


def _daily(today: date, value: Callable[[int], float], decimals: int, weekends: bool = False) -> Series:
    days = (START + timedelta(offset) for offset in range((today - START).days))
    return {str(day): f"{value(day.toordinal()):.{decimals}f}" for day in days if weekends or day.weekday() < 5}


def _monthly(last: int, value: Callable[[int], float], decimals: int) -> Series:
    return {f"{months.text(m)}-01": f"{value(m):.{decimals}f}" for m in range(months.number(str(START)), last + 1)}


def _holidays(series: Series) -> Series:
    return {day: None if day[5:] in ("01-01", "07-04", "12-25") else value for day, value in series.items()}


@cache
def boc_series(today: date) -> dict[str, Series]:
    return {
        "FXUSDCAD": _daily(today, _usd_cad, 4),
        "V39079": _daily(today, _policy_rate, 2),
        "BD.CDN.2YR.DQ.YLD": _daily(today, lambda d: 2.8 + 1.7 * math.sin((d + 90) / 400) + 0.04 * _noise(2, d), 2),
        "BD.CDN.10YR.DQ.YLD": _daily(today, lambda d: 3.1 + 0.9 * math.sin((d + 150) / 400) + 0.04 * _noise(10, d), 2),
    }


@cache
def fred_series(today: date) -> dict[str, Series]:
    prices, jobs = months.Calendar(lag=1, day=13).newest(today), months.Calendar(lag=1, day=7).newest(today)
    return {
        "DCOILWTICO": _holidays(_daily(today, lambda d: 70 - 16 * math.sin(d / 210) + 1.5 * _noise("oil", d), 2)),
        "DFF": _daily(today, lambda d: _policy_rate(d, lead=60) + 0.08, 2, weekends=True),
        "DEXCAUS": _holidays(_daily(today, lambda d: _usd_cad(d) + 0.001 * _noise("noon", d), 4)),
        "CPIAUCSL": _monthly(prices, lambda m: 252 * math.exp(0.028 * (m / 12 - 2019) + 0.008 * math.sin(m / 9)), 3),
        "UNRATE": _monthly(jobs, lambda m: 4.4 + 0.8 * math.sin(m / 17) + 0.1 * _noise("jobs", m), 1),
    }
