"""The group terms of studies that compare any number of arms. A row is an arm.

    link(mean of an arm) = baseline + fixed effects + deviation, the last two less their means over the study

Deviations with the SD tau / sqrt(2), less their mean, are orthonormal contrasts with that SD. So a study has
as many effects as arms: its baseline, and one contrast for each arm after the first.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.linalg import helmert

from ratepool.arrays import Floats, Integers
from ratepool.model.terms import INTERCEPT, Grouping, GroupTerm


@dataclass(frozen=True)
class Baselines(GroupTerm):
    """An intercept for each study, whose SD is a prior's and is not estimated."""

    sd: float

    @classmethod
    def of(cls, studies: Grouping, sd: float) -> Self:
        return cls(**vars(GroupTerm.intercept(studies)), sd=sd)

    @property
    def sd_names(self) -> list[str]:
        return []

    def factor(self, sd: Floats, cor: Floats) -> Floats:
        return np.full((1, 1, *sd.shape[:-1]), self.sd)

    def in_units_of(self, unit: float) -> Self:
        return replace(self, sd=self.sd / unit)


@dataclass(frozen=True)
class Deviations(GroupTerm):
    """A level for each contrast, with the SD tau.

    A row takes part in all its study's contrasts. `index` has the first of them, and `design` a column for
    each, which is zero beyond the last.
    """

    @classmethod
    def of(cls, studies: Grouping) -> Self:
        arms = np.bincount(studies.index)
        design = np.zeros((len(studies.index), arms.max() - 1))
        for study, count in enumerate(arms):
            design[studies.index == study, : count - 1] = helmert(count).T / np.sqrt(2)
        levels = [
            f"{name},contrast{number}"
            for name, count in zip(studies.levels, arms, strict=True)
            for number in range(1, count)
        ]
        first = np.cumsum(arms - 1) - (arms - 1)
        return cls(studies.name, levels, first[studies.index], [INTERCEPT], design, [0])

    @property
    def places(self) -> Integers:
        return np.minimum(self.index[:, None] + np.arange(self.design.shape[1]), self.size - 1)
