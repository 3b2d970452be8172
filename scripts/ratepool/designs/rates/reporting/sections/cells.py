"""Wording for what is particular to this report's tables: whole numbers, and rows that have only an ESS."""

import math
import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from scipy.special import ndtri

from ratepool.designs.rates.reporting.words import Words
from ratepool.formula.levels import collation_key
from ratepool.reporting import numbers
from ratepool.reporting.numbers import ENDS

MOST_UNSORTED = 15  # rows of a table that has no search box


def counted(value: float) -> str:
    return "withheld" if pd.isna(value) else numbers.count(value)


def sized(value: float, words: Words) -> str:
    return "withheld" if pd.isna(value) else words.size(value)


def whole(value: float, mcse: float) -> str:
    """A count or a rank, rounded further where its Monte Carlo error is above one."""
    return numbers.number(value, mcse, digits=len(str(round(value))))


def whole_estimate(row: Any, interval: float | None = None) -> str:
    median, lower, upper = (whole(row[end], row[f"mcse_{end}"]) for end in ENDS)
    return f"{median} ({f'{numbers.level(interval)} interval ' if interval else ''}{lower} to {upper})"


def with_errors(centre: float, lower: float, upper: float, ess: float, interval: float) -> dict[str, float]:
    """A summary's row, with the Monte Carlo errors that it would have if normal on each side."""
    tail = (1 - interval) / 2
    score = -float(ndtri(tail))
    at_end = math.sqrt(2 * math.pi * tail * (1 - tail) / ess) * math.exp(score**2 / 2) / score
    at_centre = math.sqrt(math.pi / 2 / ess) / score
    return {
        **dict(zip(ENDS, (centre, lower, upper), strict=True)),
        "mcse_median": at_centre * (upper - lower) / 2,
        "mcse_lower": at_end * abs(centre - lower),
        "mcse_upper": at_end * abs(upper - centre),
    }


def unit_row(unit: Mapping[str, Any], name: str, interval: float) -> dict[str, float]:
    """One quantity of a row of units.csv."""
    median, lower, upper = (unit[f"{name}_{end}"] for end in ENDS)
    return with_errors(median, lower, upper, unit["ess"], interval)


def smoothed(unit: Mapping[str, Any] | pd.Series, interval: float) -> dict[str, float]:
    """A unit's smoothed rate, which is a mean with its shortest interval."""
    ends = unit["adjusted_hdi_lower"], unit["adjusted_hdi_upper"]
    return with_errors(unit["adjusted_mean"], *ends, unit["ess"], interval)


def chance(probability: float, ess: float) -> str:
    return numbers.probability(probability, math.sqrt(probability * (1 - probability) / ess))


def name_order(name: str) -> tuple[object, ...]:
    """Alphabetical, with Ward 2 before Ward 10."""
    return collation_key(re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))


def as_listed(units: pd.DataFrame, are_individuals: bool) -> pd.DataFrame:
    """In the file's order, unless that is only the order in which people came."""
    return units.sort_values("label", key=lambda labels: labels.map(name_order)) if are_individuals else units
