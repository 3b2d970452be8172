"""One outcome of a review: its rows, its subgroups, and what its authors pooled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.authors import AuthorsFigure, rebuild
from ratepool.designs.meta.revman.exports import SUBGROUP, WEIGHT, Export, numbers, texts
from ratepool.designs.meta.revman.headings import Heading
from ratepool.designs.meta.revman.inference import Reading, infer
from ratepool.reading.table import Table

ALL_THE_WEIGHT = 101  # percent, allowing for rounding


@dataclass(frozen=True)
class Outcome:
    number: str  # such as 1.2
    table: Table  # all of its rows. Read a copy
    export: Export
    headings: dict[str, Heading]  # the review's, by number
    subgroup_of: np.ndarray  # each row's, as 1.2.3, or empty
    selected: Mask  # by the config

    def __str__(self) -> str:
        return f"{self.number} '{self.name}'" if self.name else self.number

    def among(self, rows: Mask) -> Outcome:
        return self if rows.all() else replace(self, selected=rows)

    @property
    def heading(self) -> Heading:
        return self.headings.get(self.number, Heading())

    @property
    def name(self) -> str:
        return self.heading.name or texts(self.table, "Analysis name")[0]

    @cached_property
    def subgroups(self) -> dict[str, str]:
        """The names of those that have a selected row, by number."""
        names = dict(
            zip(self.subgroup_of[self.selected], texts(self.table, SUBGROUP)[self.selected], strict=True)
        )
        return {
            key: names[key] for key in sorted(filter(None, names), key=lambda key: int(key.split(".")[2]))
        }

    def title(self, subgroup: str | None) -> str:
        return ": ".join(filter(None, [self.name, self.subgroups.get(subgroup or "")]))

    @cached_property
    def shown(self) -> Floats:
        """RevMan's estimate, lower limit and upper limit, each with a value for every row."""
        return np.array([numbers(self.table, column) for column in self.export.shown])

    @cached_property
    def reading(self) -> Reading:
        return infer(self.table, self.export, self.heading, self.shown)

    @property
    def has_no_events(self) -> bool:
        trials = self.reading.trials.take(self.selected)
        return bool(trials.outcome == "counts" and (trials.events == 0).all() and trials.totals.any())

    @property
    def has_arms(self) -> bool:
        """Whether any row has events or a standard deviation."""
        columns = [*self.export.events, *(str(arm.sd) for arm in self.export.means)]
        return any((numbers(self.table, column) > 0).any() for column in columns)

    def applies(self, to_subgroups: bool) -> Mask:
        """RevMan Web may list a study whole for the overall result, and again in parts for the subgroups."""
        wanted = texts(self.table, "Applicability") != ("OVERALL_ONLY" if to_subgroups else "SUBGROUP_ONLY")
        return wanted if wanted.any() else ~wanted

    @property
    def has_a_subgroup_for_each_study(self) -> bool:
        """Whether the subgroups divide the studies of the overall result among them."""
        is_in_both = self.applies(to_subgroups=True) & self.applies(to_subgroups=False)
        has_names = len(set(filter(None, self.subgroups.values()))) == len(self.subgroups)
        is_placed = (is_in_both & (self.subgroup_of != ""))[self.selected].all()
        return bool(has_names and is_placed and not self._has_a_study_in_several)

    @property
    def is_kept_apart(self) -> bool:
        """Whether pooling the selected rows would join subgroups that the authors did not."""
        return len(self.subgroups) > 1 and self.has_overall is False

    @cached_property
    def has_overall(self) -> bool | None:
        """Whether the authors pooled all its studies, where the file shows it."""
        if self.heading.has_overall is not None:
            return self.heading.has_overall
        if (texts(self.table, "Applicability") == "SUBGROUP_ONLY").all():
            return False
        if WEIGHT not in self.table:
            return None
        overall = self.applies(to_subgroups=False)
        sums = pd.Series(self._weights[overall]).groupby(self.subgroup_of[overall]).sum()
        if (sums > 0).sum() == 1:  # the others have no estimate, so the weights would be the same either way
            return not self._has_a_study_in_several
        return bool(0 < sums.sum() < ALL_THE_WEIGHT)

    def pooled_nothing(self, rows: Mask) -> bool:
        """Whether RevMan shows estimates for these rows, and no weights."""
        has_estimates = (self.shown[1] < self.shown[2])[rows].sum() > 1
        return bool(WEIGHT in self.table and has_estimates and not self._weights[rows].any())

    @cached_property
    def added(self) -> Mask:
        """The rows that have results, but none of the figures that RevMan wrote beside the others."""
        is_blank = np.isnan(self.shown).all(axis=0)
        if is_blank.all():
            return ~is_blank
        trials = self.reading.trials
        with np.errstate(all="ignore"):
            has_estimate = (trials.observed()[1] > 0) & ~(trials.sds == 0).any(axis=1)
        return is_blank & has_estimate

    def authors_figure(self, rows: Mask) -> AuthorsFigure | None:
        """For the rows of the overall result or of one subgroup, and for no other selection."""
        scopes = {key: self.subgroup_of == key for key in self.subgroups}
        scopes = {key: scope & self.applies(to_subgroups=True) for key, scope in scopes.items()}
        if self.has_overall is not False or len(set(self.subgroup_of)) == 1:
            scopes = {self.number: self.applies(to_subgroups=False)} | scopes
        numbered = [key for key, scope in scopes.items() if np.array_equal(scope, rows)]
        trials, is_peto = self.reading.trials, self.reading.is_peto
        if not numbered or self.pooled_nothing(rows) or (self.added & rows).any():
            return None
        for key in numbered:
            if figure := self.headings.get(key, Heading()).figure:
                estimate, lower, upper = figure
                return AuthorsFigure(estimate, lower, upper, trials.measure.name, self.heading.method)
        is_overall = self.has_overall and self.applies(to_subgroups=False)[rows].all()
        scope = self.applies(to_subgroups=False) if is_overall else rows
        # An edited row, or a subgroup with rows missing, is not what the authors pooled.
        agrees = np.asarray(self.reading.agreement(self.shown).all(axis=0))
        weights = self._weights
        if len(estimable := np.flatnonzero(rows & (self.shown[1] < self.shown[2]))) == 1:
            return rebuild(trials, agrees.astype(float), rows, is_peto) if agrees[estimable].all() else None
        if not agrees[scope & (weights > 0)].all() or abs(weights[scope].sum() - 100) > 0.1:
            return None
        return rebuild(trials.take(scope), weights[scope], rows[scope], is_peto)

    @cached_property
    def _weights(self) -> Floats:
        return np.nan_to_num(numbers(self.table, WEIGHT))

    @cached_property
    def _has_a_study_in_several(self) -> bool:
        pairs = set(zip(self.table.text(self.export.study), self.subgroup_of, strict=True))
        return len({study for study, _ in pairs}) < len(pairs)
