"""A fit beside its data, in the arrays that every estimate starts from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.data import Data
from ratepool.designs.rates.groups import is_nested
from ratepool.designs.rates.reporting.draws import EffectDraws
from ratepool.designs.rates.reporting.privacy import Privacy
from ratepool.designs.rates.reporting.profile import PredictorProfile
from ratepool.designs.rates.reporting.scales import SCALES, LinkScale
from ratepool.fitting.posterior import VARIABLES, flat, with_effects
from ratepool.model.glmm import Model
from ratepool.model.terms import INTERCEPT, GroupTerm

Value = str | float  # a factor's level or a number
Case = Mapping[str, Value]  # a value for each predictor


def encoded(data: Data, cases: Sequence[Case]) -> tuple[Floats, Floats]:
    """The design matrix and offsets of these cases."""
    frame = as_frame(data, cases)
    return data.encoder.matrix(frame), data.encoder.offset(frame)


@dataclass(frozen=True)
class FittedModel:
    data: Data
    tree: xr.DataTree
    privacy: Privacy

    @classmethod
    def of(cls, data: Data, tree: xr.DataTree) -> Self:
        return cls(data, tree, Privacy.of(data))

    @property
    def counts(self) -> Model:
        return self.data.model_input

    @property
    def scale(self) -> LinkScale:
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

    def profile(self, case: Case) -> PredictorProfile:
        encoder, frame = self.data.encoder, as_frame(self.data, [case])
        z = [encoder.matrix(frame, effects)[0] for effects in encoder.effects]
        return PredictorProfile(self.counts, encoder.matrix(frame)[0], encoder.offset(frame)[0], z)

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
    def effects(self) -> EffectDraws:
        return EffectDraws.of(self.counts, self.with_effects)


def as_frame(data: Data, cases: Sequence[Case]) -> pd.DataFrame:
    predictors = data.predictors
    return pd.DataFrame(list(cases), range(len(cases)), predictors.columns).astype(predictors.dtypes)
