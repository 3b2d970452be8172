"""A few weighted rows that have the likelihood of a great many, wherever the posterior lies.

Within a cell, whose rows share all their groups, the log likelihood is a sum of smooth terms. So a sample of
the rows is weighted until its value, slope and curvature at the estimates are exactly those of the whole, as
a survey is raked to known totals. The sample itself stands for the higher derivatives, which matter little.
"""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import ceil, comb

import numpy as np

from ratepool.arrays import Floats, Integers
from ratepool.engine.pilot import effects_design
from ratepool.engine.rows import patterns
from ratepool.engine.tolerance import is_negligible
from ratepool.model.families import HUGE
from ratepool.model.glmm import Model

FEWEST_ROWS = 5000  # with fewer there is little time to save
ROWS_PER_TOTAL = (5, 15, 45)  # tried in turn
LEAST_SAVING = 2  # times fewer rows
MOST_HELD = 20_000_000  # rows x totals. A larger cell is raked in parts
MOST_STEPS = 30


@dataclass(frozen=True)
class Subsample:
    whole: Model
    kept: Integers  # in order
    weights: Floats

    @property
    def rows(self) -> Model:
        rows = self.whole.take(self.kept)
        return replace(rows, events=self.weights * rows.events, trials=self.weights * rows.trials)

    def is_accurate(self, terms: Floats) -> bool:
        """At these draws of the coefficients and effects."""
        return is_negligible(_log_kernels(self.rows, terms) - _log_kernels(self.whole, terms))


def has_many_rows(rows: Model) -> bool:
    """And can weight them. Huge counts have a log likelihood with another constant."""
    size = rows.trials if rows.family.link.bounded else rows.events
    return rows.family.merges and len(size) >= FEWEST_ROWS and size.sum() <= HUGE


def subsample(rows: Model, terms: Floats, *apart: np.ndarray) -> Subsample | None:
    """The smallest that is accurate at these draws, if any saves much. `apart` divides the cells further."""
    slopes = [column for term in rows.groupings for column in term.design.T]
    columns = np.vstack([np.ones(len(rows.events)), *(x for x in (*rows.design.T, *slopes) if np.ptp(x))])
    cell = patterns(columns[0], *(term.index for term in rows.groupings), *apart)
    sizes, totals = np.bincount(cell), _count_totals(len(columns))
    part_size = MOST_HELD // totals
    for wanted in totals * np.array(ROWS_PER_TOTAL):
        if LEAST_SAVING * wanted > part_size or LEAST_SAVING * np.minimum(sizes, wanted).sum() > len(cell):
            break
        eta, weights = _linear_predictors(rows, terms.mean(axis=0)[None])[0], np.ones(len(cell))
        for own in _large_cells(cell, wanted, part_size):
            weights[own] = _weights(_contributions(rows, own, eta[own], columns[:, own]), wanted)
        kept = np.flatnonzero(weights)
        if (found := Subsample(rows, kept, weights[kept])).is_accurate(terms):
            return found
    return None


def _large_cells(cell: Integers, least: int, most: int) -> list[Integers]:
    """The rows of each cell that has more than `least`, in parts of at most `most`."""
    order, sizes = np.argsort(cell, kind="stable"), np.bincount(cell)
    ends = np.cumsum(sizes)
    large = (order[ends[at] - sizes[at] : ends[at]] for at in np.flatnonzero(sizes > least))
    return [part for own in large for part in np.array_split(own, ceil(len(own) / most))]


def _count_totals(width: int) -> int:
    """How many `_contributions` gives, at most."""
    return 3 + 3 * width + comb(width + 1, 2)


def _contributions(rows: Model, own: Integers, eta: Floats, columns: Floats) -> Floats:
    """Totals x rows: what each of these rows adds to the totals that are to be kept."""
    family, events, trials, k = rows.family, rows.events[own], rows.trials[own], np.ones(1)
    score, weight = family.score_and_weight(events, trials, eta, k)
    basis = _orthonormal(columns)
    # A cell's own effect is what varies most, so its curvature is also kept two SDs to either side.
    reach = 2 / np.sqrt(1 + weight.sum())
    beside = [family.score_and_weight(events, trials, eta + shift, k)[1] for shift in (-reach, reach)]
    curvature = [weight * first * second for first, second in combinations_with_replacement(basis, 2)]
    kernel = family.log_kernel(events, trials, eta, k)
    return np.vstack([events, trials, kernel, *(each * basis for each in (score, *beside)), *curvature])


def _orthonormal(vectors: Floats) -> Floats:
    """Rows that span what these rows do."""
    scaled = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-300)
    strengths, directions = np.linalg.eigh(scaled @ scaled.T)
    real = strengths > 1e-13 * strengths[-1]
    return (directions[:, real] / np.sqrt(strengths[real])).T @ scaled


def _weights(contributions: Floats, wanted: int) -> Floats:
    """Zero for all but about so many rows, and with the same totals. Unusual rows are taken more often."""
    basis = _orthonormal(contributions)
    leverage = (basis**2).sum(axis=0)
    share = (leverage / leverage.sum() + 1 / len(leverage)) / 2
    while wanted < len(share):
        chance = np.minimum(wanted * share, 1)
        taken = np.flatnonzero(np.diff(np.round(np.cumsum(chance)), prepend=0))  # a systematic sample
        if (raked := _raked(basis[:, taken], 1 / chance[taken], basis.sum(axis=1))) is not None:
            return np.bincount(taken, raked, len(share))
        wanted *= 2
    return np.ones(len(share))


def _raked(basis: Floats, weights: Floats, totals: Floats) -> Floats | None:
    """The positive weights nearest to these that give the totals, by damped Newton steps."""
    for _ in range(MOST_STEPS):
        gap = totals - basis @ weights
        if np.abs(gap).max() < 1e-9:
            return weights
        step = np.linalg.lstsq((basis * weights) @ basis.T, gap)[0] @ basis
        weights = weights * np.exp(step / max(1, np.abs(step).max() / 2))
    return None


def _linear_predictors(rows: Model, terms: Floats) -> Floats:
    b, r = np.hsplit(terms, [len(rows.coefficients)])
    return rows.fixed({"b": b}) + (effects_design(rows) @ r.T).T


def _log_kernels(rows: Model, terms: Floats) -> Floats:
    etas, k = _linear_predictors(rows, terms), np.ones(1)
    return np.array([rows.family.log_kernel(rows.events, rows.trials, eta, k).sum() for eta in etas])
