"""Rates averaged over the data's own predictors. A few hundred representative cases stand for the rows."""

import heapq
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy import sparse
from scipy.special import ndtri

from ratepool.arrays import Floats, Integers, Mask
from ratepool.designs.rates.reporting.model import FittedModel, Value
from ratepool.designs.rates.reporting.profile import PredictorProfile
from ratepool.designs.rates.reporting.scales import SCALES
from ratepool.engine.rows import first_rows
from ratepool.fitting.posterior import flat

MOST_CASES = 256
PROBES = 24  # draws under which the rows of one case must have nearly the same linear predictor
CLOSE = 1e-4  # the mean variance of a case's linear predictors. A rate is off by under half of this share
NEW_GROUPS = 40_000


@dataclass(frozen=True)
class PredictorRows:
    """The data's distinct rows of predictors, each with its trials or exposure."""

    model: FittedModel
    predictors: pd.DataFrame
    weights: Floats

    @classmethod
    def of(cls, model: FittedModel, ignoring: str | None = None) -> Self:
        predictors, trials = model.data.predictors, model.counts.trials
        keys = [np.zeros(len(trials)), *(name for name in predictors if name != ignoring)]
        pattern = predictors.groupby(keys, observed=True, sort=False).ngroup().to_numpy()
        first = first_rows(pattern)
        return cls(model, predictors.iloc[first], np.bincount(pattern, trials if trials.any() else None))

    def setting(self, column: str, value: Value) -> Self:
        changed = self.predictors.assign(**{column: value}).astype(self.predictors.dtypes)
        return replace(self, predictors=changed)

    def withheld(self) -> np.ndarray:
        """Those whose rate would show the outcomes of a few people."""
        if not self.model.privacy.rare.any():
            return np.zeros(len(self.weights), bool)
        return self.model.privacy.withholds(self.model.data.encoder.matrix(self.predictors))

    def mix(self, left_out: np.ndarray) -> Mix | None:
        kept = ~left_out & (self.weights > 0)
        if not kept.any():
            return None
        model, encoder, frame = self.model, self.model.data.encoder, self.predictors[kept]
        design, offset, weights = encoder.matrix(frame), encoder.offset(frame), self.weights[kept]
        z = [encoder.matrix(frame, effects) for effects in encoder.effects]
        case = _cases(_features(model, design, offset, z), weights)
        totals = np.bincount(case, weights)
        mean = sparse.csr_array((weights / totals[case], (case, np.arange(len(case)))))
        parts = zip(mean @ design, mean @ offset, *(mean @ each for each in z), strict=True)
        profiles = [PredictorProfile(model.counts, x, shift, own) for x, shift, *own in parts]
        return Mix(profiles, totals / totals.sum())


@dataclass(frozen=True)
class Mix:
    """Cases and their shares. As for one PredictorProfile, its methods give draws from any posterior."""

    profiles: list[PredictorProfile]
    shares: Floats

    def rate(self, posterior: xr.Dataset, score: float = 0) -> Floats:
        """In a group whose effect, averaged over the cases, is `score` SDs above typical."""
        if not score:
            return self._mean(profile.rate(posterior) for profile in self.profiles)
        direction = self._mean(profile.loadings(posterior) for profile in self.profiles)
        return self._given(posterior, score * direction / np.linalg.norm(direction, axis=0).clip(1e-300))

    def averaged_rate(self, posterior: xr.Dataset) -> Floats:
        return self._mean(profile.averaged_rate(posterior) for profile in self.profiles)

    def new_group(self, posterior: xr.Dataset) -> tuple[Floats, Floats]:
        """New groups' rates on the link scale, a few for each draw, and SDs of zero.

        Their effects are a Latin hypercube, which leaves little Monte Carlo error.
        """
        width, *draws = self.profiles[0].loadings(posterior).shape
        copies = math.ceil(NEW_GROUPS / np.prod(draws))
        size = copies * np.prod(draws)
        places = np.random.default_rng(0).permuted(np.tile(np.arange(size), (width, 1)), axis=1)
        effects = ndtri((places + 0.5) / size).reshape(width, copies, *draws)
        rates = np.minimum(self._given(posterior, effects), self._highest)
        eta = SCALES[self.profiles[0].counts.family.link].of_rate(np.maximum(rates, 1e-300)).ravel()
        return eta, np.zeros(len(eta))

    @property
    def _highest(self) -> float:
        return 1 - 1e-16 if self.profiles[0].counts.family.link.bounded else np.inf

    def _given(self, posterior: xr.Dataset, effects: Floats) -> Floats:
        """The rate at these standard normal effects."""
        inverse = self.profiles[0].counts.family.link.inverse
        return self._mean(
            inverse(
                profile.eta(posterior) + np.einsum("ecd,e...cd->...cd", profile.loadings(posterior), effects)
            )
            for profile in self.profiles
        )

    def _mean(self, values: Iterable[Floats]) -> Floats:
        return np.asarray(sum(share * value for share, value in zip(self.shares, values, strict=True)))


def overall_mix(model: FittedModel) -> Mix | None:
    """None if every row's rate is withheld."""
    rows = PredictorRows.of(model)
    return rows.mix(rows.withheld())


def _features(model: FittedModel, design: Floats, offset: Floats, z: list[Floats]) -> Floats:
    """Rows x measures whose squared differences add up to about those of the linear predictor."""
    b = flat(model.posterior["b"])
    probes = np.column_stack([b[np.linspace(0, len(b) - 1, PROBES).astype(int)], np.ones(PROBES)])
    # Along the probes' own axes, the same distances take fewer columns.
    _, sizes, axes = np.linalg.svd(probes / np.sqrt(PROBES), full_matrices=False)
    features = [np.column_stack([design, offset]) @ (axes.T * sizes)]
    if z:
        features.append(np.hstack(z) * np.median(flat(model.posterior["sd"]), axis=0))
    return np.hstack(features)


def _cases(features: Floats, weights: Floats) -> Integers:
    """Each row's case. The least uniform case is halved until all are close, or they are too many."""
    if len(weights) <= MOST_CASES:
        return np.arange(len(weights))

    def entry(rows: Integers) -> tuple[float, int, Integers, Mask]:
        centred, own = features.take(rows, axis=0), weights[rows]
        centred -= own @ centred / own.sum()
        variances = own @ centred**2
        return -variances.sum(), rows[0], rows, centred[:, variances.argmax()] > 0

    heap = [entry(np.arange(len(weights)))]
    while len(heap) < MOST_CASES and -sum(each[0] for each in heap) > CLOSE * weights.sum():
        *_, rows, is_above = heapq.heappop(heap)
        for half in (is_above, ~is_above):
            heapq.heappush(heap, entry(rows[half]))
    case = np.empty(len(weights), np.intp)
    for number, (*_, rows, _is_above) in enumerate(heap):
        case[rows] = number
    return case
