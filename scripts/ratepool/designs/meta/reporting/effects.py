"""The pooled effect in absolute terms, against a threshold, and in a new study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_ndtr, logit, ndtr

from ratepool.arrays import Floats
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.population import StudyPopulation
from ratepool.designs.meta.reporting.scale import EffectScale, additive, treated_log_odds
from ratepool.designs.meta.settings import SmallestEffects
from ratepool.reporting.averaging import averaged_rate
from ratepool.reporting.summary import end_shares, mcse_mean

# Whose effect it is, by the suffix of its estimates' names.
SCOPES = {
    "": "in a typical study",
    "_averaged": "averaged over studies",
    "_at_baseline": "at the baseline risk",
    "_given_baseline": "in a study with that control risk",
}
MOST_RISKS = 10  # that stand for the studies' own in an average
Arms = tuple[Floats, Floats]  # draws of the control and the treated arm's log odds


def log_odds(population: StudyPopulation, scope: str, scale: EffectScale) -> Arms:
    """At the baseline risk the typical effect is applied, as in a summary-of-findings table.

    Given that risk is the arm-based model's own view, in which the odds ratio moves with the control risk.
    """
    p, fixed = population, np.full_like(population.control, logit(scale.baseline))
    match scope:
        case "_averaged":
            return averaged(p.control, p.sd_control), averaged(p.treated, p.sd_treated)
        case "_at_baseline":
            return fixed, treated_log_odds(scale.fitted, fixed, p.effect)
        case "_given_baseline":
            return fixed, fixed + p.effect_given(logit(scale.baseline))
    return p.control, treated_log_odds(scale.fitted, p.control, p.effect)


def averaged(log_odds: Floats, sd: Floats) -> Floats:
    """The log odds of the mean risk. Working with the rarer outcome keeps precision near a risk of 1."""
    return -np.sign(log_odds) * logit(np.maximum(averaged_rate(-np.abs(log_odds), sd), 1e-300))


def over_control_risks(population: StudyPopulation, risks: Floats, measure: Measure) -> Arms:
    """Each arm's mean risk, over studies with these control risks and the population's effects."""
    parts = np.array_split(np.sort(risks), min(len(risks), MOST_RISKS))
    control, shares = np.array([(part.mean(), len(part)) for part in parts]).T
    control = control.clip(1e-12, 1 - 1e-12)
    effect, tau = population.effect[..., None], np.maximum(population.tau[..., None], 1e-9)
    if measure.name == "risk_ratio":  # the mean of a lognormal that stops at one
        centre = np.log(control) + effect
        treated = ndtr(centre / tau) + np.exp(centre + tau**2 / 2 + log_ndtr(-centre / tau - tau))
    else:
        treated = averaged_rate(logit(control) + effect, tau)
    means = (np.average(each, axis=-1, weights=shares).clip(1e-300, 1 - 1e-12) for each in (control, treated))
    control_mean, treated_mean = np.broadcast_arrays(*means)
    return logit(control_mean), logit(treated_mean)


def numbers_needed(estimates: pd.DataFrame) -> pd.DataFrame:
    """The number needed to treat in each scope: the reciprocals of the risk difference's median and limits.

    Negative numbers are for one event fewer and positive ones for one more. Where the difference's interval
    holds zero, the NNT's runs outwards from one limit through infinity and back in to the other.
    """
    rows = []
    for scope, label in SCOPES.items():
        if (name := f"risk_difference{scope}") in estimates.index:
            difference = estimates.loc[name]
            row: dict[str, Any] = {"name": f"nnt{scope}", "label": f"Number needed to treat {label}"}
            for key, source in (("median", "median"), ("from", "lower"), ("to", "upper")):
                with np.errstate(all="ignore"):
                    row[key] = 1 / np.float64(difference[source])
                    row[f"mcse_{key}"] = difference[f"mcse_{source}"] * row[key] ** 2
            rows.append(row | {"through_infinity": difference["lower"] <= 0 <= difference["upper"]})
    return pd.DataFrame(rows)


def probabilities(
    draws: Mapping[str, Floats],
    new_study: StudyPopulation | None,
    threshold: SmallestEffects,
    scale: EffectScale,
) -> pd.DataFrame:
    """The probability that an effect lies below or above no effect, and beyond each of the thresholds."""
    pooled = scale.measure
    questions = [] if pooled.null is None else [(pooled, side, pooled.null) for side in ("below", "above")]
    for name, value in threshold.model_dump(exclude_none=True).items():
        measure = pooled if name == "effect" else Measure(name)
        questions.append((measure, "below" if value < (measure.null or 0) else "above", value))
    rows = []
    for measure, side, value in questions:
        values = draws[measure.name if measure in (pooled, scale.fitted) else f"{measure.name}_at_baseline"]
        chances = {"pooled": (values < value if side == "below" else values > value).astype(float)}
        if new_study and (measure == scale.fitted or value == measure.null):
            share = new_study.share_below if side == "below" else new_study.share_above
            chances["new_study"] = share(additive(measure, value))
        rows += [
            (of, measure.name, side, 1.0 * value, each.mean(), mcse_mean(each))
            for of, each in chances.items()
        ]
    return pd.DataFrame(rows, columns=["effect", "measure", "side", "value", "probability", "mcse"])


def prediction_interval(population: StudyPopulation, scale: EffectScale, interval: float) -> pd.DataFrame:
    """The true effect in a new study."""
    measure = scale.measure
    row: dict[str, Any] = {
        "name": f"{measure.name}_new_study",
        "label": f"True {measure.words} in a new study",
    }
    for key, probability in end_shares(interval).items():
        effect = population.effect_quantile(probability)
        error = mcse_mean(population.share_below(effect)) / _density(population, effect)
        row[key] = float(scale.of(effect))
        row[f"mcse_{key}"] = float(scale.of(effect + error) - scale.of(effect - error)) / 2
    return pd.DataFrame([row])


def _density(population: StudyPopulation, effect: float) -> float:
    """Over a window, since a draw with a tiny tau makes a spike."""
    step = np.median(np.hypot(population.tau, population.effect - np.median(population.effect))) / 10
    return np.mean(population.share_below(effect + step) - population.share_below(effect - step)) / (2 * step)
