"""The fit at its posterior means, from every draw that is stored. The flags and the checks start here."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.draws import EffectDraws
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.fitting.posterior import flat
from ratepool.model.glmm import Model

FEWEST_FREE = 5  # degrees of freedom from which to judge the scatter of rows


@dataclass(frozen=True)
class FittedValues:
    counts: Model
    effects: EffectDraws  # every draw that has the group effects
    b: Floats
    parts: list[Floats]  # what each grouping adds to each row's linear predictor
    k: Floats  # the family's parameter at its median, by row or as what broadcasts to that

    @classmethod
    def of(cls, model: FittedModel) -> Self:
        counts, effects = model.counts, model.effects
        parts = [
            np.einsum("re,er->r", term.design, r.mean(axis=2, dtype=float)[:, term.index])
            for term, r in zip(counts.groupings, effects.r, strict=True)
        ]
        own = {} if model.k is None else {str(counts.family.parameter): np.asarray(np.median(model.k))}
        return cls(counts, effects, flat(model.posterior["b"]).mean(axis=0), parts, counts.dispersion(own))

    def eta(self, groupings: list[int] | None = None) -> Floats:
        """Each row's linear predictor, with the effects of these groupings, or of all."""
        chosen = self.parts if groupings is None else [self.parts[at] for at in groupings]
        return sum(chosen, self.counts.design @ self.b + self.counts.offset)

    @cached_property
    def score_and_information(self) -> tuple[Floats, Floats]:
        """Of each row's linear predictor. A row with no trials has neither."""
        counts, eta = self.counts, self.eta()
        score = counts.family.score_and_weight(counts.events, counts.trials, eta, self.k)[0]
        information = counts.family.information(counts.trials, counts.family.link.inverse(eta), self.k)
        return np.where(counts.used, score, 0), np.where(counts.used, information, 0)

    def overdispersion(self, explained: float, terms: int) -> float:
        """Pearson's measure, at least 1, once some further terms have explained this much of it."""
        score, information = self.score_and_information
        seen = information > 0
        freedom = seen.sum() - len(self.b) - terms
        pearson = (score[seen] ** 2 / information[seen]).sum() - explained
        return max(pearson / freedom, 1.0) if freedom >= FEWEST_FREE and self.counts.events.max() > 1 else 1.0

    def covariance(self, position: int) -> Floats:
        """Of one grouping's effects."""
        factor = self.effects.factors[position]
        return np.einsum("ikd,jkd->ij", factor, factor) / self.effects.draws
