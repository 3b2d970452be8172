"""Spotting rows that total other rows, which would count everyone twice.

A word is not enough, since a trial or an operation may be called Total. Nor is one sum, since small counts
agree by chance. So a row must be called a total and nearly be one, or be one beyond what chance explains.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.reading.column import Column

TOTAL = r"(?:totals?|totale|totaal|totalt|sum|summe|suma|gesamt|insgesamt|итого|всего|合计|合計)"
SURELY_TOTAL = re.compile(rf"(?:grand |sub-? ?){TOTAL}\W*(?:\(.*\))?", re.IGNORECASE)
PLAINLY_TOTAL = re.compile(rf"{TOTAL}\W*(?:\(.*\))?", re.IGNORECASE)
STARTS_A_TOTAL = rf"(?:grand |sub-? ?)?{TOTAL}|all|overall|combined|pooled|national|persons|both"
PERHAPS_TOTAL = re.compile(
    rf"(?![-\d.,]*+$)(?:(?:{STARTS_A_TOTAL})\b|.+\b(?:sub)?totals?\W*$)", re.IGNORECASE
)
FALSE_ALARM = 0.002  # for each way of looking
STALE = 0.1  # how far a row that is called a total may be from the sum
UNALLOCATED = 0.01  # and one that is not, in published statistics
MOST_SUPPRESSED = 0.05
MOST_LEVELS = 50
MOST_TIERS = 4


def total_rows(labels: Sequence[Column], counts: Floats) -> np.ndarray:
    """A mask of the total rows, given the `counts` (rows x columns, with NaN) and the other columns."""
    size = len(counts)
    found, worded = np.zeros((2, size), dtype=bool)
    for column in labels:
        sure = column.where(SURELY_TOTAL.fullmatch)
        found |= (
            sure if 3 * sure.sum() <= size and np.any(counts > 1) else False
        )  # or it is a kind of operation
        said = column.where(PERHAPS_TOTAL.match)
        worded |= said if 2 * said.sum() <= size else False
        found[-1] |= said.sum() == 1 and bool(PLAINLY_TOTAL.fullmatch(column.text[-1]))
    if not np.any(counts > 1):
        return found
    largest_first = np.argsort(-np.nansum(counts, axis=0))
    codes = [column.codes for column in labels]
    for _ in range(MOST_TIERS):  # without its regions, a country is the sum of the rest
        rest = np.flatnonzero(~found)
        if len(rest) < 3:
            break
        sheet = _Counts.of(counts[rest][:, largest_first], worded[rest])
        totals = np.concatenate([*sheet.totals([each[rest] for each in codes])])
        if not len(totals):
            break
        found[rest[totals]] = True
    return found


@dataclass(frozen=True)
class _Counts:
    values: Floats  # rows x columns, the largest column first, and zero where unknown
    unknown: np.ndarray
    worded: np.ndarray  # the rows that are called something like a total
    steps: Floats  # what all of a column's values are multiples of

    @classmethod
    def of(cls, counts: Floats, worded: np.ndarray) -> "_Counts":
        values = np.clip(np.nan_to_num(counts), 0, 1e15)
        return cls(values, np.isnan(counts), worded, np.gcd.reduce(values.astype(np.int64)).clip(1))

    def totals(self, groupings: list[Integers]) -> Iterator[Integers]:
        yield self._over_the_rest()
        yield from self._over_runs()
        yield self._over_the_other_half()
        for codes in groupings:
            codes = pd.factorize(codes)[0]
            if 0 < codes.max() < len(codes) - 1:
                sums = np.column_stack([np.bincount(codes, column) for column in self.values.T])
                sizes = np.bincount(codes)
                yield self._judged(np.arange(len(codes)), sums[codes] - self.values, sizes[codes] - 1)
                yield self._over_groups(codes, sums, sizes)
                if len(sizes) <= MOST_LEVELS:
                    yield self._levels(codes, sums, sizes)

    def _over_the_rest(self) -> Integers:
        """The largest row, if the others add up to it once, or once for each tier below it."""
        top = np.argmax(self.values[:, :1], axis=0)
        own, rest, parts = (
            self.values[top[0]],
            self.values.sum(axis=0) - self.values[top[0]],
            len(self.values) - 1,
        )
        if self._is_near(own, rest, 1, parts, self.worded[top[0]]):
            return top
        tiers = round(rest[0] / max(own[0], 1))
        if (
            0 < tiers < MOST_TIERS
            and parts >= 2 ** (tiers + 1) - 2
            and np.sum(self.values[:, 0] == own[0]) == 1
        ):
            return self._judged(top, rest[None] / tiers, np.array([parts]))
        return top[:0]

    def _over_runs(self) -> Iterator[Integers]:
        """Rows that sum those just below them, and those just above."""
        for order in (np.arange(len(self.values)), np.arange(len(self.values))[::-1]):
            running = np.cumsum(self.values[order], axis=0)
            filled = np.cumsum(self.values[order, 0] > 0)
            ends = np.searchsorted(running[:, 0], running[:, 0] + self.values[order, 0]).clip(
                max=len(order) - 1
            )
            yield self._judged(order, running[ends] - running, filled[ends] - filled)
            # From one such word to the next, a total may have gone stale.
            said = np.flatnonzero(self.worded[order])
            ends = np.append(said[1:], len(order))[: len(said)] - 1
            own, sums = self.values[order[said]], running[ends] - running[said]
            near = (np.abs(own - sums) <= STALE * sums).all(axis=1) & (ends - said >= 2)
            yield order[said[near]] if 2 * near.sum() > len(said) else said[:0]

    def _over_the_other_half(self) -> Integers:
        """A few rows at one end that hold half of every count, as regions above all their districts."""
        running, size = np.cumsum(self.values, axis=0), len(self.values)
        for cut in np.flatnonzero((2 * running == running[-1]).all(axis=1))[:1] + 1:
            few = np.arange(cut) if 2 * cut < size else np.arange(cut, size)
            chance = self._chance(running[-1:] / 2, np.array([size - len(few)]))
            if 3 * len(few) <= size and chance[0] < FALSE_ALARM:
                return few
        return np.arange(0)

    def _over_groups(self, codes: Integers, sums: Floats, sizes: Integers) -> Integers:
        """Rows that sum a group which they are not in, as a region does the rows that name it as parent."""
        order = np.argsort(sums[:, 0])
        group = order[np.searchsorted(sums[order, 0], self.values[:, 0]).clip(max=len(order) - 1)]
        rows = np.flatnonzero(group != codes)
        return self._judged(rows, sums[group[rows]], sizes[group[rows]])

    def _levels(self, codes: Integers, sums: Floats, sizes: Integers) -> Integers:
        """The rows of a level that adds up to a level of more rows, or to all the others."""
        worded = np.bincount(codes, self.worded) == sizes
        found = np.zeros(len(sizes), dtype=bool)
        for level, (own, size) in enumerate(zip(sums, sizes, strict=True)):
            others = zip([*sums, sums.sum(axis=0) - own], [*sizes, len(codes) - size], strict=True)
            for other, parts in others:
                if parts >= 1.5 * size:
                    exact = (own == other).all() and self._chance(own[None], size) * len(sizes) < FALSE_ALARM
                    found[level] |= bool(exact) or self._is_near(own, other, size, parts, worded[level])
        return np.flatnonzero(found[codes])

    def _is_near(self, own: Floats, sums: Floats, rows: int, parts: int, is_worded: bool) -> bool:
        """Whether `rows` total `parts` rows, but for what was suppressed, unallocated or edited."""
        if not is_worded and (parts < 4 * rows or own.min() < 1 / UNALLOCATED):
            return False
        below = STALE if is_worded else UNALLOCATED / 10
        above = (STALE if is_worded else UNALLOCATED) + self.unknown.mean(axis=0).clip(max=MOST_SUPPRESSED)
        return bool(own[0] > 1 and ((own >= (1 - below) * sums) & (own <= (1 + above) * sums)).all())

    def _judged(self, rows: Integers, sums: Floats, parts: Integers) -> Integers:
        """Those of `rows` that equal their `sums` of `parts` other rows, and not by chance."""
        own = self.values[rows]
        equal = ((own == sums) | self.unknown[rows]).all(axis=1) & (parts >= 2) & (own[:, 0] > 1)
        rows, own, parts = rows[equal], own[equal], parts[equal]
        chance = self._chance(own, parts)
        # Subtotals of most of the table bear each other out, and a row as large as many is rare in itself.
        covers = 2 * min(parts.sum() + len(rows), len(self.values)) >= len(self.values)
        is_rare = np.log(chance * (2 / parts) ** 2).sum() < np.log(FALSE_ALARM)
        if covers and is_rare and (len(rows) == 1 or np.median(chance) < 0.05):
            return rows
        # Among many rows of a level such as Combined, a few agree by chance.
        said = self.worded[rows] & (
            2 * self.worded[rows].sum() >= self.worded.sum() or self.worded.sum() <= 3
        )
        return rows[said | (chance * len(self.values) < FALSE_ALARM)]

    def _chance(self, own: Floats, parts: Integers | int) -> Floats:
        """Roughly the chance that a sum of about this size hits each of a row's counts."""
        spread = 3 * np.sqrt(own)
        spread[:, 0] = own[:, 0] / parts
        spread[:, 1:][own[:, 1:] > 0.9 * own[:, :-1]] = 1  # as the totals of two arms are, which go together
        return 1 / (spread / self.steps).clip(1).prod(axis=1)
