"""The time column, as a few periods in their order."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.formula import words_of
from ratepool.formula.design import Factors, listed_levels
from ratepool.formula.levels import read_factor
from ratepool.formula.parse import Terms
from ratepool.formula.time import read_dates
from ratepool.reading.dates import MONTH, are_compact_dates, are_dates
from ratepool.reading.table import Table

MOST_PERIODS = 36
FEWEST_GUESSED = 3  # periods, in a column that the config does not name
CALENDAR = {"date", "year", "quarter", "qtr", "month", "week", "period"}
PERSONAL = {"birth", "born", "built", "first", "last", "age", "onset", "school", "gestation", "gestational"}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True)
class Periods:
    column: str
    labels: list[str]
    times: Floats  # of each period, from 0 for the first to 1 for the last
    index: Integers  # each row's period


def read_periods(named: str | None, terms: Terms, table: Table, factors: Factors) -> Periods | None:
    """From the column that the config names, or else from one in the formula whose name says time."""
    if named is not None:
        found = _periods(named, table, factors)
        if found is None:
            table.problems.append(f"time: '{named}' does not show its order. List its levels under factors.")
        elif len(found.labels) < 2:
            table.problems.append(f"time: '{named}' has only one value, so it shows no change.")
        return found
    for name in dict.fromkeys([*terms.predictors, *terms.grouping_columns]):
        if says_time(name):
            found = _periods(name, table.snapshot(), factors)
            if found and len(found.labels) >= FEWEST_GUESSED:
                return found
    return None


def says_time(name: str) -> bool:
    return bool(words_of(name) & CALENDAR and not words_of(name) & PERSONAL)


def _periods(name: str, table: Table, factors: Factors) -> Periods | None:
    texts = pd.unique(table.text(name))
    if (listed := listed_levels(factors, name) or table.categories(name)) is not None:
        factor = read_factor(table, name, listed)
        return _merged(name, factor.codes, list(factor.categories))
    if are_compact_dates(texts) if table.is_numeric(name) else are_dates(texts):
        return _of_days(name, read_dates(table, name))
    if table.is_numeric(name):
        values, index = np.unique(table.numbers(name), return_inverse=True)
        return _merged(name, index, [f"{value:.10g}" for value in values], values)
    keys = {text: _calendar_order(text) for text in texts}
    if len(set(keys.values())) < len(keys) or () in keys.values():
        return None
    labels = sorted(keys, key=keys.__getitem__)
    return _merged(name, pd.Index(labels).get_indexer(table.text(name)), labels)


def _calendar_order(label: str) -> tuple[int, ...]:
    """Sorts "Q4 2023" before "Q1 2024", and "March" before "April"."""
    numbers = [int(digits) for digits in re.findall(r"\d+", label)]
    months = [MONTHS.index(name[:3]) for name in re.findall(rf"\b{MONTH}(?![a-z])", label.lower())]
    if len(numbers) > 1 and max(numbers) < 1000 and re.match(r"[QH]\d\D", label, re.IGNORECASE):
        numbers = [*numbers[1:], numbers[0]]  # as in Q4 23
    years = [number for number in numbers if number >= 1000]
    return (*years, *(number for number in numbers if number < 1000), *months)


def _of_days(name: str, days: np.ndarray) -> Periods | None:
    """By day, month, quarter or year: the finest that gives few enough periods."""
    if np.isnat(days).any():
        return None
    for frequency in "DMQY":
        index, periods = pd.factorize(pd.DatetimeIndex(days).to_period(frequency), sort=True)
        if len(periods) <= MOST_PERIODS:
            break
    return _merged(name, index, list(periods.astype(str)), periods.asi8.astype(float))


def _merged(name: str, index: Integers, labels: list[str], times: Floats | None = None) -> Periods:
    """Too many periods are joined into equal runs. With no times, they are evenly spaced."""
    times = np.arange(len(labels), dtype=float) if times is None else times
    run = math.ceil(len(labels) / MOST_PERIODS)
    starts = np.arange(0, len(labels), run)
    ends = np.minimum(starts + run, len(labels)) - 1
    names = [
        labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b in zip(starts, ends, strict=True)
    ]
    middles = (times[starts] + times[ends]) / 2
    return Periods(name, names, (middles - middles[0]) / (np.ptp(middles) or 1), index.astype(np.intp) // run)
