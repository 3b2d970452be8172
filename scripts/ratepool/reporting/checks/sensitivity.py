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
from ratepool.model.links import LARGEST_LOG
from ratepool.priors import POSITIVE_CLASSES, Prior
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.check import Check, in_sentence
from ratepool.reporting.checks.tracked import Tracked, reweighted
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot
from ratepool.reporting.summary import histogram

PROSE = Prose(__file__, "sensitivity")
SENSITIVE = 0.05  # the threshold of Kallioinen et al. (2024)
NEARBY = (0.99, 1.01)  # powers for the derivative
POWERS = {"weaker": 0.8, "as_set": 1.0, "stronger": 1.25}
LITTLE_LEARNED = 0.6  # the share of area that a prior and its posterior have in common
LOGGED = ("shape", "phi")  # classes whose draws can span many powers of ten
BINS = 40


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


def power_scaling(tree: xr.DataTree, headlines: Mapping[str, Tracked], interval: float) -> Check:
    if not headlines:
        return Check()
    table = scaling_table(tree, headlines, interval)
    cells, warnings = [], {}
    for name, headline in headlines.items():
        rows = table[table["name"] == name].set_index("priors")
        known = rows.dropna(subset="median")
        worded = {priors: headline.worded(row) for priors, row in known.iterrows()}
        sensitive, sensitivity = rows["sensitive"].iloc[0], f"{rows['sensitivity'].iloc[0]:.2f}"
        cells.append(
            {
                "Estimate": headline.label,
                "Weaker priors": worded.get("weaker", "unreliable"),
                "As set": worded["as_set"],
                "Stronger priors": worded.get("stronger", "unreliable"),
                "Dependence on priors": f"{sensitivity} (high)" if sensitive else sensitivity,
            }
        )
        if sensitive:
            decisive = headline.side(known).nunique() > 1
            warnings[name] = PROSE.warning(in_sentence(headline.label), worded, decisive, headline.null or 0)
    sensitive_labels = [f"the {in_sentence(headlines[name].label)}" for name in warnings]
    text = PROSE.scaling(POWERS, sensitive_labels, table["median"].isna().any())
    listing = Listing(pd.DataFrame(cells), PROSE.caption(interval, SENSITIVE), "prior_sensitivity")
    return Check({"prior_sensitivity": table}, [text, listing], warnings)


def density_table(tree: xr.DataTree, model: Model, labels: Mapping[str, str]) -> pd.DataFrame:
    """Binned prior and posterior densities of all but the coefficients, and the area that they share."""
    tables, priors, classes = [], model.marginal_priors(), model.classes
    for name, draws in parameters(tree).items():
        if classes[name] in ("Intercept", "b"):
            continue
        if classes[name] in LOGGED:
            table = _log_bins(draws, priors[name])
        else:
            table = _even_bins(draws, priors[name], classes[name] in POSITIVE_CLASSES)
        table["overlap"] = table[["prior", "posterior"]].min(axis=1) @ (table["right"] - table["left"])
        table.insert(0, "name", name)
        table.insert(1, "label", labels.get(name, name))
        tables.append(table)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()


def _even_bins(draws: Floats, prior: Prior, is_positive: bool) -> pd.DataFrame:
    low, high = np.quantile(draws, [0.01, 0.99])
    limits = (max(0, 2 * low - high), high + (high - low) / 3) if is_positive else (-1, 1)
    table = histogram(draws, BINS, limits).rename(columns={"density": "posterior"})
    middle = ((table["left"] + table["right"]) / 2).to_numpy()
    return table.assign(prior=np.exp(log_density(prior, middle, 0 if is_positive else -np.inf)))


def _log_bins(draws: Floats, prior: Prior) -> pd.DataFrame:
    """Bins that are equal on the log scale. A density is still a bin's probability over its own width."""
    logs = np.log(np.clip(draws, 1e-300, 1e300))
    low, high = np.quantile(logs, [0.01, 0.99])
    margin = (high - low) / 3
    bins = histogram(logs, BINS, (max(low - margin, -LARGEST_LOG), min(high + margin, LARGEST_LOG)))
    left, right = np.exp(bins["left"]), np.exp(bins["right"])
    middle, stretch = np.sqrt(left * right), (bins["right"] - bins["left"]) / (right - left)
    prior_of_log = np.exp(log_density(prior, middle, 0)) * middle
    columns = {"posterior": bins["density"] * stretch, "prior": prior_of_log * stretch}
    return pd.DataFrame({"left": left, "right": right, **columns})


def prior_against_posterior(
    tree: xr.DataTree, model: Model, labels: Mapping[str, str], prior_only: bool
) -> Check:
    table = density_table(tree, model, labels)
    if table.empty:
        return Check()
    overlaps = table.drop_duplicates("name")
    close = [f"“{label}”" for label in overlaps["label"][overlaps["overlap"] > LITTLE_LEARNED]]
    finding = PROSE.overlap(prior_only, close, LITTLE_LEARNED, overlaps["overlap"].max())
    logged = [name for name, kind in model.classes.items() if kind in LOGGED]
    alt = "Prior density as a line over the histogram of the draws, for each variation parameter."
    plot = Plot("prior_posterior", partial(figures.priors, table, prior_only, logged), alt, finding)
    return Check({"prior_posterior": table}, [plot])
