"""A study with several rows in one analysis, made into one so that its participants count once.

The rows may be strata, several treatments against one control that is split between them or repeated, or
the same people measured again. Their sizes show which, beside the study's size in other outcomes.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.trials import Trials

GROWTH = 1.15  # an arm may be this much larger than in any other outcome, where more were lost
UNEVEN = 1.25  # the parts of a split arm add up to at most this many times the other arm
TELLING_EVENTS = 5  # fewer are often alike by chance


class DividedArms(NamedTuple):
    """For each arm, whether the rows count different people. If not, they repeat one row's figures."""

    control: bool
    treated: bool


DISJOINT = DividedArms(True, True)


def fits(sizes: Floats, whole: Floats | None) -> Mask:
    """Whether each arm's rows could all be different people, in a study known to be of that `whole` size."""
    if whole is None or not (sizes > 0).all():
        return np.zeros(2, dtype=bool)
    return sizes.sum(axis=0) <= GROWTH * whole


def division(rows: Trials, sizes: Floats, whole: Floats | None) -> DividedArms | None:
    """None where the rows may count the same people with different results."""
    if not (sizes > 0).all():
        return None
    within = fits(sizes, whole)
    beyond = ~within & (whole is not None)
    is_even = np.ptp(sizes, axis=0) <= 1
    is_split = is_even & ~beyond & (sizes.sum(axis=0) <= UNEVEN * sizes.max(axis=0)[::-1])
    figures = np.nan_to_num([rows.events, rows.totals, rows.means, rows.sds])
    is_repeated = (figures == figures[:, :1]).all(axis=(0, 1)) & rows.has_arms.all()
    # A treated arm's size elsewhere may be that of several doses together, so it shows less than a control's.
    if within[0] or is_split.any():
        return DividedArms(*(~(is_repeated & beyond)).tolist())
    if is_repeated.all():
        return DividedArms(False, False)
    if is_repeated.any():
        shared = int(is_repeated.argmax())
        is_telling = rows.outcome == "means" or rows.events[0, shared] >= TELLING_EVENTS
        if is_telling or np.ptp(sizes[:, 1 - shared]) > 0 or within[1 - shared]:
            return DividedArms(*(~is_repeated).tolist())
    return None


def combined(rows: Trials, divided: DividedArms) -> Trials:
    """One row. Means are combined as in the Cochrane Handbook, and estimates by their inverse variances."""
    first = rows.take(np.arange(len(rows.studies)) == 0)
    if not rows.has_arms.all():
        weights = rows.errors**-2
        return replace(
            first,
            estimates=np.array([np.average(rows.estimates, weights=weights)]),
            errors=np.array([weights.sum() ** -0.5]),
            participants=rows.participants.sum(keepdims=True),
        )
    totals = rows.totals.sum(axis=0)
    means = (rows.totals * rows.means).sum(axis=0) / totals
    squares = (rows.totals - 1) * rows.sds**2 + rows.totals * (rows.means - means) ** 2
    sums = {
        "events": rows.events.sum(axis=0),
        "totals": totals,
        "means": means,
        "sds": np.sqrt(squares.sum(axis=0) / (totals - 1)),
    }
    arms = {key: np.where(divided, values, getattr(first, key)) for key, values in sums.items()}
    return replace(first, **arms, participants=arms["totals"].sum(axis=1))
