"""The checked arms of a network, and the graph that their studies make of the treatments."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from ratepool.arrays import Floats, Integers, Mask
from ratepool.designs.meta.measures import OutcomeKind
from ratepool.engine.rows import group_sums


@dataclass(frozen=True)
class Network:
    """A row for each arm, in order of study and then of treatment, whatever the file's order."""

    outcome: OutcomeKind
    studies: list[str]
    treatments: list[str]
    study: Integers
    treatment: Integers
    values: dict[str, Floats]  # by their config keys

    @property
    def sizes(self) -> Floats:
        """Each arm's participants, or its time at risk."""
        return self.values["time" if self.outcome == "rates" else "total"]

    @property
    def has(self) -> Mask:
        """Studies x treatments."""
        has = np.zeros((len(self.studies), len(self.treatments)), bool)
        has[self.study, self.treatment] = True
        return has

    @property
    def informative(self) -> Mask:
        """By study: false where nobody had the event, or everybody did."""
        if self.outcome == "means":
            return np.ones(len(self.studies), bool)
        events, sizes = self.by_study(self.values["events"]), self.by_study(self.sizes)
        return (events > 0) & ((events < sizes) | (self.outcome == "rates"))

    def by_study(self, values: Floats) -> Floats:
        return group_sums(values, self.study)

    def by_treatment(self, values: Floats) -> Floats:
        return group_sums(values, self.treatment, len(self.treatments))

    def centred(self, columns: Floats) -> Floats:
        """Arms x columns, less each study's means."""
        return columns - (self.by_study(columns.T) / np.bincount(self.study)).T[self.study]

    def only(self, arms: Mask) -> Self:
        """Studies are numbered anew, and treatments are not."""
        kept, study = np.unique(self.study[arms], return_inverse=True)
        values = {key: column[arms] for key, column in self.values.items()}
        studies = [self.studies[at] for at in kept]
        return replace(self, studies=studies, study=study, treatment=self.treatment[arms], values=values)


def together(has: Mask) -> Integers:
    """The number of these studies that have each pair of treatments."""
    return (1.0 * has.T @ has).astype(np.intp)


def components(links: Integers) -> Integers:
    """Each treatment's part of the graph. Treatments share one if a chain of studies joins them."""
    return connected_components(links, directed=False)[1]
