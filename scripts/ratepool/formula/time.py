"""Dates as a predictor: years since the start of the first year in the data."""

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.reading.dates import doubtful_years, likeliest_readings, read_days
from ratepool.reading.table import Table

YEAR = 365.25  # days


def read_dates(table: Table, name: str) -> np.ndarray:
    """A column's days. A bad cell is NaT, and a problem in the table."""
    codes, texts = pd.factorize(table.text(name))
    stated = table.source.dates
    ways: dict[str, np.ndarray] = {stated: read_days(texts, stated)} if stated else likeliest_readings(texts)
    days = next(iter(ways.values()))
    differ = np.any([(days != other) & ~np.isnat(days) for other in ways.values()], axis=0)[codes]
    if differ.any():
        parts = " or ".join(f"the {order.removesuffix('_first')}" for order in ways)
        settings = " or ".join(f"dates: {order}" for order in ways)
        message = f"may have {parts} first, and the file does not show which. Set {settings}"
        table.complain(np.arange(len(table)) == differ.argmax(), name, message)
    else:
        for message, cells in doubtful_years(texts, days).items():
            table.complain(cells[codes], name, message)
    table.complain(np.isnat(days)[codes], name, "is not a date like the others in its column.")
    return days[codes]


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
