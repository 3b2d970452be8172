"""What a meta-analysis estimates. Each is a function of any posterior, such as one without a study."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr
from scipy.special import expit, ndtr

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting import effects
from ratepool.designs.meta.reporting.moderators import change, multiplies
from ratepool.designs.meta.reporting.new_trial import NewTrial, predict
from ratepool.designs.meta.reporting.population import Target, effect_coefficients
from ratepool.designs.meta.reporting.scale import EffectScale, natural
from ratepool.designs.meta.reporting.words import Words
from ratepool.designs.meta.settings import Settings
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import capital
from ratepool.reporting.summary import ratio


class OfRisks(NamedTuple):
    label: str  # with gaps for the user's words
    scale: Literal["ratio", "rate"]
    null: float | None
    of: Callable[[Floats, Floats], Floats]  # from the control and the treated arm's log odds


OF_RISKS = {
    "odds_ratio": OfRisks("odds ratio", "ratio", 1, lambda control, treated: ratio(treated - control)),
    "risk_ratio": OfRisks(
        "risk ratio",
        "ratio",
        1,
        lambda control, treated: ratio(np.logaddexp(0, -control) - np.logaddexp(0, -treated)),
    ),
    "risk_difference": OfRisks(
        "risk difference", "rate", 0, lambda control, treated: expit(treated) - expit(control)
    ),
    "risk_control": OfRisks("{0.risk} in {0.control_arm}", "rate", None, lambda control, _: expit(control)),
    "risk_treated": OfRisks("{0.risk} in {0.treated_arm}", "rate", None, lambda _, treated: expit(treated)),
}


def shared[T](function: Callable[[xr.Dataset], T]) -> Callable[[xr.Dataset], T]:
    """Keeps the result for the latest posterior, so that several estimands can share a costly step."""
    latest: list[tuple[xr.Dataset, T]] = []

    def remembered(posterior: xr.Dataset) -> T:
        if not latest or latest[0][0] is not posterior:
            latest[:] = [(posterior, function(posterior))]
        return latest[0][1]

    return remembered


@dataclass(frozen=True)
class Estimands:
    data: Data
    settings: Settings
    target: Target
    scale: EffectScale
    words: Words
    baseline_rate: float | None
    trial_size: int | None

    def every(self) -> dict[str, Estimand]:
        """The pooled effect first. A measure that is pooled is never worked out again from the risks."""
        listed = [self._pooled(self.scale.measure), *self._absolute()]
        if self.words.varies:
            listed.append(self._tau())
        if self.trial_size:
            listed += self._new_trial_chances(self.trial_size)
        found: dict[str, Estimand] = {}
        for each in [*listed, *self.moderator_terms]:
            found.setdefault(each.name, each)
        return found

    @cached_property
    def new_trial(self) -> Callable[[xr.Dataset], NewTrial]:
        size = self.trial_size or 0
        return shared(lambda posterior: predict(self.target.mixed(posterior), size, self.scale.fitted))

    @cached_property
    def moderator_terms(self) -> list[Estimand]:
        """How each column of the design after the intercept changes the effect."""
        encoder, is_ratio = self.data.encoder, multiplies(self.scale)

        def term(column: int) -> Estimand:
            return Estimand(
                f"{self.words.change.replace(' ', '_')}_{encoder.coefficients[column]}",
                f"{capital(self.words.change)}, {encoder.labels[column]}",
                lambda posterior: change(self.scale, effect_coefficients(posterior)[..., column]),
                "ratio" if is_ratio else "plain",
                int(is_ratio),
            )

        return [term(column) for column in range(1, len(encoder.coefficients))]

    def _effect(self, posterior: xr.Dataset) -> Floats:
        return self.target.alike(posterior).effect

    def _pooled(self, measure: Measure) -> Estimand:
        def of(posterior: xr.Dataset) -> Floats:
            return self.scale.of(self._effect(posterior))

        label = f"{measure.label}{self.words.typical}{self.words.at_baseline}"
        return Estimand(measure.name, label, of, measure.scale, measure.null)

    def _absolute(self) -> Iterator[Estimand]:
        words, name = self.words, self.scale.measure.name
        if self.scale.baseline:
            yield from self._risks(self.scale.baseline)
        elif rate := self.baseline_rate:
            yield Estimand(
                "rate_difference_at_baseline",
                f"Rate difference at a control rate of {rate:.10g}{words.at}",
                lambda posterior: rate * (ratio(self._effect(posterior)) - 1),
                null=0,
            )
        elif name == "standardised_mean_difference":
            yield Estimand(
                "p_superiority",
                f"Chance that someone in {words.treated_arm} is above one in {words.control_arm}{words.at}",
                lambda posterior: ndtr(self._effect(posterior) / np.sqrt(2)),
                "rate",
                0.5,
            )
        elif name == "proportion" and words.varies:

            def of(posterior: xr.Dataset) -> Floats:
                population = self.target.mixed(posterior)
                return natural(self.scale.measure, effects.averaged(population.effect, population.tau))

            yield Estimand("proportion_averaged", f"Proportion averaged over studies{words.at}", of, "rate")

    def _risks(self, baseline: float) -> Iterator[Estimand]:
        """The two risks and their contrasts, in each scope that the model and the data have."""
        words, settings = self.words, self.settings
        control_risk = f"a control {words.risk} of {numbers.level(baseline)}"
        scopes = {"": f"{words.typical}, at {control_risk}".removeprefix(",")}
        if settings.pooling == "arms":
            scopes[""] = words.typical
        if self.data.trials.outcome == "counts" and len(self.data.trials.studies) > 1:
            scopes["_averaged"] = f" averaged over studies{words.at}"
        scopes["_at_baseline"] = f" at {control_risk}{words.at}"
        if settings.pooling == "arms" and settings.baseline_risk:
            scopes["_given_baseline"] = f" in a study with {control_risk}{words.at}"
        for scope, whose in scopes.items():
            yield from self._in_scope(scope, whose)

    def _in_scope(self, scope: str, whose: str) -> Iterator[Estimand]:
        trials, fitted = self.data.trials, self.scale.fitted

        def log_odds(posterior: xr.Dataset) -> effects.Arms:
            if scope != "_averaged":
                return effects.log_odds(self.target.alike(posterior), scope, self.scale)
            if self.settings.pooling == "arms":
                return effects.log_odds(self.target.mixed(posterior), scope, self.scale)
            risks = (trials.events[:, 0] / trials.totals[:, 0])[trials.has_arms]
            risks = risks if 0 < risks.mean() < 1 else np.array([self.scale.baseline])
            return effects.over_control_risks(self.target.mixed(posterior), risks, fitted)

        def estimand(name: str, each: OfRisks) -> Estimand:
            label = capital(each.label.format(self.words)) + whose
            return Estimand(name + scope, label, lambda it: each.of(*arms(it)), each.scale, each.null)

        arms = shared(log_odds)
        for name, each in OF_RISKS.items():
            # At the baseline the odds ratio is the typical one. Under another ratio it can be infinite.
            if name != "odds_ratio" or (fitted.name == name and scope != "_at_baseline"):
                yield estimand(name, each)

    def _tau(self) -> Estimand:
        label = f"SD of the {self.scale.fitted.additive} between studies (tau)"
        label = f"Remaining {label}" if self.words.at else label
        return Estimand("tau", label, lambda posterior: self.target.alike(posterior).tau)

    def _new_trial_chances(self, size: int) -> list[Estimand]:
        """The mean of each one's draws is a probability."""
        words, counts = self.words, f"a new trial of {numbers.count(size)} per arm counts"

        def chance(name: str, event: str, of: Callable[[xr.Dataset], Floats]) -> Estimand:
            return Estimand(name, f"Probability that {event} in {words.treated_arm}{words.at}", of, "rate")

        return [
            chance(
                "p_higher_risk_treated",
                f"a new trial's true {words.risk} is higher",
                lambda posterior: self.target.mixed(posterior).share_above(0),
            ),
            chance(
                "p_more_events_treated", f"{counts} more {words.events}", lambda it: self.new_trial(it).more
            ),
            chance(
                "p_fewer_events_treated",
                f"{counts} fewer {words.events}",
                lambda it: self.new_trial(it).fewer,
            ),
        ]
