"""A headline estimate as the checks follow it, and its value under other weights on the draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import end_shares, mcse_quantile


@dataclass(frozen=True)
class Tracked:
    label: str
    draws: Floats  # chain x draw, at every draw of the posterior
    null: float | None = None  # the value that means no effect
    of: Callable[[xr.Dataset], Floats] | None = None  # its draws from any posterior's b, sd and cor
    scale: Literal["plain", "ratio", "rate"] = "plain"  # a ratio gets a log axis, a rate is a percentage
    writer: Callable[[Any], str] | None = None  # words a row, where the design fixes its decimals

    @classmethod
    def of_estimand(
        cls,
        estimand: Estimand,
        draws: Floats,
        *,
        left_out: bool = False,
        writer: Callable[[Any], str] | None = None,
    ) -> Self:
        """With `left_out`, it is also estimated without each unit in turn."""
        of = estimand.of if left_out else None
        return cls(estimand.label, draws, estimand.null, of, estimand.scale, writer)

    def worded(self, row: Mapping[str, float] | pd.Series) -> str:
        return self.writer(row) if self.writer else numbers.estimate(row, as_percent=self.scale == "rate")

    def side(self, rows: Any) -> Any:
        """1 or -1 where an interval lies wholly above or below the null value, and otherwise 0."""
        null = np.nan if self.null is None else self.null
        return 1 * (rows["lower"] > null) - 1 * (rows["upper"] < null)


def reweighted(draws: Floats, subset: Floats, weights: Floats, interval: float) -> pd.DataFrame:
    """The median and interval, with Monte Carlo errors, for each column of `weights` on `subset`.

    The subset of `draws` gives only the change in rank. Values come from all of them, so that equal
    weights give back the report's own estimate.
    """
    ordered = weights[np.argsort(subset, axis=None, kind="stable")].astype(float)
    cumulative = np.cumsum(np.vstack([np.zeros(ordered.shape[1]), ordered]), axis=0) / ordered.sum(axis=0)
    ranks = np.linspace(0, 1, len(cumulative))
    inflation = np.sqrt(len(ordered) * (np.diff(cumulative, axis=0) ** 2).sum(axis=0))  # from uneven weights
    values = np.sort(draws, axis=None)
    estimates, errors = {}, {}
    for key, share in end_shares(interval).items():
        found = [np.interp(share, column, ranks) for column in cumulative.T]
        estimates[key] = np.interp(found, np.linspace(0, 1, len(values)), values)
        errors[f"mcse_{key}"] = mcse_quantile(draws, share) * inflation
    return pd.DataFrame(estimates | errors)


def unweighted(draws: Floats, interval: float) -> pd.DataFrame:
    return reweighted(draws, draws, np.ones((draws.size, 1)), interval)
