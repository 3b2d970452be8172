"""A funnel plot's points and limits, and the distribution of rates over many units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.population import Population
from ratepool.designs.rates.reporting.scales import Scale

SIZES = 24
STEP = 1 / 256  # of a count, in a limit
SD_QUANTILES = 200  # stand for the SD's draws
LATTICE = 4096  # points for each size of an overdispersed count
# The probability inside each pair of limits, and whether they allow for the variation between units.
LIMITS = {"chance_95": (0.95, False), "chance_998": (0.998, False), "variation_95": (0.95, True)}


@dataclass(frozen=True)
class Funnel:
    points: pd.DataFrame  # by unit: funnel_size, funnel_value, and which side of each limit it is on
    limits: pd.DataFrame
    as_rates: bool  # as against observed over expected
    overdispersed: bool  # so sizes are effective ones, and luck includes the variation between rows


def funnel(scale: Scale, units: pd.DataFrame, sd: Floats, inflation: pd.Series | None = None) -> Funnel:
    """Compare each unit with a count at the overall expected rate.

    A unit's size is the trials or exposure at which a binomial or Poisson count at that rate has the same
    variance of observed over expected. Where all units expect the same rate, rates are shown.

    `inflation` is each unit's chance variance over the binomial or Poisson one, if the family has more.
    """
    seen = units[(units["chance_variance"] > 0) & units["observed_over_expected"].notna()]
    rate = seen["expected"].sum() / seen["trials"].sum()
    size = seen["expected"] ** 2 * scale.link.slope(rate) / (seen["chance_variance"] * rate**2)
    as_rates = bool(np.allclose(seen["expected"] / seen["trials"], rate, rtol=1e-5, atol=0))
    centre = rate if as_rates else 1.0
    points = pd.DataFrame({"funnel_size": size, "funnel_value": centre * seen["observed_over_expected"]})

    sizes = np.geomspace(size.min() / 1.2, size.max() * 1.2, SIZES)
    limits = pd.DataFrame({"size": sizes, "centre": centre})
    sds = np.quantile(sd, (np.arange(SD_QUANTILES) + 0.5) / SD_QUANTILES)
    eta = np.full(SD_QUANTILES, scale.of_rate(rate))
    if inflation is None:
        trials = sizes
        populations = {vary: [Population.mixing(scale, eta, sds * vary)] * SIZES for vary in (False, True)}
    else:
        factors = _inflation_at(sizes, size, inflation[seen.index])
        trials = sizes * factors
        ks = [
            np.full(len(eta), scale.dispersion_for(*each, rate)) for each in zip(factors, trials, strict=True)
        ]
        populations = {
            vary: [Population.of_rows(scale, eta, sds * vary, k, LATTICE) for k in ks]
            for vary in (False, True)
        }
    for name, (inside, varying) in LIMITS.items():
        tails = np.array([[1 - inside], [1 + inside]]) / 2
        # Adding a half makes these mid-p limits: a count is outside if its mid-p tail is small enough.
        counts = np.clip(_quantiles(populations[varying], tails, trials) + 0.5, 0, scale.most(trials))
        lower, upper = limits[f"{name}_lower"], limits[f"{name}_upper"] = counts / trials * centre / rate
        low, high = (np.interp(np.log(size), np.log(sizes), limit) for limit in (lower, upper))
        value = points["funnel_value"]
        points[name] = np.select([value > high * (1 + 1e-9), value < low], ["above", "below"], "inside")
    return Funnel(points.reindex(units.index), limits, as_rates, inflation is not None)


def _inflation_at(sizes: Floats, size: pd.Series, inflation: pd.Series) -> Floats:
    """The units' trend. It sets only the skewness of the limits, since a size already fixes the variance."""
    x, y = np.log(size), np.log(inflation)
    slope = x.cov(y) / x.var() if x.var() > 1e-12 else 0
    return np.exp(np.clip(y.mean() + slope * (np.log(sizes) - x.mean()), y.min(), y.max())).clip(1 + 1e-6)


def _quantiles(populations: list[Population], tails: Floats, trials: Floats) -> Floats:
    """Tails x sizes, each size in its own population."""
    if populations[0] is populations[-1]:
        return populations[0].count_quantiles(tails, trials, STEP)
    return np.hstack(
        [one.count_quantiles(tails, n, STEP) for one, n in zip(populations, trials, strict=True)]
    )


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
