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
from ratepool.reading.column import DataColumn

TOTAL = r"(?:totals?|totale|totaal|totalt|sum|summe|suma|gesamt|insgesamt|итого|всего|合计|合計)"
GRAND_TOTAL = re.compile(rf"grand {TOTAL}\W*(?:\(.*\))?", re.IGNORECASE)
SUBTOTAL = re.compile(rf"sub-? ?{TOTAL}\W*(?:\(.*\))?", re.IGNORECASE)
PLAINLY_TOTAL = re.compile(rf"{TOTAL}\W*(?:\(.*\))?", re.IGNORECASE)
STARTS_A_TOTAL = rf"(?:grand |sub-? ?)?{TOTAL}|all|overall|combined|pooled|national|persons|both"
STARTS_A_TOTAL += r"|(?:state|nation|country|county|city)-?wide"
PERHAPS_TOTAL = re.compile(
    rf"(?![-\d.,]*+$)(?:(?:{STARTS_A_TOTAL})\b|.+\b(?:sub)?totals?\W*$)", re.IGNORECASE
)
# Unlike National Hospital, All Saints and Total knee.
ONLY_TOTAL = re.compile(rf"(?:{STARTS_A_TOTAL}|.+\b(?:sub)?totals?)\W*(?:\(.*\))?", re.IGNORECASE)
FALSE_ALARM = 0.002  # for each way of looking
STALE = 0.1  # how far a row that is called a total may be from the sum
UNALLOCATED = 0.01  # and one that is not, in published statistics
MOST_SUPPRESSED = 0.05
LARGEST_SUPPRESSED = 10
MOST_LEVELS = 50
MOST_BREAKDOWN_LEVELS = 12
MOST_TIERS = 4


def total_rows(labels: Sequence[DataColumn], counts: Floats) -> np.ndarray:
    """A mask of the total rows, given the `counts` (rows x columns, with NaN) and the other columns."""
    found, worded, named = np.zeros((3, len(counts)), dtype=bool)
    has_sums = np.any(counts > 1)
    for column in (column for column in labels if column.values is None):
        ends_in_total = bool(PLAINLY_TOTAL.fullmatch(column.distinct[column.codes[-1]]))
        if not (has_sums or ends_in_total) or not (said := column.where(PERHAPS_TOTAL.match)).any():
            continue
        found[-1] |= ends_in_total and said.sum() == 1
        if has_sums:
            found |= _by_name(column, np.nan_to_num(counts))
        if 2 * said.sum() <= len(counts):
            worded |= said
            named |= column.where(ONLY_TOTAL.fullmatch)
    if not has_sums:
        return found
    largest_first = np.argsort(-np.nansum(counts, axis=0))
    codes = [column.codes for column in labels]
    for _ in range(MOST_TIERS):  # without its regions, a country is the sum of the rest
        rest = np.flatnonzero(~found)
        if len(rest) < 3:
            break
        sheet = _Counts.of(counts[rest][:, largest_first], worded[rest], named[rest])
        totals = np.concatenate([*sheet.totals([each[rest] for each in codes])])
        if not len(totals):
            break
        found[rest[totals]] = True
    return found


def _by_name(column: DataColumn, counts: Floats) -> np.ndarray:
    """The rows whose name leaves little doubt, if they are large enough to be totals of others."""
    grand, sub, plain = (column.where(name.fullmatch) for name in (GRAND_TOTAL, SUBTOTAL, PLAINLY_TOTAL))
    found = grand if 3 * grand.sum() <= len(counts) else np.zeros_like(grand)
    if sub.any() and sub.sum() == plain.sum():
        return found  # they are kinds of operation
    rows, padded = np.flatnonzero(sub), np.pad(counts, [(2, 2), (0, 0)], constant_values=np.inf)
    own, is_large = counts[rows], np.zeros(len(rows), dtype=bool)
    for step in (-1, 1):
        near, far = padded[rows + 2 + step], padded[rows + 2 + 2 * step]
        is_large |= (own == near).all(axis=1) | (own >= (1 - STALE) * (near + far)).all(axis=1)
    if 2 * is_large.sum() > len(rows) and 3 * len(rows) <= len(counts):
        found |= sub
    others = counts[~plain & ~found]
    if plain.sum() == 1 and len(others) > 2 and (counts[plain] >= (1 - STALE) * others.sum(axis=0)).all():
        found |= plain
    return found


def _nearest(ordered: Floats, values: Floats) -> Integers:
    above = np.searchsorted(ordered, values).clip(max=len(ordered) - 1)
    below = (above - 1).clip(min=0)
    return np.where(values - ordered[below] < ordered[above] - values, below, above)


@dataclass(frozen=True)
class _Counts:
    values: Floats  # rows x columns, the largest column first, and zero where unknown
    unknown: np.ndarray
    worded: np.ndarray  # the rows that are called something like a total
    named: np.ndarray  # and those that are called nothing else
    steps: Floats  # what all of a column's values are multiples of
    rounding: float  # 5 or 10 where every count is published to the nearest such, and otherwise 0

    @classmethod
    def of(cls, counts: Floats, worded: np.ndarray, named: np.ndarray) -> _Counts:
        values = np.clip(np.nan_to_num(counts), 0, 1e15)
        steps = np.gcd.reduce(values.astype(np.int64)).clip(1)
        step = int(np.gcd.reduce(steps))
        return cls(values, np.isnan(counts), worded, named, steps, step if step in (5, 10) else 0)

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
                if 4 <= len(sizes) <= MOST_BREAKDOWN_LEVELS:
                    yield self._second_breakdown(codes, sums, groupings)

    def _over_the_rest(self) -> Integers:
        """The largest row, if the others add up to it once, or once for each tier below it."""
        top = np.argmax(self.values[:, :1], axis=0)
        own, rest, parts = (
            self.values[top[0]],
            self.values.sum(axis=0) - self.values[top[0]],
            len(self.values) - 1,
        )
        if self._is_near(own, rest, 1, parts, self.worded[top[0]]) or self._fills_gaps(top[0], rest):
            return top
        tiers = round(rest[0] / max(own[0], 1))
        if (
            0 < tiers < MOST_TIERS
            and parts >= 2 ** (tiers + 1) - 2
            and np.sum(self.values[:, 0] == own[0]) == 1
            and abs(own[0] - rest[0] / tiers) <= self._slack(parts)[0]
        ):
            return self._judged(top, rest[None] / tiers, np.array([parts]))
        return top[:0]

    def _fills_gaps(self, row: int, rest: Floats) -> bool:
        """Whether a row at one end exceeds the sum of the rest by what their suppressed cells may hide."""
        size, hidden = len(self.values), self.unknown.sum(axis=0)
        if not hidden.any() or size - hidden.max() < 5 or row not in (0, size - 1):
            return False
        most = np.full(len(rest), float(LARGEST_SUPPRESSED))
        most[0] = max(most[0], np.median(self.values[:, 0]))
        gap, slack = self.values[row] - rest, self._slack(size)
        return bool(((gap >= -slack) & (gap <= slack + hidden * most)).all())

    def _over_runs(self) -> Iterator[Integers]:
        """Rows that sum those just below them, and those just above."""
        for order in (np.arange(len(self.values)), np.arange(len(self.values))[::-1]):
            running = np.cumsum(self.values[order], axis=0)
            filled = np.cumsum(self.values[order, 0] > 0)
            ends = _nearest(running[:, 0], running[:, 0] + self.values[order, 0])
            totals = self._judged(order, running[ends] - running, filled[ends] - filled)
            yield totals
            if len(totals):
                yield self._over_one_row(order, np.flatnonzero(np.isin(order, totals)), ends)
            # From one such word to the next, a total may have gone stale.
            said = np.flatnonzero(self.worded[order])
            ends = np.append(said[1:], len(order))[: len(said)] - 1
            own, sums = self.values[order[said]], running[ends] - running[said]
            near = (np.abs(own - sums) <= STALE * sums).all(axis=1) & (ends - said >= 2)
            near &= self.named[order[said]] | (near.sum() > 1)
            yield order[said[near]] if 2 * near.sum() > len(said) else said[:0]

    def _over_one_row(self, order: Integers, starts: Integers, ends: Integers) -> Integers:
        """Outside the runs that have a total, rows that equal the next, as a region of one district does."""
        free = np.ones(len(order), dtype=bool)
        for start in starts:
            free[start : ends[start] + 1] = False
        values = self.values[order]
        twins = free[:-1] & free[1:] & (values[:-1] == values[1:]).all(axis=1) & (values[1:, 0] > 1)
        return order[:-1][twins] if free.sum() <= 2 * twins.sum() + MOST_TIERS else order[:0]

    def _over_the_other_half(self) -> Integers:
        """A few rows at one end that hold half of every count, as regions above all their districts."""
        running, size = np.cumsum(self.values, axis=0), len(self.values)
        for cut in np.flatnonzero(self._agree(running, running[-1] - running, size - 1))[:1] + 1:
            few = np.arange(cut) if 2 * cut < size else np.arange(cut, size)
            chance = self._chance(running[-1:] / 2, np.array([size - len(few)]))
            is_sure = chance[0] < FALSE_ALARM or (len(few) > 1 and self._is_close(running[-1] / 2, size))
            if 0 < 3 * len(few) <= size and is_sure:
                return few
        return np.arange(0)

    def _over_groups(self, codes: Integers, sums: Floats, sizes: Integers) -> Integers:
        """Rows that sum a group which they are not in, as a region does the rows that name it as parent."""
        order = np.argsort(sums[:, 0])
        group = order[_nearest(sums[order, 0], self.values[:, 0])]
        rows = np.flatnonzero(group != codes)
        totals = self._judged(rows, sums[group[rows]], sizes[group[rows]], among=len(sizes))
        # Beside such totals, a row may be that of a group of one.
        rows = rows[np.isin(codes[rows], codes[totals]) & (sizes[group[rows]] == 1)]
        return np.append(totals, rows[(self.values[rows] == sums[group[rows]]).all(axis=1)])

    def _levels(self, codes: Integers, sums: Floats, sizes: Integers) -> Integers:
        """The rows of a level that adds up to a level of more rows, or to all the others."""
        worded = np.bincount(codes, self.worded) == sizes
        found = np.zeros(len(sizes), dtype=bool)
        for level, (own, size) in enumerate(zip(sums, sizes, strict=True)):
            others = zip([*sums, sums.sum(axis=0) - own], [*sizes, len(codes) - size], strict=True)
            for other, parts in others:
                if parts >= 1.5 * size:
                    exact = self._agree(own, other, parts + size) and (
                        self._chance(own[None], size) * len(sizes) < FALSE_ALARM
                        or (parts >= 2 * size > 2 and self._is_close(own, parts + size))
                    )
                    found[level] |= bool(exact) or self._is_near(own, other, size, parts, bool(worded[level]))
        return np.flatnonzero(found[codes])

    def _second_breakdown(self, codes: Integers, sums: Floats, groupings: list[Integers]) -> Integers:
        """The rows of some levels that add up to some others, as age bands do to the sexes."""
        gaps = np.diff(np.sort(sums[:, 0]))
        if np.ptp(gaps) == 0 or len(np.unique(sums, axis=0)) < len(sums):
            return codes[:0]  # levels that rise evenly, or are alike, add up by design
        subsets = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums))) & 1
        subsets = subsets[subsets.sum(axis=1) > 1]
        totals = subsets @ sums
        order = np.lexsort(totals.T)
        first, second = order[:-1], order[1:]
        alike = (totals[first] == totals[second]).all(axis=1) & (totals[first] > 1).all(axis=1)
        alike &= (sums.sum(axis=0) % totals[first].clip(1) == 0).all(axis=1)  # each is of everyone
        alike &= ~(subsets[first] & subsets[second]).any(axis=1)
        for one, other in zip(first[alike][:MOST_LEVELS], second[alike], strict=False):
            kept, again = subsets[one][codes], subsets[other][codes]
            for groups in [np.zeros_like(codes), *groupings]:
                own, theirs = (
                    np.column_stack([np.bincount(groups, rows * column) for column in self.values.T])
                    for rows in (kept, again)
                )
                if (own == theirs).all() and self._chance(own, 2).prod() * 3 ** len(sums) < FALSE_ALARM:
                    return np.flatnonzero(again)
        return codes[:0]

    def _slack(self, parts: Integers | int) -> Floats:
        """How far rounding may put a total from the sum of its parts: 2.5 SDs, in whole steps."""
        return self.rounding * np.floor(2.5 * np.sqrt((np.asarray(parts)[..., None].clip(0) + 1) / 12))

    def _hidden(self, parts: Integers | int) -> Floats:
        """How much the suppressed cells among these parts may hold, by column."""
        return LARGEST_SUPPRESSED * np.minimum(self.unknown.sum(axis=0), np.asarray(parts)[..., None].clip(0))

    def _agree(self, own: Floats, sums: Floats, parts: int) -> np.ndarray:
        return (np.abs(own - sums) <= self._slack(parts) + self._hidden(parts)).all(axis=-1)

    def _is_close(self, own: Floats, parts: int) -> bool:
        """Whether agreement, though blurred by rounding or suppression, is close for a sum of this size."""
        is_blurred = self.rounding or self.unknown.any()
        width = (self.steps + self._slack(parts) + self._hidden(parts))[0]
        return bool(is_blurred and width <= UNALLOCATED / 2 * own[0])

    def _is_near(self, own: Floats, sums: Floats, rows: int, parts: int, is_worded: bool) -> bool:
        """Whether `rows` total `parts` rows, but for what was suppressed, unallocated or edited."""
        if not is_worded and (parts < 4 * rows or own.min() < 1 / UNALLOCATED):
            return False
        below = STALE if is_worded else UNALLOCATED / 10
        above = (STALE if is_worded else UNALLOCATED) + self.unknown.mean(axis=0).clip(max=MOST_SUPPRESSED)
        return bool(own[0] > 1 and ((own >= (1 - below) * sums) & (own <= (1 + above) * sums)).all())

    def _judged(self, rows: Integers, sums: Floats, parts: Integers, among: int = 1) -> Integers:
        """Those of `rows` that equal their `sums` of `parts` other rows, and not by chance.

        Each sum may have been chosen as the nearest `among` several.
        """
        own = self.values[rows]
        slack = self._slack(parts)
        near = (own >= sums - slack) & (own <= sums + slack + self._hidden(parts))
        equal = (near | self.unknown[rows]).all(axis=1) & (parts >= 2) & (own[:, 0] > 1)
        is_exact = ((own == sums) | self.unknown[rows]).all(axis=1)[equal]
        rows, own, parts = rows[equal], own[equal], parts[equal]
        chance = np.minimum(among * self._chance(own, parts), 1)
        # Subtotals of most of the table bear each other out, and a row as large as many is rare in itself.
        covers = 2 * min(parts.sum() + len(rows), len(self.values)) >= len(self.values)
        tries = np.where(is_exact, 1, len(equal) / max(len(rows), 1))
        is_rare = np.log(chance * tries * (2 / parts) ** 2).sum() < np.log(FALSE_ALARM)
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
        window = self.steps + 2 * self._slack(parts) + self._hidden(parts)
        return 1 / (spread / window).clip(1).prod(axis=1)
