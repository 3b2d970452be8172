"""One copy of each distinct group of a lone random intercept, and their likelihood with it integrated out."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ratepool.arrays import Floats, Integers
from ratepool.engine.chunks import in_threads, slices
from ratepool.engine.conditional import intercepts
from ratepool.engine.pilot import Pilot
from ratepool.engine.rows import patterns
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm


@dataclass(frozen=True)
class DistinctGroups:
    """By the pilot, an effect's likelihood has the precision `weight` and the mean (pull - shift b) / it."""

    rows: Model
    copies: Floats
    weight: Floats
    pull: Floats
    shift: Floats
    pilot: Pilot
    threads: int

    @classmethod
    def of(cls, rows: Model, pilot: Pilot, threads: int) -> Self:
        """`rows` must be sorted by group, as merging leaves them."""
        level, block = rows.groupings[0].index, pilot.blocks[-1]
        levels, copies = _distinct_levels(rows)
        kept = np.flatnonzero(np.isin(level, levels))
        renumbered = Grouping(
            rows.groupings[0].name, [""] * len(levels), np.searchsorted(levels, level[kept])
        )
        return cls(
            replace(rows.take(kept), groupings=[GroupTerm.intercept(renumbered)]),
            1.0 * copies,
            block.weight[0, 0, levels],
            block.pull[levels],
            sparse.csr_array(block.shift)[levels][:, : len(rows.coefficients)].toarray(),
            pilot,
            threads,
        )

    @property
    def group(self) -> Integers:
        return self.rows.groupings[0].index

    def emptied(self) -> Self:
        by_group = {name: getattr(self, name)[:0] for name in ("copies", "weight", "pull", "shift")}
        return replace(self, rows=self.rows.take(self.group[:0]), **by_group)

    def log_likelihood(self, nodes: int, b: Floats, sd: Floats) -> Floats:
        """At each draw, with the nodes placed at each group's own mode."""

        def of(some: slice) -> Floats:
            groups = intercepts(self.rows, b[some], sd[some])
            with np.errstate(all="ignore"):
                return groups.integrate(*groups.mode(), nodes).reshape(-1, len(self.copies)) @ self.copies

        return np.concatenate(in_threads(self.threads, of, slices(len(sd), len(self.group))))


def _distinct_levels(rows: Model) -> tuple[Integers, Integers]:
    """In order, the first of each set of levels with the same rows; and how many each stands for."""
    pattern = patterns(*rows.design.T, rows.offset, rows.events, rows.trials)
    present, starts = np.unique(rows.groupings[0].index, return_index=True)
    contents = np.array([each.tobytes() for each in np.split(pattern, starts[1:])], dtype=object)
    _, first, copies = np.unique(contents, return_index=True, return_counts=True)
    return present[np.sort(first)], copies[np.argsort(first)]
