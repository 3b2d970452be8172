"""What the predictive checks measure in a set of counts."""

import numpy as np
from scipy.special import expit

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.counts import Counts, Grouping
from ratepool.fitting.checkable import Statistic
from ratepool.fitting.groups import group_sums
from ratepool.fitting.predictive import log_odds, log_odds_variance, spread


def statistics(counts: Counts, finest: int | None, fixed: Floats, sds: Floats) -> list[Statistic]:
    """`fixed` holds each row's typical log odds without group effects, and `sds` each grouping's SD."""
    trials = counts.trials
    grouping = None if finest is None else counts.groupings[finest]
    found = [_between(each, trials, fixed, sd) for each, sd in zip(counts.groupings, sds, strict=True)]
    if trials.max() > 1:
        if grouping is None or np.bincount(grouping.index, trials > 0).max() > 1:
            found.append(_within(grouping, trials, fixed))
        return found + _extremes(counts, np.arange(len(trials)), "rows")
    # One yes or no has no spread, and is too coarse to count as a zero.
    return found + (_extremes(counts, grouping.index, f"levels of {grouping.name}") if grouping else [])


def _between(grouping: Grouping, trials: Floats, fixed: Floats, sd: float) -> Statistic:
    sizes, expected = group_sums(trials, grouping.index), group_sums(trials * expit(fixed), grouping.index)
    centre, variances = log_odds(expected, sizes), log_odds_variance(expected, sizes) + sd**2
    return Statistic(
        f"spread_between_{grouping.name}",
        f"Spread of the log odds between levels of {grouping.name}",
        lambda events: spread(log_odds(group_sums(events, grouping.index), sizes) - centre, variances),
    )


def _within(grouping: Grouping | None, trials: Floats, fixed: Floats) -> Statistic:
    """The root mean square of the Pearson residuals, about each group's own level."""

    def pearson(events: Floats) -> Floats:
        rate = expit(fixed)
        if grouping:
            group, sizes = grouping.index, group_sums(trials, grouping.index)
            shift = log_odds(group_sums(events, group), sizes) - log_odds(
                group_sums(trials * rate, group), sizes
            )
            rate = expit(fixed + shift[:, group])
        residuals, variances = events - trials * rate, trials * rate * (1 - rate)
        if grouping:  # the shift is approximate, so remove what it leaves
            residuals -= (
                variances * (group_sums(residuals, group) / (group_sums(variances, group) + 1e-9))[:, group]
            )
        # Half an event keeps one row with a tiny variance from deciding the sum.
        return np.sqrt((residuals**2 / (variances + 0.5)).sum(axis=1) / np.count_nonzero(trials))

    where = f" of the same {grouping.name}" if grouping else ""
    return Statistic("spread_rows", f"Spread between rows{where} (in binomial SDs)", pearson)


def _extremes(counts: Counts, group: Integers, word: str) -> list[Statistic]:
    sizes = group_sums(counts.trials, group)

    def number(target: Floats | int, name: str, what: str) -> Statistic:
        return Statistic(
            name,
            f"Number of {word} with {what}",
            lambda events: ((group_sums(events, group) == target) & (sizes > 0)).sum(axis=1),
        )

    common = 2 * counts.events.sum() > counts.trials.sum()
    return [number(0, "zeros", "no events"), *[number(sizes, "full", "only events")] * bool(common)]
