"""What to expect of a group that is not in the data: its rate, and its count in given trials or exposure."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.group_distribution import GroupDistribution
from ratepool.designs.rates.reporting.scales import LinkScale
from ratepool.model.links import LARGEST_LOG
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import end_probabilities

MOST_BARS = 120


@dataclass(frozen=True)
class NewGroup:
    rate: dict[str, float]  # as a row of estimates.csv
    count: dict[str, float]
    distribution: pd.DataFrame


def new_group(
    scale: LinkScale,
    eta: Floats,
    sd: Floats,
    k: Floats | None,
    trials: float,
    mean_rate: pd.Series,
    interval: float,
) -> NewGroup:
    """`mean_rate` summarises the rate averaged over groups, whose ESS and R-hat these predictions inherit.

    `k` is the dispersion of a count of this size, if the family has one.
    """
    groups = GroupDistribution.mixing(scale, eta, sd)
    rows = groups if k is None else GroupDistribution.of_rows(scale, eta, sd, k)
    probabilities = end_probabilities(interval)
    mean = mean_rate["mean"]
    if scale.link.bounded:
        variance = groups.rate_moments()[1]
        count_variance = trials * mean * (1 - mean) + trials * (trials - 1.0) * rows.rate_moments()[1]
    else:  # the far tail decides these, and has a closed form
        squares = np.exp(np.minimum(2 * eta + 2 * sd**2, 2 * LARGEST_LOG))
        variance = max(squares.mean() - mean**2, 0)
        count_variance = trials * mean + trials**2 * (variance + (0 if k is None else np.mean(squares / k)))
    errors = quantile_errors(groups, eta, sd, probabilities, mean_rate["ess_bulk"])

    def row(size: float, variance: float, ends: Floats, errors: Floats, shortest: tuple) -> dict[str, float]:
        return {
            "mean": size * mean,
            "sd": np.sqrt(variance),
            **dict(zip(ENDS, ends, strict=True)),
            **dict(zip(("hdi_lower", "hdi_upper"), shortest, strict=True)),
            "mcse_mean": size * mean_rate["mcse_mean"],
            **{f"mcse_{end}": error for end, error in zip(ENDS, errors, strict=True)},
            **mean_rate[["ess_bulk", "ess_tail", "rhat"]],
        }

    rates, counts = groups.rate_quantiles(probabilities), rows.count_quantiles(probabilities, trials)
    count_errors = errors * count_per_rate(counts, rates, trials, k)
    return NewGroup(
        row(1, variance, rates, errors, groups.shortest_rates(interval)),
        row(trials, count_variance, counts, count_errors, rows.shortest_counts(interval, trials)),
        count_distribution(rows, trials),
    )


def count_per_rate(counts: Floats, rates: Floats, trials: float, k: Floats | None) -> Floats:
    """What turns the error of a rate's quantile into that of the count's. Overdispersion stretches it."""
    if k is None:
        return np.full(len(counts), trials)
    return np.maximum(trials, counts / np.maximum(rates, 1e-100))


def count_distribution(groups: GroupDistribution, trials: float) -> pd.DataFrame:
    """The probability of each count, or of equal runs of counts. Each far tail is one row.

    Where counts have no upper limit, nor has the last row.
    """
    first, usual, last = map(int, groups.count_quantiles([0.001, 0.975, 0.999], trials))
    bounded, most = groups.scale.link.bounded, float(groups.scale.most(np.array(trials)))
    if not bounded:
        last = min(last, 2 * usual + 5)  # a long tail would leave the rest no room
    first = 0 if 4 * first < last else first
    width = math.ceil((last - first + 1) / MOST_BARS)
    inner = np.minimum(np.arange(first, last + width + 1, width), most + 1)
    edges = np.unique([0, *inner, most + 1])
    cdf = np.maximum.accumulate(groups.count_cdf(edges - 1, trials))
    ends = pd.Series(edges[1:] - 1).replace(np.inf, np.nan)
    return pd.DataFrame(
        {
            "count_from": edges[:-1].astype(int),
            "count_to": ends.astype(int if bounded else "Int64"),
            "probability": np.diff(cdf),
            "cumulative": cdf[1:],
            "is_tail": (edges[:-1] < first) | (edges[:-1] > last),
        }
    )


def quantile_errors(
    groups: GroupDistribution, eta: Floats, sd: Floats, probabilities: Floats, ess: float
) -> Floats:
    """The Monte Carlo errors of the rate's quantiles, from that of the mixture's CDF at each of them."""
    gaps = groups.eta_quantiles(probabilities)[:, None] - eta
    error = np.nan_to_num((ndtr(gaps / sd) if sd.any() else gaps > 0).std(axis=1) / np.sqrt(ess))
    low, high = groups.rate_quantiles(np.clip([probabilities - error, probabilities + error], 0, 1))
    return (high - low) / 2
