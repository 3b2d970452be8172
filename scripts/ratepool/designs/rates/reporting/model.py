"""A fit beside its data, in the arrays that every estimate starts from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting.privacy import Privacy
from ratepool.fitting.posterior import flat, thin, with_effects
from ratepool.model import glmm

Value = str | float  # a factor's level or a number
Case = Mapping[str, Value]  # a value for each predictor

WORK = 20_000_000  # rows x draws, beyond which draws are thinned
FEWEST_DRAWS = 500


def encoded(data: Data, cases: Sequence[Case]) -> tuple[Floats, Floats]:
    """The design matrix and offsets of these cases."""
    predictors = data.predictors
    frame = pd.DataFrame(list(cases), range(len(cases)), predictors.columns).astype(predictors.dtypes)
    return data.encoder.matrix(frame), data.encoder.offset(frame)


@dataclass(frozen=True)
class Effects:
    """Draws that include the group effects. Draws are the last axis, so a unit's lie together."""

    b: Floats  # coefficients x draws
    sd: Floats  # groupings x draws
    r: Floats  # units x draws, the groupings' levels end to end


@dataclass(frozen=True)
class Model:
    data: Data
    tree: xr.DataTree
    privacy: Privacy
    b: Floats  # chain x draw x coefficient
    sd: Floats  # chain x draw x grouping

    @classmethod
    def of(cls, data: Data, tree: xr.DataTree) -> Self:
        b = tree["posterior"]["b"].to_numpy()
        sd = tree["posterior"]["sd"].to_numpy() if data.model_input.groupings else b[..., :0]
        return cls(data, tree, Privacy.of(data), b, sd)

    @property
    def counts(self) -> glmm.Model:
        return self.data.model_input

    @property
    def total_sd(self) -> Floats:
        """The SD of the log odds of a row whose groups are all new."""
        return np.sqrt((self.sd**2).sum(axis=-1))

    def first_unit(self, grouping: int) -> int:
        """Where a grouping's levels start among the effects."""
        return sum(earlier.size for earlier in self.counts.groupings[:grouping])

    def encoded(self, cases: Sequence[Case]) -> tuple[Floats, Floats]:
        return encoded(self.data, cases)

    def withholds(self, cases: Sequence[Case]) -> np.ndarray:
        """Whether the rate of each case would show the outcomes of a few people."""
        if not self.privacy.rare.any():
            return np.zeros(len(cases), dtype=bool)
        return self.privacy.withholds(self.encoded(cases)[0])

    def log_odds(self, cases: Sequence[Case], step: int = 1) -> Floats:
        """Cases x chain x draw in a typical group, at every `step`th draw."""
        design, offset = self.encoded(cases)
        return np.moveaxis(self.b[:, ::step] @ design.T + offset, -1, 0)

    def effects(self, rows: int) -> Effects:
        """As many draws as work on this many rows can afford."""
        grouped = bool(self.counts.groupings)
        stored = with_effects(self.tree) if grouped else self.tree["posterior"].to_dataset()
        draws = thin(stored, max(WORK // rows, FEWEST_DRAWS))
        b = flat(draws["b"]).T
        if not grouped:
            return Effects(b, b[:0], b[:0])
        return Effects(b, flat(draws["sd"]).T, np.ascontiguousarray(flat(draws["r"]).T))
