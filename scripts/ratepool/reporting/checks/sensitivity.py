"""Do the priors matter? Each prior beside its posterior, and the headlines under scaled priors."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.base import array_stats
from scipy.special import ndtri

from ratepool.arrays import Floats
from ratepool.fitting.importance import effective_k, pareto_limit, smoothed_weights
from ratepool.fitting.posterior import flat, parameters
from ratepool.model.densities import log_density
from ratepool.model.glmm import Model
from ratepool.priors import POSITIVE_CLASSES
from ratepool.reporting import numbers
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.part import Part, in_sentence
from ratepool.reporting.checks.tracked import Tracked, reweighted
from ratepool.reporting.report import Listing, Plot
from ratepool.reporting.summary import histogram

SENSITIVE = 0.05  # the threshold of Kallioinen et al. (2024)
NEARBY = (0.99, 1.01)  # powers for the derivative
POWERS = {"weaker": 0.8, "as_set": 1.0, "stronger": 1.25}
LITTLE_LEARNED = 0.6  # the share of area that a prior and its posterior have in common


def scaling_table(tree: xr.DataTree, headlines: Mapping[str, Tracked], interval: float) -> pd.DataFrame:
    """A row for each headline and power of the priors. Estimates from unreliable weights are left empty."""
    log_prior = flat(tree["log_prior"].dataset["lprior"])
    powers = np.array([*NEARBY, *POWERS.values()])
    log_weights, pareto_k = smoothed_weights(np.outer(log_prior, powers - 1))
    reliable = effective_k(log_weights, pareto_k) <= pareto_limit(len(log_prior))
    weights = np.exp(log_weights)
    tables = []
    for name, headline in headlines.items():
        sensitivity = _sensitivity(headline.draws, weights[:, :2])
        estimates = reweighted(headline.draws, headline.draws, weights[:, 2:], interval)
        estimates[~reliable[2:]] = np.nan
        about = {
            "name": name,
            "label": headline.label,
            "sensitivity": sensitivity,
            "sensitive": sensitivity > SENSITIVE or not reliable[:2].all(),
            "priors": list(POWERS),
            "power": powers[2:],
            "pareto_k": np.where(powers == 1, np.nan, pareto_k)[2:],
        }
        tables.append(pd.concat([pd.DataFrame(about), estimates], axis=1))
    return pd.concat(tables, ignore_index=True)


def _sensitivity(draws: Floats, weights: Floats) -> float:
    """The cumulative Jensen-Shannon distance per doubling of the power, from weights at the `NEARBY` powers.

    It is taken on the draws' normal scores, where a ratio's heavy tail cannot decide it.
    """
    if np.ptp(draws) == 0:
        return 0.0
    scores = ndtri(pd.Series(draws.ravel()).rank().to_numpy() / (draws.size + 1))
    weaker, stronger = weights.T.reshape(2, *draws.shape)
    return float(array_stats.power_scale_sense(scores.reshape(draws.shape), weaker, stronger, *NEARBY))


def power_scaling(tree: xr.DataTree, headlines: Mapping[str, Tracked], interval: float) -> Part:
    if not headlines:
        return Part()
    table = scaling_table(tree, headlines, interval)
    cells, warnings = [], {}
    for name, headline in headlines.items():
        rows = table[table["name"] == name].set_index("priors")
        known = rows.dropna(subset="median")
        worded = {priors: headline.worded(row) for priors, row in known.iterrows()}
        sensitive = rows["sensitive"].iloc[0]
        cells.append(
            {
                "Estimate": headline.label,
                "Weaker priors": worded.get("weaker", "unreliable"),
                "As set": worded["as_set"],
                "Stronger priors": worded.get("stronger", "unreliable"),
                "Sensitivity": f"{rows['sensitivity'].iloc[0]:.2f}" + " (high)" * bool(sensitive),
            }
        )
        if sensitive:
            changes = [
                f"{worded[each]} with slightly {each} ones"
                for each in ("weaker", "stronger")
                if each in worded
            ]
            warnings[name] = (
                f"The {in_sentence(headline.label)} depends on the priors as well as the data"
                + (f": it is {numbers.listed(changes)}." if changes else ".")
                + f" That decides whether its interval includes {headline.null or 0:g}."
                * (headline.side(known).nunique() > 1)
            )
    text = (
        "The priors on the model's parameters were made weaker and stronger, by raising them to the powers "
        f"{POWERS['weaker']} and {POWERS['stronger']} and reweighting the draws. "
    )
    if warnings:
        labels = numbers.listed(f"the {in_sentence(headlines[name].label)}" for name in warnings)
        text += (
            f"The priors matter for {labels}. State them with the result, and use the priors setting to try "
            "others that you could defend."
        )
    else:
        text += "No headline estimate moves much."
    if table["median"].isna().any():
        text += " Where a cell says unreliable, Pareto k was too high: only a refit could give that estimate."
    caption = f"Medians and {numbers.level(interval)} intervals. A sensitivity above {SENSITIVE} is high."
    listing = Listing(pd.DataFrame(cells), caption, "prior_sensitivity")
    return Part({"prior_sensitivity": table}, [text, listing], warnings)


def density_table(tree: xr.DataTree, model: Model, labels: Mapping[str, str]) -> pd.DataFrame:
    """Binned prior and posterior densities of all but the coefficients, and the area that they share."""
    tables, priors, classes = [], model.marginal_priors(), model.classes
    for name, draws in parameters(tree).items():
        if classes[name] in ("Intercept", "b"):
            continue
        is_positive = classes[name] in POSITIVE_CLASSES
        low, high = np.quantile(draws, [0.01, 0.99])
        limits = (max(0, 2 * low - high), high + (high - low) / 3) if is_positive else (-1, 1)
        table = histogram(draws, 40, limits).rename(columns={"density": "posterior"})
        middle = ((table["left"] + table["right"]) / 2).to_numpy()
        table["prior"] = np.exp(log_density(priors[name], middle, 0 if is_positive else -np.inf))
        table["overlap"] = table[["prior", "posterior"]].min(axis=1) @ (table["right"] - table["left"])
        table.insert(0, "name", name)
        table.insert(1, "label", labels.get(name, name))
        tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def prior_against_posterior(
    tree: xr.DataTree, model: Model, labels: Mapping[str, str], prior_only: bool
) -> Part:
    table = density_table(tree, model, labels)
    if table.empty:
        return Part()
    overlaps = table.drop_duplicates("name")
    close = [f"“{label}”" for label in overlaps["label"][overlaps["overlap"] > LITTLE_LEARNED]]
    most = numbers.percent(overlaps["overlap"].max(), 0.01)
    if prior_only:
        finding = "No data were used, so the draws follow the priors."
    elif close:
        finding = (
            f"The data say little about {numbers.listed(close)}. Prior and posterior share over "
            f"{numbers.level(LITTLE_LEARNED)} of their area there."
        )
    else:
        finding = f"The data outweigh these priors: prior and posterior share at most {most} of their area."
    alt = "Prior density as a line over the histogram of the draws, for each variation parameter."
    plot = Plot("prior_posterior", partial(figures.priors, table, prior_only), alt, finding)
    return Part({"prior_posterior": table}, [plot])
