"""Groups of rows, and the effects that vary between them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.model import small

INTERCEPT = "Intercept"


@dataclass(frozen=True)
class Grouping:
    """Levels are in order of first appearance in the file."""

    name: str
    levels: list[str]
    index: Integers  # each row's level


@dataclass(frozen=True)
class GroupTerm(Grouping):
    """All the effects of one grouping, such as (1 + x | g). A level's are multivariate normal about zero."""

    effects: list[str]  # as brms names them
    design: Floats  # rows x effects
    blocks: list[int]  # effects with the same number are correlated

    @classmethod
    def intercept(cls, grouping: Grouping) -> Self:
        ones = np.ones((len(grouping.index), 1))
        return cls(grouping.name, grouping.levels, grouping.index, [INTERCEPT], ones, [0])

    @property
    def width(self) -> int:
        return len(self.effects)

    @property
    def size(self) -> int:
        """How many effects it has in all. They run over the levels for each of `effects` in turn."""
        return self.width * len(self.levels)

    @property
    def places(self) -> Integers:
        """Which of those effects each entry of `design` multiplies."""
        return self.index[:, None] + len(self.levels) * np.arange(self.width)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The correlated effects, in brms's order."""
        return [(j, i) for i in range(self.width) for j in range(i) if self.blocks[j] == self.blocks[i]]

    @property
    def sd_names(self) -> list[str]:
        return [f"sd_{self.name}__{effect}" for effect in self.effects]

    @property
    def cor_names(self) -> list[str]:
        return [f"cor_{self.name}__{self.effects[j]}__{self.effects[i]}" for j, i in self.pairs]

    @property
    def effect_names(self) -> list[str]:
        suffixes = ["" if effect == INTERCEPT else f",{effect}" for effect in self.effects]
        return [f"{self.name}[{level}{suffix}]" for suffix in suffixes for level in self.levels]

    def factor(self, sd: Floats, cor: Floats) -> Floats:
        """The covariance's Cholesky factor (effect x effect x ...), from SDs and correlations."""
        matrix = small.identity(self.width, sd.ndim - 1) * np.ones(sd.shape[:-1])
        for at, (j, i) in enumerate(self.pairs):
            matrix[i, j] = cor[..., at]
        return np.moveaxis(sd, -1, 0)[:, None] * small.cholesky(matrix, floor=1e-20)

    def in_units_of(self, unit: float) -> Self:
        return self

    def factor_from_partial(self, sd: Floats, partial: Floats) -> Floats:
        """Likewise from partial correlations: each pair's, given the effects before both."""
        factor = small.identity(self.width, sd.ndim - 1) * np.moveaxis(sd, -1, 0)
        for at, (j, i) in enumerate(self.pairs):
            factor[i, j] = factor[i, i] * partial[..., at]
            factor[i, i] *= np.sqrt(1 - partial[..., at] ** 2)
        return factor

    def correlations(self, partial: Floats) -> Floats:
        factor = self.factor_from_partial(np.ones((*partial.shape[:-1], self.width)), partial)
        first, second = np.array(self.pairs, dtype=np.intp).reshape(-1, 2).T
        return np.moveaxis(small.product(factor, small.transposed(factor))[first, second], 0, -1)

    def lkj_excess(self, partial: bool) -> Floats:
        """Under lkj(eta) a correlation is distributed as a lone one is under lkj(eta + this)."""
        given = [self.blocks[:j].count(self.blocks[j]) if partial else 0 for j, _ in self.pairs]
        return (np.array([self.blocks.count(self.blocks[j]) for j, _ in self.pairs]) - 2 - given) / 2
