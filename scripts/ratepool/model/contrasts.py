"""The family of studies that each compare two arms. A study is one row, and eta is its true effect.

    link(mean of an arm) = baseline -/+ effect / 2        baseline ~ normal(0, 10)

A baseline belongs to one study and has a fixed prior. So it is integrated out once, before sampling, which
leaves a likelihood for the effect alone that is exact however few the events.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ratepool.arrays import Floats, Integers, Mask
from ratepool.model.curves import Curves
from ratepool.model.families import FAMILIES, Normal

BASELINE_SD = 10
NEGLIGIBLE = 18  # a fall in the log density
ZOOM_NODES, NODES = 17, 81
STUDIES_AT_ONCE = 8


@dataclass(frozen=True)
class Contrasts(Normal):
    """`k` is the number of a row's study. Its y and n are a normal approximation, for starts and checks."""

    measure: str  # odds_ratio, risk_ratio or rate_ratio
    events: Floats  # studies x arms, control first. NaN for a study that gives only an estimate
    sizes: Floats  # participants, or time
    estimates: Floats  # of those other studies, on the log scale
    errors: Floats

    name, code = "contrasts", 6

    def log_kernel(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> Floats:
        return self.curves.at(k.astype(np.intp), eta)

    def log_constant(self, y: Floats, n: Floats, k: Floats) -> Floats:
        return np.zeros_like(y)

    def score_and_weight(self, y: Floats, n: Floats, eta: Floats, k: Floats) -> tuple[Floats, Floats]:
        """Over a window, since a risk ratio's likelihood has a corner where both risks near one."""
        study = k.astype(np.intp)
        step = np.minimum(self._spread, 0.5)[study]
        below, at, above = (self.curves.at(study, eta + side * step) for side in (-1, 0, 1))
        return (above - below) / (2 * step), np.maximum((2 * at - above - below) / step**2, 1e-4)

    def simulate(self, rng: Generator, n: Floats, rate: Floats, k: Floats) -> Floats:
        """A study with counts keeps its total of events, and only their split between the arms is new."""
        study = k.astype(np.intp)
        counted = self.counted[study]
        simulated = super().simulate(rng, n, rate, k)
        events = self._split(rng, study[counted], rate[..., counted])
        simulated[..., counted] = n[counted] * self._effect(events, self.sizes[study[counted]])
        return simulated

    @cached_property
    def counted(self) -> Mask:
        return np.isfinite(self.events.sum(axis=1))

    @cached_property
    def observed(self) -> Floats:
        """Each study's effect, with half an event added to each cell."""
        return np.where(self.counted, self._effect(self.events, self.sizes), self.estimates)

    @cached_property
    def precision(self) -> Floats:
        """Roughly, from the total of events, so that it does not depend on their split."""
        share = self.events.sum(axis=1) / self.sizes.sum(axis=1)
        return 1 / self._variance(share[:, None] * self.sizes)

    @cached_property
    def at_limit(self) -> Mask:
        """Side x study: the treated arm could not have had fewer of its study's events, or more."""
        is_full = (self.events == self.sizes) & self._is_bounded
        return ((self.events == 0)[:, ::-1] | is_full).T

    @cached_property
    def curves(self) -> Curves:
        """Each study's log likelihood."""
        has_corner = (self.events == self.sizes).all(axis=1) & (self.measure == "risk_ratio")
        centre = np.where(has_corner, 0, self.observed)
        return Curves.through(self._log_likelihood, centre, self._spread / np.where(has_corner, 50, 2))

    @property
    def _is_bounded(self) -> bool:
        return self.measure != "rate_ratio"

    @cached_property
    def _spread(self) -> Floats:
        return np.sqrt(self._variance(self.events))

    def _effect(self, events: Floats, sizes: Floats) -> Floats:
        against = {"odds_ratio": sizes - events + 0.5, "risk_ratio": sizes + 1, "rate_ratio": sizes}
        return np.diff(np.log((events + 0.5) / against[self.measure]))[..., 0]

    def _variance(self, events: Floats) -> Floats:
        variance = 1 / (events + 0.5)
        if self.measure == "odds_ratio":
            variance += 1 / (self.sizes - events + 0.5)
        elif self.measure == "risk_ratio":
            variance *= (self.sizes - events + 0.5) / (self.sizes + 1)
        return np.where(self.counted, variance.sum(axis=1), self.errors**2)

    def _log_likelihood(self, effects: Floats) -> Floats:
        standard = (effects - self.estimates[:, None]) / self.errors[:, None]
        values = -(standard**2) / 2 - np.log(np.sqrt(2 * np.pi) * self.errors[:, None])
        counted = np.flatnonzero(self.counted)
        for start in range(0, len(counted), STUDIES_AT_ONCE):
            some = counted[start : start + STUDIES_AT_ONCE]
            values[some] = self._over_baselines(some, effects[some])
        return values

    def _over_baselines(self, studies: Integers, effects: Floats) -> Floats:
        """By the trapezoid rule, on a range that is narrowed until it holds only the integrand's peak."""
        family, one = FAMILIES["binomial" if self._is_bounded else "poisson"], np.ones(1)
        events, sizes = (each[studies].T[..., None] for each in (self.events, self.sizes))
        overall_rate = max(np.nansum(self.events), 0.5) / np.nansum(self.sizes)
        centre = 0 if self._is_bounded else np.log(overall_rate)

        def log_joint(baseline: Floats) -> Floats:
            half = effects / 2
            if self.measure == "risk_ratio":  # the baseline is the mean log odds (Richardson et al. 2017)
                half = half + np.arcsinh(np.exp(baseline) * np.sinh(half))
            control = family.log_kernel(events[0], sizes[0], baseline - half, one)
            treated = family.log_kernel(events[1], sizes[1], baseline + half, one)
            return control + treated - ((baseline - centre) / BASELINE_SD) ** 2 / 2

        low, width = np.full(effects.shape, centre - 7.0 * BASELINE_SD), 14.0 * BASELINE_SD
        while True:
            step = width / (ZOOM_NODES - 1)
            values = log_joint(low + step * np.arange(ZOOM_NODES)[:, None, None])
            matters = values >= values.max(axis=0) - NEGLIGIBLE
            first, steps = matters.argmax(axis=0) - 1, matters.sum(axis=0) + 1
            low, width = low + step * first, step * steps
            if np.all((steps > ZOOM_NODES / 2) | (width < 1e-9)):
                break
        step = width / (NODES - 1)
        values = log_joint(low + step * np.arange(NODES)[:, None, None])
        top = values.max(axis=0)
        total = np.exp(values - top).sum(axis=0) * step / (np.sqrt(2 * np.pi) * BASELINE_SD)
        return top + np.log(total) + family.log_constant(events, sizes, one).sum(axis=0)

    def _split(self, rng: Generator, studies: Integers, effects: Floats) -> Floats:
        """Events by arm, with the mean and variance that the effects give them. Exact for rates."""
        control, treated = self.sizes[studies].T
        total, ratio = self.events[studies].sum(axis=1), np.exp(np.clip(effects, -30, 30))
        fewest, most = np.zeros_like(total), total
        if self._is_bounded:
            fewest, most = np.maximum(total - control, 0), np.minimum(total, treated)
        mean = total * ratio * treated / (control + ratio * treated)
        if self.measure == "odds_ratio":  # the root of Cornfield's quadratic
            middle, product = control - total + ratio * (treated + total), ratio * treated * total
            root = np.sqrt(np.maximum(middle**2 + 4 * (1 - ratio) * product, 0))
            mean = 2 * product / (middle + root + 1e-300)
        room = most - fewest
        share = np.clip((mean - fewest) / np.maximum(room, 1), 0, 1)
        mean = fewest + room * share
        gap = rng.binomial(room.astype(np.int64), share) - room * share
        if self._is_bounded:
            cells = np.array([mean, total - mean, treated - mean, control - total + mean]).clip(1e-9)
            gap /= np.sqrt((1 / cells).sum(axis=0) * room * share * (1 - share)).clip(1)
        return np.stack([total - mean - gap, mean + gap], axis=-1)
