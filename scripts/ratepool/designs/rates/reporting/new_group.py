"""What to expect of a group that is not in the data: its rate, and its count in a given number of trials."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit, ndtr

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.population import Population

ENDS = ("median", "lower", "upper")
MOST_BARS = 120


@dataclass(frozen=True)
class NewGroup:
    rate: dict[str, float]  # as a row of estimates.csv
    count: dict[str, float]
    distribution: pd.DataFrame


def new_group(log_odds: Floats, sd: Floats, trials: int, mean_rate: pd.Series, interval: float) -> NewGroup:
    """`mean_rate` summarises the rate averaged over groups, whose ESS and R-hat these predictions inherit."""
    population = Population.mixing(log_odds, sd)
    probabilities = end_probabilities(interval)
    mean, variance = mean_rate["mean"], population.rate_moments()[1]
    errors = quantile_errors(population, log_odds, sd, probabilities, mean_rate["ess_bulk"])

    def row(scale: float, variance: float, ends: Floats, shortest: tuple[float, float]) -> dict[str, float]:
        return {
            "mean": scale * mean,
            "sd": np.sqrt(variance),
            **dict(zip(ENDS, ends, strict=True)),
            **dict(zip(("hdi_lower", "hdi_upper"), shortest, strict=True)),
            "mcse_mean": scale * mean_rate["mcse_mean"],
            **{f"mcse_{end}": scale * error for end, error in zip(ENDS, errors, strict=True)},
            **mean_rate[["ess_bulk", "ess_tail", "rhat"]],
        }

    count_variance = trials * mean * (1 - mean) + trials * (trials - 1.0) * variance
    counts = population.count_quantiles(probabilities, trials)
    return NewGroup(
        row(1, variance, population.rate_quantiles(probabilities), population.shortest_rates(interval)),
        row(trials, count_variance, counts, population.shortest_counts(interval, trials)),
        count_distribution(population, trials),
    )


def count_distribution(population: Population, trials: int) -> pd.DataFrame:
    """The probability of each count, or of equal runs of counts. Each far tail is one row."""
    first, last = map(int, population.count_quantiles([0.001, 0.999], trials))
    first = 0 if 4 * first < last else first
    width = -((first - last - 1) // MOST_BARS)
    inner = np.minimum(np.arange(first, last + width + 1, width), trials + 1)
    edges = np.unique([0, *inner, trials + 1])
    cdf = np.maximum.accumulate(population.count_cdf(edges - 1, trials))
    return pd.DataFrame(
        {
            "count_from": edges[:-1],
            "count_to": edges[1:] - 1,
            "probability": np.diff(cdf),
            "cumulative": cdf[1:],
            "is_tail": (edges[:-1] < first) | (edges[:-1] > last),
        }
    )


def end_probabilities(interval: float) -> Floats:
    return np.array([0.5, (1 - interval) / 2, (1 + interval) / 2])


def quantile_errors(
    population: Population, log_odds: Floats, sd: Floats, probabilities: Floats, ess: float
) -> Floats:
    """The Monte Carlo errors of the rate's quantiles, from that of the mixture's CDF at each of them."""
    gaps = logit(population.rate_quantiles(probabilities))[:, None] - log_odds
    error = np.nan_to_num((ndtr(gaps / sd) if sd.any() else gaps > 0).std(axis=1) / np.sqrt(ess))
    low, high = population.rate_quantiles(np.clip([probabilities - error, probabilities + error], 0, 1))
    return (high - low) / 2
