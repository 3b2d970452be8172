"""Draws to tables: estimates with their Monte Carlo errors, intervals and histograms."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from ratepool.arrays import Floats
from ratepool.fitting.convergence import convergence
from ratepool.reporting.numbers import ENDS

COLUMNS = [
    *("name", "label", "mean", "sd", "median", "lower", "upper", "hdi_lower", "hdi_upper"),
    *("mcse_mean", "mcse_median", "mcse_lower", "mcse_upper", "ess_bulk", "ess_tail", "rhat"),
]
HUGE = 1e300  # stands in for infinity wherever draws are subtracted


def summarise(draws: Mapping[str, Floats], labels: Mapping[str, str], interval: float) -> pd.DataFrame:
    """A row for each quantity's (chain, draw) array. A name with no label is its own label.

    A constant has no Monte Carlo error, and no ESS or R-hat.
    """
    rows = [
        {"name": name, "label": labels.get(name, name), **_summary(np.asarray(values, float), interval)}
        for name, values in draws.items()
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def end_probabilities(interval: float) -> Floats:
    """The share of the draws below the median and below each limit."""
    return np.array([0.5, (1 - interval) / 2, (1 + interval) / 2])


def end_shares(interval: float) -> dict[str, float]:
    return dict(zip(ENDS, end_probabilities(interval).tolist(), strict=True))


def ratio(log_ratio: Floats | float) -> Floats:
    """exp(), kept finite and positive under priors whose tails reach beyond floating point."""
    return np.exp(np.clip(log_ratio, -300, 300))


def quantiles(draws: Floats, interval: float, axis: int = 0) -> dict[str, Floats]:
    """The `median` and the equal-tailed `lower` and `upper` along an axis."""
    values = _unclipped(np.quantile(_clipped(draws), end_probabilities(interval), axis=axis))
    return dict(zip(ENDS, values, strict=True))


def hdi(draws: Floats, interval: float, axis: int = 0) -> tuple[Floats, Floats]:
    """The lower and upper ends of the shortest interval, along an axis."""
    ends = _unclipped(array_stats.hdi(_clipped(draws), interval, axis=axis))
    return ends[..., 0], ends[..., 1]


def mcse_mean(draws: Floats) -> float:
    """The Monte Carlo error of the mean of draws (chain, draw)."""
    unit = np.ptp(draws)  # ArviZ takes draws that span under 1e-15 for a constant
    return float(unit * array_stats.mcse(draws / unit, method="mean")) if unit else 0.0


def mcse_quantile(draws: Floats, probability: float) -> float:
    """The Monte Carlo error of a quantile of draws (chain, draw)."""
    return float(_unclipped(array_stats.mcse(_clipped(draws), method="quantile", prob=probability)))


def histogram(draws: Floats, bins: int = 40, limits: tuple[float, float] | None = None) -> pd.DataFrame:
    """Equal bins with `left`, `right` and `density`, by default over the middle 99.8% of the draws.

    The density is of all the draws, so those beyond the limits still count towards its total of one.
    """
    values = np.ravel(draws)
    if limits is None:
        lowest, highest = np.quantile(values[np.isfinite(values)], [0.001, 0.999])
        limits = lowest, highest
    counts, edges = np.histogram(values, bins, limits)
    density = counts / (values.size * np.diff(edges))
    return pd.DataFrame({"left": edges[:-1], "right": edges[1:], "density": density})


def _summary(draws: Floats, interval: float) -> dict[str, float]:
    row = {key: float(value) for key, value in quantiles(draws.ravel(), interval).items()}
    row["hdi_lower"], row["hdi_upper"] = map(float, hdi(draws.ravel(), interval))
    if draws.min() == draws.max():
        errors = {column: 0.0 for column in COLUMNS if column.startswith("mcse")}
        return row | errors | {"mean": draws.min(), "sd": 0.0}
    with np.errstate(all="ignore"):  # infinite draws have no moments
        row["mean"], row["sd"], row["mcse_mean"] = draws.mean(), draws.std(ddof=1), mcse_mean(draws)
    for key, probability in end_shares(interval).items():
        row[f"mcse_{key}"] = mcse_quantile(draws, probability)
    row["rhat"], row["ess_bulk"], row["ess_tail"] = map(float, convergence(_clipped(draws)))
    return row


def _clipped(draws: Floats) -> Floats:
    return np.clip(np.asarray(draws, float), -HUGE, HUGE)


def _unclipped(values: Floats) -> Floats:
    """Infinity again, also for values that were interpolated towards its stand-in."""
    return np.where(np.abs(values) > HUGE * 1e-20, np.copysign(np.inf, values), values)
