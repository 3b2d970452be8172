"""A model's likelihood unit by unit, for predicting each unit from the others.

Of the groupings whose levels each lie within one unit, that with most has its effects integrated out. The
others keep their sampled effects. A study of arms has its baseline and deviations integrated out together.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np
import xarray as xr

from ratepool.arrays import Floats, Integers, Mask
from ratepool.engine.groups import Groups
from ratepool.engine.pilot import effects_design
from ratepool.engine.rows import first_rows, group_sums, merged
from ratepool.engine.subsample import has_many_rows, subsample
from ratepool.engine.tails import tails, tails_of_arms
from ratepool.engine.tolerance import posterior_terms
from ratepool.fitting.posterior import with_effects, without_effects
from ratepool.formula.separation import has_finite_estimates
from ratepool.model.glmm import Draws, Model

NODES = (1, 15, 9, 5, 3, 3)  # along each effect, by their number. Any more effects stay sampled
NODES_BY_ARMS = {1: 9, 2: 5, 3: 3, 4: 3}  # with more, one node makes Laplace's approximation
AMPLE_ROWS = 2000  # to estimate most models' coefficients


class Units:
    """Units with no rows in the likelihood take no part, and the rest are numbered from zero.

    Given a fit, a unit of very many rows goes by a few weighted ones, which hold at its draws.
    """

    def __init__(self, model: Model, integrated: int | None = None, tree: xr.DataTree | None = None) -> None:
        self.model, used = model, model.used
        self.index = np.arange(len(used)) if model.units is None else model.units.index
        self.present = np.unique(self.index[used])
        self.integrated = self._finest_nested() if integrated is None else integrated
        compared = np.ones(len(used)) if model.compared is None else 1.0 * model.compared
        self.rows, pattern = merged(model, self.index, compared)
        first = np.flatnonzero(used)[first_rows(pattern)]
        self.distinct_rows, self.compared = len(first), compared[first]
        self.row_unit = np.searchsorted(self.present, self.index[first])
        self.known_constants = None if model.family.parameter else self._known_constants(pattern)
        if tree is not None and has_many_rows(self.rows):
            self._keep_fewer_rows(tree)
        self.cells = len(self.row_unit)

        terms = self.rows.groupings
        self.term = terms[self.integrated] if self.integrated >= 0 else None
        _, leaders, self.group = np.unique(
            self.term.index if self.term else self.row_unit, return_index=True, return_inverse=True
        )
        self.group_unit = self.row_unit[leaders]
        self.others = [] if model.baselines else [term.name for term in terms if term is not self.term]
        sampled = np.repeat([term is not self.term for term in terms], [term.size for term in terms])
        self.sampled_design = (effects_design(self.rows) * sampled).tocsr() if self.others else None

    @property
    def labels(self) -> xr.DataArray:
        """Along a dimension of their own. The attrs say what they are, and which effects stay sampled."""
        units = self.model.units
        names = self.present + 1 if units is None else np.array(units.levels)[self.present]
        attrs = {
            "grouping": units.name if units else "",
            "integrated": self.term.name if self.term else "",
            "others": ", ".join(self.others),
        }
        return xr.DataArray(names, {"group" if units else "row": names}, attrs=attrs)

    def posterior(self, tree: xr.DataTree) -> xr.Dataset:
        """The variables that the methods below need."""
        return with_effects(tree) if self.others else without_effects(tree)

    def log_marginal(self, draws: Draws) -> Floats:
        """Each unit's log likelihood: draws x units."""
        kernels = self._integrated(self._groups(draws)).reshape(len(draws["b"]), -1)
        constants = self._constants(draws) if self.known_constants is None else self.known_constants
        return group_sums(kernels, self.group_unit) + constants

    def tails(self, draws: Draws) -> Floats:
        """The chances of a total as low, and as high: 2 x draws x units."""
        count = len(draws["b"])
        unit = (self.group_unit + len(self.present) * np.arange(count)[:, None]).ravel()
        return tails(self._groups(draws), unit, np.tile(self.compared, count)).reshape(2, count, -1)

    @staticmethod
    def of(model: Model, tree: xr.DataTree | None = None) -> Units:
        return StudyUnits(model, integrated=0) if model.baselines else Units(model, tree=tree)

    def alone(self, unit: int) -> Self:
        return type(self)(self.model.without(self.index != self.present[unit]), self.integrated)

    def without(self, unit: int) -> Model:
        return self.model.without(self.index == self.present[unit])

    def identified_without(self, unit: int) -> bool:
        """Whether the other units can estimate every coefficient that has a flat prior."""
        free = np.array([prior.family == "flat" for prior in self.model.priors_on("b")], dtype=bool)
        if not free.any():
            return True
        free[self.model.intercepts] = True
        others = np.flatnonzero(self.row_unit != unit)
        if step := len(others) // AMPLE_ROWS:  # what some of the rows can estimate, all of them can
            some = self.rows.take(others[::step])
            if _can_estimate(some.centred()[0], free):
                return True
        return _can_estimate(merged(self.without(unit).centred()[0])[0], free)

    def _integrated(self, groups: Groups) -> Floats:
        return groups.integrate(*groups.mode(), NODES[len(groups.loadings)])

    def _finest_nested(self) -> int:
        """-1 if there is none."""
        used, levels = self.model.used, {-1: 0}
        for at, term in enumerate(self.model.groupings):
            unit_of = np.zeros(len(term.levels), np.intp)
            unit_of[term.index[used]] = self.index[used]
            if term.width < len(NODES) and np.array_equal(unit_of[term.index[used]], self.index[used]):
                levels[at] = len(term.levels)
        return max(levels, key=levels.__getitem__)

    def _groups(self, draws: Draws) -> Groups:
        rows, fixed = self.rows, self.rows.fixed(draws)
        if self.sampled_design is not None:
            fixed += (self.sampled_design @ draws["r"].T).T
        return Groups.by_draws(
            rows, self.group, len(self.group_unit), fixed, self._loadings(draws), rows.dispersion(draws)
        )

    def _loadings(self, draws: Draws) -> Floats:
        """Effect x draw x row."""
        if not self.term:
            return np.zeros((0, 1, 1))
        return np.einsum("ri,ijd->jdr", self.term.design, self.rows.factors(draws)[self.integrated])

    def _keep_fewer_rows(self, tree: xr.DataTree) -> None:
        if fewer := subsample(self.rows, posterior_terms(tree), self.row_unit, self.compared):
            self.rows = fewer.rows
            self.row_unit, self.compared = self.row_unit[fewer.kept], self.compared[fewer.kept]

    def _constants(self, draws: Draws) -> Floats:
        rows = self.rows
        by_row = rows.family.log_constant(rows.events, rows.trials, rows.dispersion(draws))
        return group_sums(by_row, self.row_unit)

    def _known_constants(self, pattern: Integers) -> Floats:
        """Of a family with no parameter of its own, which has the same ones in every draw."""
        has_merged = self.distinct_rows < len(pattern)
        return self._constants({}) + (self._lost_by_merging(pattern) if has_merged else 0)

    def _lost_by_merging(self, pattern: Integers) -> Floats:
        """Merging changes a unit's log likelihood by a constant, so any linear predictor shows it."""
        rows, family, used, k = self.rows, self.rows.family, self.model.used, np.ones(1)
        eta = family.link.observed(rows.events, rows.trials)
        apart = family.log_likelihood(self.model.events[used], self.model.trials[used], eta[pattern], k)
        together = family.log_likelihood(rows.events, rows.trials, eta, k)
        return group_sums(group_sums(apart, pattern) - together, self.row_unit)


class StudyUnits(Units):
    """Of a model with baselines. A study has as many effects as arms, so those of a size go together."""

    def tails(self, draws: Draws) -> Floats:
        groups = self._groups(draws)
        found = np.empty((2, groups.size))
        for chosen, alike in _by_arms(groups):
            found[:, chosen] = tails_of_arms(alike)
        return found.reshape(2, len(draws["b"]), -1)

    def identified_without(self, unit: int) -> bool:
        """Not where it is the only link to a treatment. Only the prior would then predict it."""
        rest = self.rows.design[self.row_unit != unit]
        return bool(np.linalg.matrix_rank(rest) == self._rank)

    @cached_property
    def _rank(self) -> int:
        return int(np.linalg.matrix_rank(self.rows.design))

    def _integrated(self, groups: Groups) -> Floats:
        kernels = np.empty(groups.size)
        for chosen, alike in _by_arms(groups):
            kernels[chosen] = alike.integrate(*alike.mode(), NODES_BY_ARMS.get(len(alike.loadings), 1))
        return kernels

    def _loadings(self, draws: Draws) -> Floats:
        scaled = zip(self.rows.groupings, self.rows.factors(draws), strict=True)
        return np.vstack([term.design.T[:, None] * factor[0, 0, :, None] for term, factor in scaled])


def _can_estimate(rows: Model, coefficients: Mask) -> bool:
    side = 1.0 * (rows.events == rows.trials) * rows.family.link.bounded - (rows.events == 0)
    return has_finite_estimates(rows.design[:, coefficients], side * rows.family.counts)


def _by_arms(groups: Groups) -> Iterator[tuple[Mask, Groups]]:
    arms = np.bincount(groups.group)
    for count in np.unique(arms):
        yield arms == count, replace(groups, loadings=groups.loadings[:count]).subset(arms == count)
