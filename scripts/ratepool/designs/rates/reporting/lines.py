"""A straight line in time for each unit, by maximum likelihood."""

from dataclasses import dataclass

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.model.families import Family

RIDGE = 0.01  # a precision that keeps a line finite where all of a unit's events are at one end
STEPS = 60


@dataclass(frozen=True)
class Lines:
    """Binomial or Poisson regressions on time, one for each unit, around each row's expected rate."""

    family: Family
    events: Floats
    trials: Floats
    eta: Floats
    times: Floats
    unit: Integers

    def fit(self, slope: float, free: bool) -> tuple[Floats, Floats]:
        """Each row's fitted predictor, and each unit's slope: this one, or if `free` its own."""
        level, slopes = np.zeros(self.unit.max() + 1), np.full(self.unit.max() + 1, slope)
        for _ in range(STEPS):
            eta = self.eta + level[self.unit] + slopes[self.unit] * self.times
            score, weight = self.family.score_and_weight(self.events, self.trials, eta, np.ones(1))
            total = self.total(weight) + RIDGE
            middle, lift = self.total(weight * self.times) / total, self.total(score) - RIDGE * level
            pull = self.total(score * self.times) - middle * lift - RIDGE * (slopes - slope)
            turn = pull / (self.information(eta) + RIDGE) if free else 0 * pull
            move = lift / total - middle * turn
            reach = np.abs(move) + np.abs(turn)
            if reach.max() < 1e-6:
                break
            level, slopes = level + move / np.maximum(reach, 1), slopes + turn / np.maximum(reach, 1)
        return eta, slopes

    def total(self, by_row: Floats) -> Floats:
        return np.bincount(self.unit, by_row)

    def variance(self, eta: Floats) -> Floats:
        return self.trials * self.family.link.slope(self.family.link.inverse(eta))

    def centred_times(self, eta: Floats) -> Floats:
        weight = self.variance(eta)
        return self.times - (self.total(weight * self.times) / (self.total(weight) + 1e-300))[self.unit]

    def information(self, eta: Floats) -> Floats:
        """About each unit's slope."""
        return self.total(self.variance(eta) * self.centred_times(eta) ** 2)

    def residuals(self, eta: Floats) -> Floats:
        return self.events - self.trials * self.family.link.inverse(eta)

    def root(self, eta: Floats, slope: float) -> Floats:
        """The root of each unit's likelihood ratio statistic, for its own line against one of this slope."""
        own, null = (
            self.family.log_kernel(self.events, self.trials, each, np.ones(1))
            for each in (eta, self.fit(slope, free=False)[0])
        )
        return np.sqrt(2 * np.maximum(self.total(own - null), 0))

    def shared(self) -> tuple[float, float]:
        """The slope that fits all units together, and its z score from how well they agree on its sign."""
        slope, scores = 0.0, []
        for _ in range(4):
            eta = self.fit(slope, free=False)[0]
            scores.append(self.total(self.residuals(eta) * self.centred_times(eta)))
            slope += np.clip(scores[-1].sum() / (self.information(eta).sum() + RIDGE), -2, 2)
        return slope, scores[0].sum() / np.sqrt(scores[0] @ scores[0] + 1e-300)
