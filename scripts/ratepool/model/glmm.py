"""A generalised linear mixed model: all that a fit sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ratepool.arrays import Floats, Integers, Mask
from ratepool.model.arms import Baselines
from ratepool.model.contrasts import Contrasts
from ratepool.model.families import FAMILIES, Family
from ratepool.model.links import LOG
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.priors import BRMS_DEFAULTS, Prior, choose_priors
from ratepool.problems import raise_if_any

Draws = Mapping[str, Floats]  # a posterior's variables. The last axis is each one's own, if it has one


@dataclass(frozen=True)
class Spread:
    """A predictive check: how much a contrast of the observed rates varies between a grouping's levels."""

    name: str
    grouping: int
    sides: Integers  # by row: 1, or -1 for rows that those are set against, or 0


@dataclass(frozen=True)
class Model:
    family_name: str
    events: Floats
    trials: Floats  # under a log link, the exposure; for an estimate, its precision
    design: Floats  # rows x coefficients, not centred
    coefficients: list[str]  # as brms names them, without "b_"
    intercept_of: list[int]  # for each coefficient, the intercept whose prior holds at its mean, or -1
    offset: Floats
    groupings: list[GroupTerm]
    units: Grouping | None  # what cross-validation leaves out in turn; None for the rows
    priors: dict[str, Prior] = field(default_factory=dict)  # in the order of `classes`; see `with_priors`
    scales_shape: bool = False  # the exposure multiplies the shape, as under brms's rate()
    compared: Mask | None = None  # a unit is an outlier by its total in these rows, given the rest. None: all
    spreads: list[Spread] | None = None  # None for one to each effect of each grouping
    ignored: Mask | None = None  # rows that count towards the column means alone
    contrasts: Contrasts | None = None  # the family, where it holds the rows' data itself
    contrast_of: Integers | None = None  # each row's study in that
    unit: float = 1  # under the normal family, a size of effect that the sampler takes for one

    @property
    def family(self) -> Family:
        return self.contrasts or FAMILIES[self.family_name]

    @property
    def baselines(self) -> Baselines | None:
        """Where the rows are arms of studies, the first grouping. Their deviations are any second."""
        return next((term for term in self.groupings[:1] if isinstance(term, Baselines)), None)

    @property
    def used(self) -> Mask:
        """The rows in the likelihood."""
        return self.trials > 0 if self.ignored is None else (self.trials > 0) & ~self.ignored

    @property
    def names(self) -> dict[str, list[str]]:
        """The parameters' names, by the posterior's variable that holds them."""
        own = self.family.parameter
        return {
            "b": [f"b_{name}" for name in self.coefficients],
            "sd": [name for term in self.groupings for name in term.sd_names],
            "cor": [name for term in self.groupings for name in term.cor_names],
        } | ({own: [own]} if own else {})

    @property
    def classes(self) -> dict[str, str]:
        """Each parameter's class of prior."""
        classes = {name: variable for variable, names in self.names.items() for name in names}
        return classes | {f"b_{self.coefficients[at]}": "Intercept" for at in self.intercepts}

    @property
    def intercepts(self) -> list[int]:
        return [at for at, intercept in enumerate(self.intercept_of) if at == intercept]

    def priors_on(self, variable: str | None) -> list[Prior]:
        return [self.priors[name] for name in self.names.get(variable or "", [])]

    def with_priors(self, given: Mapping[str, str], prior_only: bool = False) -> Self:
        """With the config's priors, and brms's for the rest."""
        priors = choose_priors(given, self.classes, prior_only, self._default_priors())
        raise_if_any(
            f"priors: '{name}' and '{other}' are in one correlation matrix, which takes one lkj prior."
            for term in self.groupings
            for (j, _), name in zip(term.pairs, term.cor_names, strict=True)
            for (k, _), other in zip(term.pairs, term.cor_names, strict=True)
            if name < other and term.blocks[j] == term.blocks[k] and priors[name] != priors[other]
        )
        return replace(self, priors=priors)

    def _default_priors(self) -> Mapping[str, Prior]:
        """Under a log link brms centres and scales them by the log counts, with 0.1 for a count of zero."""
        known = (self.trials > 0) & np.isfinite(self.events + self.offset)
        if self.family.link is not LOG or not known.any():
            return BRMS_DEFAULTS
        logs = np.log(np.maximum(self.events[known], 0.1))
        scale = max(2.5, round(float(1.4826 * np.median(np.abs(logs - np.median(logs)))), 1))
        location = round(float(np.median(logs)), 1) - np.mean(np.log(self.trials[known]) + self.offset[known])
        return BRMS_DEFAULTS | {
            "Intercept": Prior("student_t", (3, float(f"{location:.12g}") + 0.0, scale)),
            "sd": Prior("student_t", (3, 0, scale)),
        }

    def marginal_priors(self) -> dict[str, Prior]:
        """Each parameter's prior taken alone. A correlation's is narrower where there are several."""
        return self.priors | {
            name: Prior("lkj", (self.priors[name].arguments[0] + excess,))
            for term in self.groupings
            for name, excess in zip(term.cor_names, term.lkj_excess(partial=False), strict=True)
        }

    def centred(self) -> tuple[Self, Floats]:
        """With the design centred as brms centres it; and the matrix that takes its coefficients to ours."""
        design, uncentre = self.design.copy(), np.eye(len(self.coefficients))
        for column, intercept in enumerate(self.intercept_of):
            if intercept not in (-1, column):
                mean = design[:, column].sum() / design[:, intercept].sum()
                design[:, column] -= mean * design[:, intercept]
                uncentre[intercept, column] = -mean
        return replace(self, design=design), uncentre

    def standardised(self) -> Self:
        """With its coefficients, SDs and effects in units of `unit`."""
        if self.unit == 1:
            return self
        priors = {name: prior.scaled(1 / self.unit) for name, prior in self.priors.items()}
        events, trials = self.events * self.unit, self.trials * self.unit**2
        groupings = [term.in_units_of(self.unit) for term in self.groupings]
        return replace(self, events=events, trials=trials, priors=priors, groupings=groupings)

    def without(self, rows: Mask) -> Self:
        return replace(self, ignored=rows | ~self.used)

    def take(self, rows: Integers) -> Self:
        """These rows alone. Groupings keep all their levels."""
        return replace(
            self,
            events=self.events[rows],
            trials=self.trials[rows],
            design=self.design[rows],
            offset=self.offset[rows],
            groupings=[replace(it, index=it.index[rows], design=it.design[rows]) for it in self.groupings],
            units=self.units and Grouping(self.units.name, self.units.levels, self.units.index[rows]),
            compared=None if self.compared is None else self.compared[rows],
            spreads=None,
            ignored=None if self.ignored is None else self.ignored[rows],
            contrast_of=None if self.contrast_of is None else self.contrast_of[rows],
        )

    def fixed(self, draws: Draws) -> Floats:
        """The linear predictor without group effects: ... x rows."""
        return draws["b"] @ self.design.T + self.offset

    def expected(self, draws: Draws) -> Floats:
        """With any studies' baselines too, which are no sample of a population that new data would redraw."""
        return self.fixed(draws) + (draws["r"][..., self.baselines.index] if self.baselines else 0)

    def by_grouping(self, variable: str, values: Floats) -> list[Floats]:
        """The last axis of sd, cor or r, cut into each grouping's part."""
        sizes = [
            {"sd": len(it.sd_names), "cor": len(it.pairs), "r": it.size}[variable] for it in self.groupings
        ]
        return np.split(values, np.cumsum(sizes, dtype=int), axis=-1)[:-1]

    def factors(self, draws: Draws) -> list[Floats]:
        """Each grouping's Cholesky factor: effect x effect x ..."""
        none = draws["b"][..., :0]
        sds, cors = (self.by_grouping(name, draws.get(name, none)) for name in ("sd", "cor"))
        return [term.factor(*each) for term, *each in zip(self.groupings, sds, cors, strict=True)]

    def dispersion(self, draws: Draws) -> Floats:
        """The family's k: ... x rows, or what broadcasts to that. It is one if there is none."""
        if self.contrast_of is not None:
            return 1.0 * self.contrast_of
        if self.family.parameter is None:
            return np.ones(1)
        value = draws[self.family.parameter][..., None]
        return value * np.where(self.trials > 0, self.trials, 1) if self.scales_shape else value
