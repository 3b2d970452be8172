"""The pooled effect on each scale: relative, absolute, against a threshold, and in a new study."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting.population import Population, ratio
from ratepool.designs.meta.settings import Threshold
from ratepool.reporting.averaging import averaged_rate
from ratepool.reporting.summary import mcse_mean

# Whose effect it is, by the suffix of its estimates' names.
SCOPES = {
    "": "in a typical study",
    "_averaged": "averaged over studies",
    "_at_baseline": "at the baseline risk",
    "_given_baseline": "in a study with that control risk",
}
NO_EFFECT = {"odds_ratio": 1, "risk_ratio": 1, "risk_difference": 0}


def log_odds(population: Population, scope: str, baseline: float) -> tuple[Floats, Floats]:
    """Draws of the control and the treated arm's log odds.

    At the baseline risk the typical odds ratio is applied, as in a summary-of-findings table. Given that
    risk is the model's own view, in which the odds ratio moves with the control risk.
    """
    p, fixed = population, np.full_like(population.control, logit(baseline))
    match scope:
        case "_averaged":
            return _averaged(p.control, p.sd_control), _averaged(p.treated, p.sd_treated)
        case "_at_baseline":
            return fixed, fixed + p.effect
        case "_given_baseline":
            return fixed, fixed + p.effect_given(logit(baseline))
    return p.control, p.treated


def _averaged(log_odds: Floats, sd: Floats) -> Floats:
    """The log odds of the mean risk. Working with the rarer outcome keeps precision near a risk of 1."""
    return -np.sign(log_odds) * logit(np.maximum(averaged_rate(-np.abs(log_odds), sd), 1e-300))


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


def probabilities(draws: Mapping[str, Floats], population: Population, threshold: Threshold) -> pd.DataFrame:
    """The probability that an effect lies below or above no effect, and beyond each of the thresholds."""
    questions = [("odds_ratio", "below", 1.0), ("odds_ratio", "above", 1.0)] + [
        (measure, "below" if value < NO_EFFECT[measure] else "above", value)
        for measure, value in threshold.model_dump(exclude_none=True).items()
    ]
    rows = []
    for measure, side, value in questions:
        values = draws[measure if measure == "odds_ratio" else f"{measure}_at_baseline"]
        chances = {"pooled": (values < value if side == "below" else values > value).astype(float)}
        if measure == "odds_ratio":
            share = population.share_below if side == "below" else population.share_above
            chances["new_study"] = share(np.log(value))
        rows += [(of, measure, side, value, chance.mean(), _mcse(chance)) for of, chance in chances.items()]
    return pd.DataFrame(rows, columns=["effect", "measure", "side", "value", "probability", "mcse"])


def prediction_interval(population: Population, interval: float) -> pd.DataFrame:
    """The true odds ratio in a new study."""
    row: dict[str, str | float] = {"name": "odds_ratio_new_study", "label": "True odds ratio in a new study"}
    for key, probability in (("median", 0.5), ("lower", (1 - interval) / 2), ("upper", (1 + interval) / 2)):
        effect = population.effect_quantile(probability)
        scores = (effect - population.effect) / population.tau
        density = np.mean(np.exp(-(scores**2) / 2) / population.tau) / np.sqrt(2 * np.pi)
        row[key] = float(ratio(effect))
        row[f"mcse_{key}"] = float(ratio(effect) * _mcse(population.share_below(effect)) / density)
    return pd.DataFrame([row])


def _mcse(draws: Floats) -> float:
    return mcse_mean(draws) if np.ptp(draws) > 0 else 0.0
