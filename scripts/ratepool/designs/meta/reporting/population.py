"""The population of studies: given a draw, a study's control log odds and its effect are bivariate normal.

The contrast-based model has no population of control risks, so there every study has the baseline risk.
"""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri

from ratepool.arrays import Floats


@dataclass(frozen=True)
class StudyPopulation:
    """Every array is chain x draw. The treated arm's value is the control arm's plus the effect."""

    control: Floats  # the typical log odds
    treated: Floats
    sd_control: Floats
    sd_treated: Floats
    cor: Floats

    @property
    def effect(self) -> Floats:
        """The typical study's effect, such as its log odds ratio, which is also the mean over studies."""
        return self.treated - self.control

    @property
    def tau(self) -> Floats:
        """The SD of the effect between studies."""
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
        """The share of studies whose true effect is below `effect`."""
        return ndtr((effect - self.effect) / self.tau)

    def share_above(self, effect: float | Floats) -> Floats:
        return ndtr((self.effect - effect) / self.tau)

    def effect_quantile(self, probability: float) -> float:
        """A quantile of a new study's true effect, whose distribution is a mixture over the draws."""
        own = self.effect + self.tau * ndtri(probability)
        low, high = own.min() - self.tau.mean(), own.max() + self.tau.mean()
        tolerance = 1e-9 * float(np.median(self.tau))
        return brentq(
            lambda x: self.share_below(x).mean() - probability, low, high, xtol=tolerance, maxiter=500
        )


@dataclass(frozen=True)
class Target:
    """The studies that an estimate is about."""

    rows: Floats  # of the design. They differ where the estimate averages over a moderator
    control: float = 0.0  # the baseline's log odds

    def alike(self, posterior: xr.Dataset) -> StudyPopulation:
        """Studies at the average of the rows."""
        means = coefficients(posterior) @ self.rows.mean(axis=0)
        if "cor" in posterior:
            sds, cor = posterior["sd"].to_numpy(), posterior["cor"].to_numpy()[..., 0]
            return StudyPopulation(means[..., 0], means[..., 1], sds[..., 0], sds[..., 1], cor)
        zero = means[..., 0]
        tau = posterior["sd"].to_numpy()[..., 0] if "sd" in posterior else zero
        return StudyPopulation(zero + self.control, means[..., 1] + self.control, zero, tau, zero)

    def mixed(self, posterior: xr.Dataset) -> StudyPopulation:
        """Studies that also differ as the rows do."""
        alike, centred = self.alike(posterior), self.rows - self.rows.mean(axis=0)
        if not np.ptp(self.rows, axis=0).any():
            return alike
        b = coefficients(posterior)
        explained = b @ (centred.T @ centred / len(centred)) @ b.swapaxes(-1, -2)
        control = np.sqrt(alike.sd_control**2 + explained[..., 0, 0])
        treated = np.sqrt(alike.sd_treated**2 + explained[..., 1, 1])
        covariance = alike.cor * alike.sd_control * alike.sd_treated + explained[..., 0, 1]
        cor = covariance / np.maximum(control * treated, 1e-300)
        return StudyPopulation(alike.control, alike.treated, control, treated, cor)


def coefficients(posterior: xr.Dataset) -> Floats:
    """The draws of b as ... x arm x coefficient."""
    return _by_arm(posterior, "b")


def effect_coefficients(posterior: xr.Dataset) -> Floats:
    return np.diff(coefficients(posterior), axis=-2)[..., 0, :]


def study_effects(posterior: xr.Dataset) -> Floats:
    """How far each study's effect is from that which its moderators predict."""
    return np.diff(_by_arm(posterior, "r"), axis=-2)[..., 0, :]


def _by_arm(posterior: xr.Dataset, variable: str) -> Floats:
    values = posterior[variable].to_numpy()
    if "cor" in posterior:
        return values.reshape(*values.shape[:-1], 2, -1)
    return np.stack([np.zeros_like(values), values], axis=-2)
