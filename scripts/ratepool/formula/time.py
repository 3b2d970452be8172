"""Dates as a predictor: years since the start of the first year in the data."""

import numpy as np

from ratepool.arrays import Floats
from ratepool.reading.dates import BY_ORDER, read_days
from ratepool.reading.table import Table

YEAR = 365.25  # days
EITHER_ORDER = (
    "may have the day or the month first, and the file does not show which. "
    "Set dates: day_first or dates: month_first"
)


def read_dates(table: Table, name: str) -> np.ndarray:
    """A column's days. A bad cell is NaT, and a problem in the table."""
    column = table[name]
    orders = [table.source.dates] if table.source.dates else BY_ORDER
    ways = [read_days(column.distinct, order)[column.codes] for order in orders]
    ways.sort(key=lambda days: np.isnat(days).sum())
    days, other = ways[0], ways[-1]
    if np.isnat(days).sum() == np.isnat(other).sum() and (differ := (days != other) & ~np.isnat(days)).any():
        table.complain(np.arange(len(table)) == differ.argmax(), name, EITHER_ORDER)
    table.complain(np.isnat(days), name, "is not a date like the others in its column.")
    return days


def first_year(days: np.ndarray) -> int:
    known = days[~np.isnat(days)]
    return int(str(known.min())[:4]) if len(known) else 2000


def years_since(year: int, days: np.ndarray) -> Floats:
    return (days - np.datetime64(f"{year:04}-01-01")) / np.timedelta64(1, "D") / YEAR


def as_years(year: int, text: str) -> float:
    """A date from the config, written as 2024-01-31, or NaN."""
    return float(years_since(year, read_days([text if text[:4].isdecimal() else ""], "day_first"))[0])


def as_date(year: int, years: float) -> str:
    return str(np.datetime64(f"{year:04}-01-01") + round(years * YEAR))


def with_unit(name: str, year: int) -> str:
    return f"{name} (years since {year}-01-01)"
