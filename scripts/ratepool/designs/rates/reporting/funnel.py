"""A funnel plot's points and limits, and the distribution of rates over many units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.population import Population

SIZES = 24
SD_QUANTILES = 200  # stand for the SD's draws
# The probability inside each pair of limits, and whether they allow for the variation between units.
LIMITS = {"chance_95": (0.95, False), "chance_998": (0.998, False), "variation_95": (0.95, True)}


@dataclass(frozen=True)
class Funnel:
    points: pd.DataFrame  # by unit: funnel_size, funnel_value, and which side of each limit it is on
    limits: pd.DataFrame
    as_rates: bool  # as against observed over expected


def funnel(units: pd.DataFrame, sd: Floats) -> Funnel:
    """Compare each unit with a binomial count at the overall expected rate.

    A unit's size is the number of trials at that rate that gives its ratio of observed to expected events the
    same variance. Where all units expect the same rate, that is its own trials, and rates are shown.
    """
    seen = units[(units["chance_variance"] > 0) & units["observed_over_expected"].notna()]
    rate = seen["expected"].sum() / seen["trials"].sum()
    size = seen["expected"] ** 2 * (1 - rate) / (seen["chance_variance"] * rate)
    as_rates = bool(np.allclose(seen["expected"] / seen["trials"], rate, rtol=1e-5, atol=0))
    centre = rate if as_rates else 1.0
    points = pd.DataFrame({"funnel_size": size, "funnel_value": centre * seen["observed_over_expected"]})

    sizes = np.geomspace(size.min() / 1.2, size.max() * 1.2, SIZES)
    limits = pd.DataFrame({"size": sizes, "centre": centre})
    sds = np.quantile(sd, (np.arange(SD_QUANTILES) + 0.5) / SD_QUANTILES)
    for name, (inside, varying) in LIMITS.items():
        population = Population.mixing(np.full(SD_QUANTILES, logit(rate)), sds * varying)
        tails = np.array([[1 - inside], [1 + inside]]) / 2
        # Adding a half makes these mid-p limits: a count is outside if its mid-p tail is small enough.
        counts = np.clip(population.count_quantiles(tails, sizes, step=1 / 256) + 0.5, 0, sizes)
        lower, upper = limits[f"{name}_lower"], limits[f"{name}_upper"] = counts / sizes * centre / rate
        low, high = (np.interp(np.log(size), np.log(sizes), limit) for limit in (lower, upper))
        value = points["funnel_value"]
        points[name] = np.select([value > high * (1 + 1e-9), value < low], ["above", "below"], "inside")
    return Funnel(points.reindex(units.index), limits, as_rates)


def rate_distribution(units: pd.DataFrame, bins: int = 50) -> pd.DataFrame:
    """How many units have raw and adjusted rates in each bin. The end bins take in those beyond."""
    raw, adjusted = units["raw_rate"].dropna(), units["adjusted_mean"]
    low, high = min(raw.quantile(0.01), adjusted.min()), max(raw.quantile(0.99), adjusted.max())
    edges = np.histogram_bin_edges([low, high], bins)
    counts = {
        name: np.histogram(rates.clip(low, high), edges)[0]
        for name, rates in (("raw", raw), ("adjusted", adjusted))
    }
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], **counts})
