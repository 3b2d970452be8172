"""Which cells of a table are withheld so that no small count can be read from it, or worked out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ratepool.arrays import Floats, Integers, Mask
from ratepool.engine.rows import first_rows
from ratepool.model.glmm import Model

USUAL = 2  # SDs of luck from the overall rate, within which a cell is unlikely to have a flag


@dataclass(frozen=True)
class CountThreshold:
    """A count is small if it is below `least`. So is one that is that close to its trials."""

    counts: Model
    least: int  # 0 unless small counts are suppressed

    @property
    def outcomes(self) -> list[Floats]:
        """Each row's events and, if they are out of a total, its trials without one."""
        events, trials = self.counts.events, self.counts.trials
        return [events, trials - events] if self.counts.family.link.bounded else [events]

    def is_small(self, cell: Integers, rows: Mask | bool = True) -> Mask:
        """By cell, over these rows. A cell with no trials has no count."""
        rarer = np.min([np.bincount(cell, each * rows) for each in self.outcomes], axis=0)
        return (rarer < self.least) & (np.bincount(cell, self.counts.trials * rows) > 0)

    def cost(self, cell: Integers) -> Floats:
        """Of withholding each cell to cover for another: least where trials are few and the rate is usual.

        The lowest count would not do, since it lies just below the lowest that is shown.
        """
        events, trials = (np.bincount(cell, each) for each in (self.counts.events, self.counts.trials))
        expected = trials * events.sum() / (trials.sum() or 1)
        return trials + trials.max() * (np.abs(events - expected) > USUAL * np.sqrt(expected))

    def tells(self, cell: Integers, rows: Mask, block: Integers) -> Mask:
        """By block: whether the total of these rows, which are withheld, says too much of a cell in them.

        It does if it is one cell's, or is small, or rules out any value that a small count could have.
        """
        rows = rows & self.counts.used
        _, first, index = np.unique(cell[rows], return_index=True, return_inverse=True)
        total = partial(np.bincount, block[rows][first], minlength=block.max() + 1)
        found, most = (total() == 1) | self.is_small(block, rows), self.least - 1
        for outcome in self.outcomes:
            counts = np.bincount(index, outcome[rows])
            small, large, whole = total(counts <= most), total(counts > most), total(counts)
            cannot_be_most = whole - large * self.least < most
            cannot_be_zero = (large == 0) & (whole > (small - 1) * most)
            found |= (small > 0) & (cannot_be_most | cannot_be_zero)
        return found


@dataclass(frozen=True)
class Partition:
    """The rows as one table divides them into cells."""

    cell: Integers  # of each row
    small: Mask  # by cell
    uncounted: Mask  # the small cells, and those whose counts would give them away

    @classmethod
    def shown(cls, cell: Integers) -> Self:
        return cls(cell, *np.zeros((2, cell.max() + 1), bool))

    @classmethod
    def of(cls, cell: Integers, earlier: Sequence[Partition], fewest: int) -> Self:
        """What a table must withhold for having few rows, given the tables that are published before it."""
        sizes = np.bincount(cell)
        small = sizes < fewest
        uncounted = small.copy()
        for table in earlier if fewest else ():
            block = blocks(cell, table.cell)
            own, others, others_small = (
                np.bincount(block[cell], rows)
                for rows in (uncounted[cell], table.uncounted[table.cell], table.small[table.cell])
            )
            exposed = (own + others > 0) & (own < fewest) & (others_small < fewest)
            uncounted[_smallest(sizes, exposed[block] & ~uncounted, block)] = True
        return cls(cell, small, uncounted)

    def suppressed(self, threshold: CountThreshold, earlier: Sequence[Partition]) -> Self:
        """With small counts withheld too, and as many more as it takes for no subtraction to tell of one.

        The grand total is taken to be known, since the estimates nearly give it.
        """
        if not threshold.least:
            return self
        small = self.small | threshold.is_small(self.cell)
        own, cost = replace(self, small=small, uncounted=self.uncounted | small), threshold.cost(self.cell)
        has_trials = np.bincount(self.cell, threshold.counts.trials) > 0
        tables = [
            (table, blocks(self.cell, table.cell)) for table in earlier or [Partition.shown(0 * self.cell)]
        ]
        withheld = -1
        while withheld < own.uncounted.sum():
            withheld = int(own.uncounted.sum())
            for table, block in tables:
                spare = own.exposed(threshold, table, block) & ~own.uncounted & has_trials
                own.uncounted[_smallest(cost, spare, block)] = True
        return own

    def exposed(self, threshold: CountThreshold, other: Partition, block: Integers) -> Mask:
        """By cell: whether subtraction within its block tells what this table withholds, or the other."""
        mine, theirs = (
            threshold.tells(table.cell, table.uncounted[table.cell], block[self.cell])
            for table in (self, other)
        )
        covers = (
            np.bincount(block[self.cell], self.uncounted[self.cell] & threshold.counts.used, len(mine)) > 0
        )
        return np.where(covers, mine, theirs)[block]


def _smallest(sizes: Floats, allowed: Mask, block: Integers) -> Integers:
    """The smallest of the allowed cells in each block."""
    spare = np.flatnonzero(allowed)
    spare = spare[np.argsort(sizes[spare], kind="stable")]
    return spare[first_rows(block[spare])]


def blocks(cell: Integers, other: Integers) -> Integers:
    """Each cell's block. Sums over two tables are of the same rows just where their cells form one."""
    cells = cell.max() + 1
    size = cells + other.max() + 1
    links = coo_array((np.ones(len(cell), bool), (cell, cells + other)), shape=(size, size))
    return connected_components(links, directed=False)[1][:cells]
