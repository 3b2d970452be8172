"""The default model: a study's true effect is normal(effect + moderators, tau). See docs/models.md."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.meta.trials import Trials
from ratepool.model.contrasts import Contrasts
from ratepool.model.glmm import Model, Spread
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.priors import Prior, choose_priors
from ratepool.problems import raise_if_any, suggestion

EFFECT = Prior("normal", (0, 2.5))
TAU = Prior("student_t", (3, 0, 0.5))
OTHER_DEFAULTS = {  # docs/priors.md has the forecast test behind the risk ratio's, and ERRORS_PER_UNIT
    "risk_ratio": {"sd": Prior("student_t", (3, 0, 0.25))},
    "proportion": {"Intercept": Prior("student_t", (3, 0, 2.5)), "sd": Prior("student_t", (3, 0, 1))},
}
ERRORS_PER_UNIT = 2
FEWEST_FOR_BASELINE = 10  # in the control arms, with the event and without it
ONLY_OF_ARMS = re.compile(r"Intercept|sd|cor|(b_control|b_treated|sd|cor)_.*")


def as_pooled(trials: Trials, has_baseline: bool) -> Trials:
    """An odds ratio gives a risk difference only at a known control risk. With none, it is pooled itself."""
    events, size = trials.events[:, 0].sum(), trials.totals[:, 0].sum()
    is_unknown = not has_baseline and min(events, size - events) < FEWEST_FOR_BASELINE
    return replace(trials, fitted=trials.measure) if is_unknown else trials


def contrast_model(
    trials: Trials, design: Floats, coefficients: list[str], priors: dict[str, Prior], is_common: bool
) -> Model:
    """A row for each study. `priors` are from `choose`. One study alone has nothing to vary from."""
    rows = np.arange(len(trials.studies))
    studies, varies = Grouping("study", trials.studies, rows), len(rows) > 1 and not is_common
    contrasts = None
    if trials.outcome == "prevalence":
        family, events, sizes = "binomial", trials.events[:, 0], trials.totals[:, 0]
    elif trials.is_counted:
        sizes = np.where(trials.has_arms[:, None], trials.totals, np.nan)
        contrasts = Contrasts(trials.fitted.name, trials.events, sizes, trials.estimates, trials.errors)
        family, events, sizes = contrasts.name, contrasts.observed * contrasts.precision, contrasts.precision
    else:
        estimates, variances = trials.observed()
        family, events, sizes = "normal", estimates / variances, 1 / variances
    model = Model(
        family,
        events,
        sizes,
        design,
        coefficients,
        intercept_of=[0] * len(coefficients),
        offset=np.zeros(len(rows)),
        groupings=[GroupTerm.intercept(studies)] if varies else [],
        units=studies,
        spreads=[Spread("spread_effect", 0, np.ones_like(rows))] if varies else [],
        contrasts=contrasts,
        contrast_of=rows if contrasts else None,
        unit=prior_unit(trials),
    )
    return replace(model, priors=dict(zip(model.classes, priors.values(), strict=False)))


def choose(
    trials: Trials,
    design: Floats,
    coefficients: list[str],
    given: Mapping[str, str],
    prior_only: bool = False,
) -> dict[str, Prior]:
    """The priors on the effect, on each moderator's coefficient and on tau, in the data's own units."""
    terms, has_arm_model = dict(zip(coefficients[1:], design.T[1:], strict=True)), trials.outcome == "counts"
    priors = unscaled_priors(trials.fitted.name, terms, given, prior_only, has_arm_model)
    return {name: prior.scaled(prior_unit(trials)) for name, prior in priors.items()}


def unscaled_priors(
    measure: str,
    terms: Mapping[str, Floats],
    given: Mapping[str, str],
    prior_only: bool = False,
    has_arm_model: bool = False,
) -> dict[str, Prior]:
    """Those for a unit of one. `terms` has the studies' values of each moderator term."""
    slopes = {f"b_{name}": column for name, column in terms.items()}
    classes = {"effect": "Intercept", **dict.fromkeys(slopes, "b"), "tau": "sd"}
    known = [*classes, "b"]
    raise_if_any(_unknown(key, known, has_arm_model) for key in given if key not in known)
    defaults = {"Intercept": EFFECT, "b": EFFECT, "sd": TAU} | OTHER_DEFAULTS.get(measure, {})
    priors = choose_priors(given, classes, prior_only, defaults)
    for name, column in slopes.items():
        if name not in given and "b" not in given:
            priors[name] = priors[name].scaled(1 / span(column))
    return priors


def prior_unit(trials: Trials) -> float:
    """The size of effect that the priors take for one, which frees results of the unit of measurement."""
    if not trials.fitted.has_unit:
        return 1.0
    if trials.outcome == "means" and trials.has_arms.any():
        return float(np.median(trials.pooled_sd[trials.has_arms]))
    estimates, variances = trials.observed()
    return float(np.hypot(ERRORS_PER_UNIT * np.median(np.sqrt(variances)), np.median(np.abs(estimates))))


def span(column: Floats) -> float:
    """The gap between a column's two values, or else two SDs (Gelman 2008)."""
    span = np.ptp(column) if len(np.unique(column)) == 2 else 2 * np.std(column)
    return float(span) if span > 0 else 1.0


def _unknown(key: str, known: list[str], has_arm_model: bool) -> str:
    if ONLY_OF_ARMS.fullmatch(key) and has_arm_model:
        return (
            f"priors: '{key}' belongs to the arm-based model. To fit that model, add pooling: arms. "
            "The default model takes priors on 'effect' and 'tau'."
        )
    return f"priors: '{key}' is not a parameter of this model. {suggestion(key, known)}"
