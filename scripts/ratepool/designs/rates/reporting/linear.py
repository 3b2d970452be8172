"""The linear predictor of rows that are not the data's. Every prediction starts here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers, Mask
from ratepool.designs.rates.new_rows import ModelRows
from ratepool.designs.rates.reporting.draws import EffectDraws, variance
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.engine.rows import first_rows, patterns


@dataclass(frozen=True)
class Membership:
    """The rows' groups in one grouping. A row that has neither kind is left to be integrated over."""

    z: Floats  # rows x effects
    known: Integers  # the level whose fitted effect it keeps, or -1
    new: Integers  # the new group whose effect is drawn, or -1

    @property
    def unknown(self) -> Mask:
        return self.known < 0

    def take(self, rows: Integers | slice) -> Membership:
        return Membership(self.z[rows], self.known[rows], self.new[rows])


@dataclass(frozen=True)
class Linear:
    """Its methods give rows x draws."""

    design: Floats
    offset: Floats
    groups: list[Membership]

    @classmethod
    def of(cls, model: FittedModel, rows: ModelRows) -> Self:
        """A group that is in the data keeps its effect, and any other is integrated over."""
        encoder, predictors = model.data.encoder, rows.predictors
        groups = [
            Membership(encoder.matrix(predictors, effects), known, np.full(len(known), -1))
            for effects, known in zip(encoder.effects, rows.index.values(), strict=True)
        ]
        return cls(encoder.matrix(predictors), encoder.offset(predictors), groups)

    def forgetting(self, levels: Sequence[Mask]) -> Self:
        """As if these levels of each grouping were not in the data."""
        groups = [
            replace(one, known=np.where(forgotten[one.known], -1, one.known))
            for one, forgotten in zip(self.groups, levels, strict=True)
        ]
        return replace(self, groups=groups)

    def drawing(self, rows: ModelRows, unnamed: bool) -> Self:
        """With an effect drawn for each unknown group, which all rows of that name share.

        If `unnamed`, a row that names no group has one to itself.
        """
        groups = []
        for one, levels in zip(self.groups, rows.levels.values(), strict=True):
            names, new = np.array(levels, dtype=object), np.full(len(levels), -1)
            named, alone = one.unknown & (names != ""), (names == "") & unnamed
            new[named] = pd.factorize(names[named], sort=True)[0]
            new[alone] = new.max() + 1 + np.arange(alone.sum())
            groups.append(replace(one, new=new))
        return replace(self, groups=groups)

    def take(self, rows: Integers | slice) -> Linear:
        return Linear(self.design[rows], self.offset[rows], [one.take(rows) for one in self.groups])

    def distinct(self, *apart: Floats) -> tuple[Integers, Integers]:
        """The first of each set of rows that have one prediction, and each row's set."""
        groups = [column for one in self.groups for column in (one.known, one.new, *one.z.T)]
        alike = patterns(*self.design.T, self.offset, *groups, *apart)
        return first_rows(alike), alike

    def centre(self, effects: EffectDraws) -> Floats:
        """With the effects of the known groups."""
        eta = self.design @ effects.b + self.offset[:, None]
        for at, one in enumerate(self.groups):
            if not one.unknown.all():
                eta += _added(one.z, one.known, effects.r[at])
        return eta

    def drawn(self, effects: EffectDraws, rng: np.random.Generator) -> Floats:
        """With a draw of each new group's effects too."""
        eta = self.centre(effects)
        for one, factor in zip(self.groups, effects.factors, strict=True):
            if count := one.new.max() + 1:
                scores = rng.standard_normal((len(factor), count, effects.draws))
                eta += _added(one.z, one.new, np.einsum("ijd,jgd->igd", factor, scores))
        return eta

    @property
    def integrates(self) -> bool:
        return any((one.unknown & (one.new < 0)).any() for one in self.groups)

    def sd(self, effects: EffectDraws) -> Floats:
        """Of what the groups that are neither known nor drawn may add."""
        total = np.zeros((len(self.design), effects.draws))
        for one, factor in zip(self.groups, effects.factors, strict=True):
            if (rest := one.unknown & (one.new < 0)).any():
                total[rest] += variance(one.z[rest], factor)
        return np.sqrt(total)


def _added(z: Floats, group: Integers, r: Floats) -> Floats:
    """What each row's group adds, given effects x groups x draws. A group of -1 adds nothing."""
    return np.einsum("re,erd->rd", z * (group >= 0)[:, None], r.take(group, axis=1))
