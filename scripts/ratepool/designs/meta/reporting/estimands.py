"""What a meta-analysis estimates. Each is a function of any posterior, such as one without a study."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

import numpy as np
import xarray as xr
from scipy.special import expit

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting import effects
from ratepool.designs.meta.reporting.new_trial import NewTrial
from ratepool.designs.meta.reporting.population import Population, ratio
from ratepool.designs.meta.reporting.words import Words, capitalised
from ratepool.designs.meta.trials import by_arm
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand

T = TypeVar("T")


class Measure(NamedTuple):
    label: str  # with gaps for the user's words
    scale: Literal["ratio", "rate"]
    of: Callable[[Floats, Floats], Floats]  # from the control and the treated arm's log odds


MEASURES = {
    "odds_ratio": Measure("odds ratio", "ratio", lambda control, treated: ratio(treated - control)),
    "risk_ratio": Measure(
        "risk ratio",
        "ratio",
        lambda control, treated: ratio(np.logaddexp(0, -control) - np.logaddexp(0, -treated)),
    ),
    "risk_difference": Measure(
        "risk difference", "rate", lambda control, treated: expit(treated) - expit(control)
    ),
    "risk_control": Measure("{0.risk} in {0.control_arm}", "rate", lambda control, _: expit(control)),
    "risk_treated": Measure("{0.risk} in {0.treated_arm}", "rate", lambda _, treated: expit(treated)),
}


def shared(function: Callable[[xr.Dataset], T]) -> Callable[[xr.Dataset], T]:
    """Keeps the result for the latest posterior, so that several estimands can share a costly step."""
    latest: list[tuple[xr.Dataset, T]] = []

    def remembered(posterior: xr.Dataset) -> T:
        if not latest or latest[0][0] is not posterior:
            latest[:] = [(posterior, function(posterior))]
        return latest[0][1]

    return remembered


def measures(row: Floats, words: Words, baseline: float, follow_baseline: bool) -> Iterator[Estimand]:
    """The two risks and their contrasts in each scope, for studies with this row of the design."""
    control_risk = f"a control {words.risk} of {numbers.level(baseline)}"
    scopes = effects.SCOPES | {
        "_at_baseline": f"at {control_risk}",
        "_given_baseline": f"in a study with {control_risk}",
    }
    if not follow_baseline:
        del scopes["_given_baseline"]
    for scope, whose in scopes.items():
        yield from _in_scope(row, words, baseline, scope, whose)


def _in_scope(row: Floats, words: Words, baseline: float, scope: str, whose: str) -> list[Estimand]:
    arms = shared(lambda posterior: effects.log_odds(Population.at(posterior, row), scope, baseline))

    def estimand(name: str, measure: Measure) -> Estimand:
        label = f"{capitalised(measure.label.format(words))} {whose}{words.at}"
        null = effects.NO_EFFECT.get(name)
        return Estimand(
            name + scope, label, lambda posterior: measure.of(*arms(posterior)), measure.scale, null
        )

    # At the baseline risk the odds ratio is the typical one.
    return [estimand(*each) for each in MEASURES.items() if each[0] + scope != "odds_ratio_at_baseline"]


def tau(row: Floats, words: Words) -> Estimand:
    label = f"{'Remaining ' if words.at else ''}SD of the log odds ratio between studies (tau)"
    return Estimand("tau", label, lambda posterior: Population.at(posterior, row).tau)


def new_trial_chances(
    row: Floats, words: Words, size: int, trial: Callable[[xr.Dataset], NewTrial]
) -> list[Estimand]:
    """The mean of each one's draws is a probability."""

    def chance(name: str, event: str, of: Callable[[xr.Dataset], Floats]) -> Estimand:
        return Estimand(name, f"Probability that {event} in {words.treated_arm}{words.at}", of, "rate")

    counts = f"a new trial of {numbers.count(size)} per arm counts"
    return [
        chance(
            "p_higher_risk_treated",
            f"a new trial's true {words.risk} is higher",
            lambda posterior: Population.at(posterior, row).share_above(0),
        ),
        chance("p_more_events_treated", f"{counts} more {words.events}", lambda it: trial(it).more),
        chance("p_fewer_events_treated", f"{counts} fewer {words.events}", lambda it: trial(it).fewer),
    ]


def moderator_terms(coefficients: Sequence[str], labels: Sequence[str]) -> list[Estimand]:
    """How each column of the design after the intercept multiplies the odds ratio."""

    def term(column: int) -> Estimand:
        def of(posterior: xr.Dataset) -> Floats:
            b = by_arm(posterior, "b")
            return ratio(b[..., 1, column] - b[..., 0, column])

        name = f"ratio_of_odds_ratios_{coefficients[column]}"
        return Estimand(name, f"Ratio of odds ratios, {labels[column]}", of, "ratio", 1)

    return [term(column) for column in range(1, len(coefficients))]
