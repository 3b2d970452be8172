"""The population of studies: given a draw, the two arms' log odds in a study are bivariate normal."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from ratepool.arrays import Floats
from ratepool.designs.meta.trials import by_arm


@dataclass(frozen=True)
class Population:
    """Studies that share their moderator values. Every array is chain x draw."""

    control: Floats  # the typical log odds
    treated: Floats
    sd_control: Floats
    sd_treated: Floats
    cor: Floats

    @classmethod
    def at(cls, posterior: xr.Dataset, design_row: Floats) -> Self:
        means, sds = by_arm(posterior, "b") @ design_row, posterior["sd"].to_numpy()
        return cls(
            means[..., 0], means[..., 1], sds[..., 0], sds[..., 1], posterior["cor"].to_numpy()[..., 0]
        )

    @property
    def effect(self) -> Floats:
        """The typical study's log odds ratio, which is also the mean over studies."""
        return self.treated - self.control

    @property
    def tau(self) -> Floats:
        """The SD of the log odds ratio between studies."""
        unshared = 2 * self.sd_control * self.sd_treated * (1 - self.cor)
        return np.sqrt((self.sd_treated - self.sd_control) ** 2 + unshared)

    @property
    def covariance(self) -> Floats:
        """Between a study's control log odds and its log odds ratio."""
        return self.sd_control * (self.cor * self.sd_treated - self.sd_control)

    def effect_given(self, control: float) -> Floats:
        """The mean log odds ratio of studies whose true control log odds are `control`."""
        return self.effect + self.covariance / self.sd_control**2 * (control - self.control)

    def share_below(self, effect: float | Floats) -> Floats:
        """The share of studies whose true log odds ratio is below `effect`."""
        return ndtr((effect - self.effect) / self.tau)

    def share_above(self, effect: float | Floats) -> Floats:
        return ndtr((self.effect - effect) / self.tau)

    def effect_quantile(self, probability: float) -> float:
        """A quantile of a new study's true log odds ratio, whose distribution is a mixture over the draws."""
        own = self.effect + self.tau * ndtri(probability)
        return brentq(lambda x: self.share_below(x).mean() - probability, own.min() - 1, own.max() + 1)


def ratio(log_ratio: Floats | float) -> Floats:
    """exp(), kept finite and positive under priors whose tails reach beyond floating point."""
    return np.exp(np.clip(log_ratio, -300, 300))
