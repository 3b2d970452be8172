"""The draws of the parameters and of the single quantities derived from them, with their labels."""

from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.model import Case, Model
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.averaging import averaged_rate
from ratepool.reporting.summary import summarise

MEDIAN_GAP = np.sqrt(2) * ndtri(0.75)  # the median distance between two standard normals
DECILE = ndtri(0.9)
LOGISTIC_VARIANCE = np.pi**2 / 3


class Quantity(NamedTuple):
    label: str
    draws: Floats  # chain x draw


def summary_table(quantities: dict[str, Quantity], interval: float) -> pd.DataFrame:
    draws = {name: quantity.draws for name, quantity in quantities.items()}
    return summarise(draws, {name: quantity.label for name, quantity in quantities.items()}, interval)


def ratio(log_ratio: Floats) -> Floats:
    """exp(), kept finite under the heavy tails of a prior."""
    return np.exp(np.clip(log_ratio, -300, 300))


def parameters(model: Model, words: Words) -> dict[str, Quantity]:
    labels = model.data.encoder.worded(words.labels.columns, words.labels.levels)
    labels += [f"SD between {words.units(grouping.name)}" for grouping in model.counts.groupings]
    draws = np.moveaxis(np.concatenate([model.b, model.sd], axis=-1), -1, 0)
    quantities = zip(model.counts.priors, map(Quantity, labels, draws), strict=True)
    secret = secret_parameters(model)
    return {name: quantity for name, quantity in quantities if name not in secret}


def secret_parameters(model: Model) -> set[str]:
    return set(compress(model.counts.priors, model.privacy.secret_coefficients))


def rates(model: Model, at: Case, main: int | None, words: Words) -> dict[str, Quantity]:
    """The rate at the chosen predictor values: typical, averaged, and at the groups' outer deciles."""
    log_odds, where = model.log_odds([at])[0], words.where(at)
    if main is None:
        return {"typical_rate": Quantity(f"Rate of {words.events}{where}", expit(log_odds))}
    name, sd = model.counts.groupings[main].name, model.total_sd
    unit, units = words.unit(name), words.units(name)
    return {
        "typical_rate": Quantity(f"Rate in a typical {unit}{where}", expit(log_odds)),
        "averaged_rate": Quantity(f"Rate averaged over {units}{where}", averaged_rate(log_odds, sd)),
        "low_rate": Quantity(f"Rate that a tenth of {units} are below{where}", expit(log_odds - DECILE * sd)),
        "high_rate": Quantity(
            f"Rate that a tenth of {units} are above{where}", expit(log_odds + DECILE * sd)
        ),
    }


def variation(model: Model, words: Words) -> dict[str, Quantity]:
    """Each grouping's median odds ratio, and its share of the variance on the latent logistic scale."""
    quantities = {}
    for position, grouping in enumerate(model.counts.groupings):
        sd, units = model.sd[..., position], words.units(grouping.name)
        quantities[f"median_odds_ratio_{grouping.name}"] = Quantity(
            f"Median odds ratio between {units}", ratio(MEDIAN_GAP * sd)
        )
        quantities[f"variance_share_{grouping.name}"] = Quantity(
            f"Share of the variance between {units}", sd**2 / (model.total_sd**2 + LOGISTIC_VARIANCE)
        )
    return quantities


def odds_ratios(model: Model, words: Words) -> dict[str, Quantity]:
    """exp() of each coefficient. Those that stand in for an intercept give odds, so they are left out."""
    encoder, quantities = model.data.encoder, {}
    labels = encoder.worded(words.labels.columns, words.labels.levels)
    secret = model.privacy.secret_coefficients
    for column, (name, parts) in enumerate(zip(encoder.coefficients, encoder.parts, strict=True)):
        if not secret[column] and any(part.level is None or part.reference is not None for part in parts):
            compared = sum(part.level is None or part.reference is not None for part in parts)
            kind = "Odds ratio" if compared == 1 else "Ratio of odds ratios"
            quantities[f"odds_ratio_{name}"] = Quantity(
                f"{kind}, {labels[column]}", ratio(model.b[..., column])
            )
    return quantities
