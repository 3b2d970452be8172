"""Where a typical unit lies, found so that a few extreme units cannot move it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri

from ratepool.arrays import Floats, Mask
from ratepool.designs.rates.reporting.flags.expectation import Expectation

REACH = 30.0  # on the link scale
ROUNDS = 3
EXTREME = 3  # SDs of luck and of the spread between units, together
MEDIAN_SCORE = ndtri(0.75)


def at_typical(expectation: Expectation, coarse: bool = False) -> Expectation:
    """Shifted until the units' mid-p values average one half, and with the doubt about that shift added.

    A mid-p value averages exactly one half at any size, and no unit can move it by more. So the shift is
    nearly the pooled rate where units are alike, and is their median where counts are huge. A `coarse` one is
    rounded to under half its error, so that it cannot be solved for the counts that are withheld.
    """
    kept = expectation.departure()[1] > 0
    shift, spread = 0.0, 0.0
    for _ in range(ROUNDS):
        shift = _balance(expectation, kept, shift, spread)
        gap, precision = expectation.shifted(shift).departure()
        scores = _scores(expectation.shifted(shift), gap, precision)
        spread = _spread(scores[precision > 0], precision[precision > 0])
        kept = (precision > 0) & (np.abs(scores) <= EXTREME * np.sqrt(1 + spread * precision))
    shift = _balance(expectation, kept, shift, spread)

    # Only the units within luck's reach of the middle tell where it is. Ranks cost pi/3 against a mean.
    doubt = np.pi / 3 / (precision / np.sqrt(1 + spread * precision))[kept].sum()
    if coarse:
        step = 2.0 ** np.floor(np.log2(np.sqrt(doubt) / 2))
        shift, doubt = step * round(shift / step), (step * np.ceil(np.sqrt(doubt) / step)) ** 2
    return replace(expectation.shifted(shift), doubt=expectation.doubt + doubt)


def at_target(expectation: Expectation, target: float) -> Expectation:
    """Shifted until all units together expect this rate."""
    trials = expectation.counts.trials

    def excess(shift: float) -> float:
        return trials @ expectation.shifted(shift).rates() / trials.sum() - target

    return expectation.shifted(_root(excess))


def _balance(expectation: Expectation, kept: Mask, last: float, spread: float) -> float:
    """A unit weighs by its precision's root, up to that of the third largest, so that none decides alone."""
    precision = expectation.shifted(last).departure()[1]
    weights = np.sqrt(precision / (1 + spread * precision)) * kept
    weights = np.minimum(weights, np.sort(weights[kept])[-3:][0])
    events = expectation.events
    # Between huge counts the balance is flat, so the spread smooths it, and the root lies midway.
    smoothed = replace(expectation, doubt=expectation.doubt + spread / 16)
    return _root(lambda shift: weights @ (smoothed.shifted(shift).law().above(events) - 0.5), last)


def _root(rising: Callable[[float], float], otherwise: float = 0.0) -> float:
    """There is none if, say, no unit has an event."""
    if not rising(-REACH) < -1e-9 < 1e-9 < rising(REACH):
        return otherwise
    return brentq(rising, -REACH, REACH, xtol=1e-7)


def _scores(expectation: Expectation, gap: Floats, precision: Floats) -> Floats:
    """Each unit's departure in SDs of luck: from its tail, or beyond that tail's reach, from its gap."""
    scores = -ndtri(replace(expectation, doubt=0 * expectation.doubt).law().above(expectation.events))
    return np.where(
        np.abs(scores) < 6, scores, np.sign(scores) * np.fmax(np.abs(gap) * np.sqrt(precision), 6)
    )


def _spread(scores: Floats, precision: Floats) -> float:
    """The variance between units at which the median score is that of a normal. Extremes do not move it."""
    needed = ((scores / MEDIAN_SCORE) ** 2 - 1) / precision
    return max(
        float(np.quantile(needed, 0.5, weights=np.sqrt(np.minimum(precision, 1)), method="inverted_cdf")), 0
    )
