"""A fit beside its data, in the arrays that every estimate starts from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.data import Data
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.reporting.privacy import Privacy
from ratepool.designs.rates.reporting.scales import SCALES, Scale
from ratepool.fitting.posterior import VARIABLES, flat, with_effects
from ratepool.model import glmm
from ratepool.model.terms import INTERCEPT, GroupTerm

Value = str | float  # a factor's level or a number
Case = Mapping[str, Value]  # a value for each predictor

WORK = 20_000_000  # rows x draws, beyond which draws are thinned
FEWEST_DRAWS = 500
CHUNK = 1_000_000  # rows x draws held at once


def encoded(data: Data, cases: Sequence[Case]) -> tuple[Floats, Floats]:
    """The design matrix and offsets of these cases."""
    frame = as_frame(data, cases)
    return data.encoder.matrix(frame), data.encoder.offset(frame)


def chunks(rows: int, width: int) -> Iterator[slice]:
    size = max(CHUNK // width, 1)
    return (slice(start, start + size) for start in range(0, rows, size))


def spaced_draws(posterior: xr.Dataset, most: int) -> Integers:
    """Chains x draws: the places, among all chains' draws in turn, of about `most` evenly spaced ones."""
    places = np.arange(posterior.sizes["chain"] * posterior.sizes["draw"]).reshape(
        posterior.sizes["chain"], -1
    )
    return places[:, :: -(-places.size // max(most, FEWEST_DRAWS))]


def ratio(log_ratio: Floats) -> Floats:
    """exp(), kept finite under the heavy tails of a prior."""
    return np.exp(np.clip(log_ratio, -300, 300))


def variance(z: Floats, factor: Floats) -> Floats:
    """z'Σz, by draw: the variance between groups at rows of their design, given Σ's Cholesky factor."""
    return (np.tensordot(z, factor, 1) ** 2).sum(axis=z.ndim - 1)


@dataclass(frozen=True)
class Effects:
    """Draws that include the group effects. Draws are the last axis, so a unit's lie together."""

    b: Floats  # coefficients x draws
    factors: list[Floats]  # by grouping: effects x effects x draws
    r: list[Floats]  # by grouping: effects x levels x draws
    k: Floats | None  # the family's own parameter

    @classmethod
    def of(cls, counts: glmm.Model, posterior: xr.Dataset) -> Self:
        """`r` is empty if the posterior lacks the group effects."""
        draws = {name: flat(posterior[name]) for name in (*VARIABLES, "r") if name in posterior}
        parts = counts.by_grouping("r", draws["r"]) if "r" in draws else []
        r = [
            np.ascontiguousarray(part.T).reshape(term.width, len(term.levels), -1)
            for term, part in zip(counts.groupings, parts, strict=False)
        ]
        return cls(draws["b"].T, counts.factors(draws), r, draws.get(counts.family.parameter or ""))

    @property
    def draws(self) -> int:
        return self.b.shape[1]

    def affordable(self, rows: int) -> Effects:
        """As many evenly spaced draws as work on this many rows can afford."""
        return self.take(slice(None, None, -(-self.draws // max(WORK // rows, FEWEST_DRAWS))))

    def take(self, draws: Integers | slice) -> Effects:
        factors, r = ([np.ascontiguousarray(x[..., draws]) for x in each] for each in (self.factors, self.r))
        return Effects(self.b[:, draws], factors, r, None if self.k is None else self.k[draws])


@dataclass(frozen=True)
class Point:
    """One case. Its methods give draws from any posterior, for a row whose groups are not known."""

    counts: glmm.Model
    design: Floats
    offset: float
    z: list[Floats]  # its row of each grouping's design

    def eta(self, posterior: xr.Dataset) -> Floats:
        """The linear predictor in a typical group."""
        return posterior.variables["b"].values @ self.design + self.offset

    def sds(self, posterior: xr.Dataset) -> list[Floats]:
        """The linear predictor's SD between the levels of each grouping."""
        return [np.sqrt(variance(*each)) for each in zip(self.z, self._factors(posterior), strict=True)]

    def loadings(self, posterior: xr.Dataset) -> Floats:
        """Effects x chains x draws: what one SD of each independent effect adds to the linear predictor."""
        parts = [np.tensordot(*each, 1) for each in zip(self.z, self._factors(posterior), strict=True)]
        return np.concatenate([np.zeros((0, *posterior["b"].shape[:-1])), *parts])

    def sd(self, posterior: xr.Dataset) -> Floats:
        """Where all of a row's groups are new."""
        return np.linalg.norm(self.loadings(posterior), axis=0)

    def rate(self, posterior: xr.Dataset, score: float = 0) -> Floats:
        """In a group that is `score` SDs above typical."""
        eta = self.eta(posterior)
        return self.counts.family.link.inverse(eta + score * self.sd(posterior) if score else eta)

    def averaged_rate(self, posterior: xr.Dataset) -> Floats:
        return SCALES[self.counts.family.link].averaged(self.eta(posterior), self.sd(posterior))

    def new_group(self, posterior: xr.Dataset) -> tuple[Floats, Floats]:
        """The centres and SDs of the normals whose mixture is a new group's linear predictor."""
        return self.eta(posterior).ravel(), self.sd(posterior).ravel()

    def _factors(self, posterior: xr.Dataset) -> list[Floats]:
        names = [name for name in ("b", "sd", "cor") if name in posterior]
        return self.counts.factors({name: posterior.variables[name].values for name in names})


@dataclass(frozen=True)
class Model:
    data: Data
    tree: xr.DataTree
    privacy: Privacy

    @classmethod
    def of(cls, data: Data, tree: xr.DataTree) -> Self:
        return cls(data, tree, Privacy.of(data))

    @property
    def counts(self) -> glmm.Model:
        return self.data.model_input

    @property
    def scale(self) -> Scale:
        return SCALES[self.counts.family.link]

    @property
    def is_logistic(self) -> bool:
        """Whether each trial is a threshold on a logistic variable, and nothing else varies between rows."""
        return self.scale.link.bounded and self.counts.family.parameter is None

    @cached_property
    def posterior(self) -> xr.Dataset:
        """The parameters, without the group effects."""
        posterior = self.tree["posterior"].to_dataset()
        return posterior[[name for name in VARIABLES if name in posterior]]

    @property
    def k(self) -> Floats | None:
        """The draws of the family's own parameter, if it has one."""
        name = self.counts.family.parameter
        return self.posterior[name].to_numpy().ravel() if name else None

    @cached_property
    def fixed_columns(self) -> set[str]:
        """The predictors that have a coefficient, as against those in an offset or a slope alone."""
        parts = (part for parts in self.data.encoder.parts for part in parts)
        return {name for part in parts for name in part.variable.columns()}

    @staticmethod
    def has_slopes(term: GroupTerm) -> bool:
        return term.effects != [INTERCEPT]

    @property
    def any_slopes(self) -> bool:
        return any(map(self.has_slopes, self.counts.groupings))

    @cached_property
    def has_intercept(self) -> bool:
        """A factor with every level, a spline with an intercept or a column of ones does the work of one."""
        levels = (
            all(part.level is not None and part.reference is None for part in parts)
            for parts in self.data.encoder.parts
        )
        has_constant = any(basis.has_constant for basis in self.data.encoder.bases.values())
        return any(levels) or has_constant or bool((np.ptp(self.counts.design, axis=0) == 0).any())

    def inside(self, position: int) -> list[int]:
        """This grouping, and those nested in it."""
        terms = self.counts.groupings
        return [at for at, term in enumerate(terms) if is_nested(term.index, terms[position].index)]

    def outside(self, position: int) -> list[int]:
        """The groupings that contain or cross this one."""
        return sorted(set(range(len(self.counts.groupings))) - set(self.inside(position)))

    def slope_values(self, case: Case, positions: Iterable[int]) -> Case:
        """The part of a case on which the variation in these groupings depends."""
        effects = [parts for at in positions for parts in self.data.encoder.effects[at].parts]
        names = {name for parts in effects for part in parts for name in part.variable.columns()}
        return {name: value for name, value in case.items() if name in names}

    @property
    def dispersion_adds(self) -> bool:
        """Whether k grows with a count's size: under rate(), or where the size is a number of rows."""
        return self.counts.scales_shape or self.data.trials_name is None

    def dispersion(self, k: Floats, trials: Floats | float) -> Floats:
        """The family's parameter for a count of this size."""
        return k * np.where(trials > 0, trials, 1) if self.dispersion_adds else k

    def point(self, case: Case) -> Point:
        encoder, frame = self.data.encoder, as_frame(self.data, [case])
        z = [encoder.matrix(frame, effects)[0] for effects in encoder.effects]
        return Point(self.counts, encoder.matrix(frame)[0], encoder.offset(frame)[0], z)

    def withholds(self, cases: Sequence[Case]) -> np.ndarray:
        """Whether the rate of each case would show the outcomes of a few people."""
        if not self.privacy.rare.any():
            return np.zeros(len(cases), dtype=bool)
        return self.privacy.withholds(encoded(self.data, cases)[0])

    def typical_rates(self, cases: Sequence[Case], step: int) -> Floats:
        """Cases x draws in a typical group, at every `step`th draw."""
        design, offset = encoded(self.data, cases)
        return self.scale.link.inverse(design @ flat(self.posterior["b"][:, ::step]).T + offset[:, None])

    @cached_property
    def with_effects(self) -> xr.Dataset:
        """Every draw at which the group effects are stored."""
        return with_effects(self.tree) if self.counts.groupings else self.posterior

    @cached_property
    def effects(self) -> Effects:
        return Effects.of(self.counts, self.with_effects)


def as_frame(data: Data, cases: Sequence[Case]) -> pd.DataFrame:
    predictors = data.predictors
    return pd.DataFrame(list(cases), range(len(cases)), predictors.columns).astype(predictors.dtypes)
