"""What a summary point means for the people who are tested, at a prevalence."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ratepool.arrays import Floats
from ratepool.designs.accuracy.reporting.points import LOG_RATIOS, SummaryPoint, probability
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import quantiles

ILLUSTRATIVE = 0.1  # the prevalence where neither the config nor any study gives one
FEWEST_FOR_QUARTILES = 4
FEWEST_PEOPLE = 10  # with the condition, and without it, among those who are imagined


def observed_prevalences(counts: pd.DataFrame) -> list[float]:
    """The median over the studies that have people of both kinds, then the quartiles."""
    sums = counts.groupby("study")[["tp", "fn", "tn", "fp"]].sum()
    shares = (sums["tp"] + sums["fn"]) / sums.sum(axis=1)
    shares = shares[(shares > 0) & (shares < 1)]
    if shares.empty:
        return []
    found = shares.quantile([0.5, 0.25, 0.75] if len(shares) >= FEWEST_FOR_QUARTILES else [0.5])
    return list(dict.fromkeys(min(float(f"{share:.2g}"), 0.99) for share in found))


def _positive(prevalence: Any, se: Floats, sp: Floats) -> Floats:
    return probability(logit(prevalence) + LOG_RATIOS["positive_likelihood_ratio"](se, sp))


def _negative(prevalence: Any, se: Floats, sp: Floats) -> Floats:
    return probability(-logit(prevalence) - LOG_RATIOS["negative_likelihood_ratio"](se, sp))


PREDICTIVE_VALUES = {"positive_predictive_value": _positive, "negative_predictive_value": _negative}


def predictive_values(point: SummaryPoint, prevalence: float) -> Iterator[Estimand]:
    for name, value in PREDICTIVE_VALUES.items():
        estimand = point.estimand(name, partial(value, prevalence), "rate")
        yield replace(estimand, label=f"{estimand.label} at a prevalence of {numbers.level(prevalence)}")


def over_prevalence(log_odds: Floats, marked: list[float], interval: float) -> pd.DataFrame:
    """Both predictive values, from the log odds (measure x draw). The steps are finer towards zero."""
    along = np.unique([0.0001, 0.0003, 0.001, 0.002, 0.005, *np.arange(1, 100) / 100, 0.999, *marked])
    tables = []
    for name, value in PREDICTIVE_VALUES.items():
        # A prevalence shifts every draw's log odds alike, and so shifts their quantiles.
        ends, sign = quantiles(logit(value(0.5, *log_odds)), interval), 1 if value is _positive else -1
        shifted = {key: probability(end + sign * logit(along)) for key, end in ends.items()}
        tables.append(pd.DataFrame({"name": name, "prevalence": along, **shifted}))
    return pd.concat(tables, ignore_index=True)


def people_tested(log_odds: Floats, prevalence: float, interval: float) -> dict[str, Any]:
    """The expected results among 1,000 people, or a higher power of ten where the condition is rare."""
    tested = 10 ** max(3, math.ceil(math.log10(FEWEST_PEOPLE / min(prevalence, 1 - prevalence)) - 1e-9))
    diseased, (se, sp) = tested * prevalence, probability(log_odds)
    draws = {
        "tp": diseased * se,
        "fn": diseased * (1 - se),
        "fp": (tested - diseased) * (1 - sp),
        "tn": (tested - diseased) * sp,
        "ppv": _positive(prevalence, *log_odds),
        "npv": _negative(prevalence, *log_odds),
    }
    ends = {
        f"{name}_{key}": float(end)
        for name, values in draws.items()
        for key, end in quantiles(values, interval).items()
    }
    return {"prevalence": prevalence, "tested": tested, "with_condition": diseased, **ends}


def in_whole_people(row: Any) -> dict[str, dict[str, int]]:
    """Each cell's median and limits, rounded so that the right and the wrong results still add up."""
    diseased, found = round(row["with_condition"]), {}
    for right, wrong, people in (("tp", "fn", diseased), ("tn", "fp", int(row["tested"]) - diseased)):
        found[wrong] = {key: min(round(row[f"{wrong}_{key}"]), people) for key in ENDS}
        median, lower, upper = (people - found[wrong][key] for key in ENDS)
        found[right] = {"median": median, "lower": upper, "upper": lower}
    return found
