"""What a report needs of a link beyond what a fit does: its words, averages, and the laws of its counts."""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import betaincinv, gammaincinv, log_expit, logit

from ratepool.arrays import Floats
from ratepool.model.links import LOG, LOGIT, Link
from ratepool.reporting.averaging import averaged_rate

KERNEL_NODES = np.sinh(np.linspace(-3.6, 3.6, 181))  # in widths of a count's likelihood, dense at its peak
TINY = 1e-300


class LinkScale(ABC):
    """A plain count is binomial or Poisson. An overdispersed one is plain given its row's own rate."""

    link: Link
    name: str
    compared: str  # what exp() of an effect is a ratio of
    plain: str  # the plain count's distribution
    regression: str

    @property
    def ratio(self) -> str:
        return f"{self.compared} ratio"

    @property
    def key(self) -> str:
        """The ratio in the names of rows and columns."""
        return f"{self.compared}_ratio"

    @abstractmethod
    def of_rate(self, rate: Floats) -> Floats:
        """The link function."""

    @abstractmethod
    def averaged(self, eta: Floats, sd: Floats) -> Floats:
        """The mean rate of groups whose linear predictors are normal."""

    @abstractmethod
    def most(self, trials: Floats) -> Floats:
        """The largest count that is possible."""

    @abstractmethod
    def threshold_nodes(self, counts: Floats, trials: Floats) -> Floats:
        """A plain count is at most `counts` when eta is below a random threshold. These span its density."""

    @abstractmethod
    def threshold_log_density(self, counts: Floats, trials: Floats, eta: Floats) -> Floats:
        """Up to a constant."""

    @abstractmethod
    def row_quantile(self, probability: Floats, eta: Floats, k: Floats) -> Floats:
        """Of an overdispersed row's own rate, on this scale."""


class LogOdds(LinkScale):
    link, name, compared, plain, regression = LOGIT, "log-odds", "odds", "binomial", "logistic regression"

    def of_rate(self, rate: Floats) -> Floats:
        return logit(rate)

    def averaged(self, eta: Floats, sd: Floats) -> Floats:
        return averaged_rate(eta, sd)

    def most(self, trials: Floats) -> Floats:
        return trials

    def threshold_nodes(self, counts: Floats, trials: Floats) -> Floats:
        a, b = counts + 1.0, trials - counts  # the threshold's rate is Beta(a, b)
        return np.log(a / b) + np.sqrt(1 / a + 1 / b) * KERNEL_NODES

    def threshold_log_density(self, counts: Floats, trials: Floats, eta: Floats) -> Floats:
        return (counts + 1.0) * log_expit(eta) + (trials - counts) * log_expit(-eta)

    def row_quantile(self, probability: Floats, eta: Floats, k: Floats) -> Floats:
        a, b = (np.maximum(k * self.link.inverse(side), 1e-12) for side in (eta, -eta))
        return logit(np.clip(betaincinv(a, b, probability), TINY, 1 - 1e-16))


class LogRate(LinkScale):
    link, name, compared, plain, regression = LOG, "log", "rate", "Poisson", "log-linear regression"

    def of_rate(self, rate: Floats) -> Floats:
        return np.log(np.maximum(rate, TINY))

    def averaged(self, eta: Floats, sd: Floats) -> Floats:
        return self.link.inverse(eta + sd**2 / 2)

    def most(self, trials: Floats) -> Floats:
        return np.where(trials > 0, np.inf, 0)

    def threshold_nodes(self, counts: Floats, trials: Floats) -> Floats:
        a = counts + 1.0  # the threshold's rate is Gamma(a, trials)
        return np.log(a / trials) + KERNEL_NODES / np.sqrt(a)

    def threshold_log_density(self, counts: Floats, trials: Floats, eta: Floats) -> Floats:
        from_peak = eta - np.log((counts + 1.0) / trials)
        return (counts + 1.0) * (from_peak - np.expm1(from_peak))

    def row_quantile(self, probability: Floats, eta: Floats, k: Floats) -> Floats:
        k = np.maximum(k, 1e-12)
        return eta + self.of_rate(gammaincinv(k, probability) / k)


LOG_ODDS, LOG_RATE = LogOdds(), LogRate()
SCALES = {scale.link: scale for scale in (LOG_ODDS, LOG_RATE)}
