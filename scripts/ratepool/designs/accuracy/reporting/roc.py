"""A summary point's surroundings in ROC space: new studies, regions and the summary curve."""

from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.accuracy.reporting.points import (
    SummaryPoint,
    coefficients,
    correlation,
    deviations,
    probability,
)
from ratepool.reporting.summary import quantiles

NEW_STUDIES = 200_000  # simulated, so that the draws and not the simulation set the Monte Carlo error
FEWEST_STUDIES = 4  # for a curve or a prediction region
WIDEST_SLOPE = 30  # the ratio of its 95% limits. It is 70 or more if either SD may be zero
CORNERS = 241

type Obstacle = Literal["few", "slope", "rising"]


def new_studies(point: SummaryPoint, posterior: xr.Dataset, rng: np.random.Generator) -> Floats:
    """True log odds, as measure x study. Each study has the moderators of one of the point's rows."""
    b, sds = (
        each.reshape(2, -1, *each.shape[3:]) for each in (coefficients(posterior), deviations(posterior))
    )
    draw = np.resize(np.arange(sds.shape[1]), max(NEW_STUDIES, sds.shape[1]))
    cor, (first, second) = correlation(posterior).ravel()[draw], rng.standard_normal((2, len(draw)))
    found = sds[:, draw] * [first, cor * first + np.sqrt(np.maximum(1 - cor**2, 0)) * second]
    row = rng.integers(len(point.rows), size=len(draw))
    for column, values in enumerate(point.rows.T):
        found += b[:, draw, column] * values[row]
    return found


def region(log_odds: Floats, share: float) -> pd.DataFrame:
    """The outline of an ellipse in the log odds (measure x draw) that holds just this share of the draws.

    Its shape comes from the inner 99% alone, since the draws of a few studies have very long tails.
    """
    centre = np.median(log_odds, axis=1, keepdims=True)
    centred = log_odds - centre
    distance = np.linalg.norm(centred / np.abs(centred).mean(axis=1, keepdims=True), axis=0)
    factor = np.linalg.cholesky(np.cov(centred[:, distance <= np.quantile(distance, 0.99)]))
    radius = np.quantile(np.linalg.norm(np.linalg.solve(factor, centred), axis=0), share)
    angles = np.linspace(0, 2 * np.pi, CORNERS)
    se, sp = probability(centre + radius * factor @ [np.cos(angles), np.sin(angles)])
    return pd.DataFrame({"sensitivity": se, "specificity": sp})


def obstacle(counts: pd.DataFrame, posterior: xr.Dataset) -> Obstacle | None:
    """Why these rows support no curve, if they do not."""
    if _complete(counts)["study"].nunique() < FEWEST_STUDIES:
        return "few"
    lower, upper = np.quantile(np.divide(*deviations(posterior)), [0.025, 0.975])
    if upper > WIDEST_SLOPE * lower:
        return "slope"
    return "rising" if np.quantile(correlation(posterior), 0.025) > 0 else None


def curve(point: SummaryPoint, counts: pd.DataFrame, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    """Rutter and Gatsonis's curve: the sensitivity at each specificity, within the studies' range of both."""
    rows = _complete(counts)
    (se, sp), slope = point.log_odds(posterior).reshape(2, -1, 1), np.divide(*deviations(posterior))
    seen_se, seen_sp = (
        np.log((rows[right] + 0.5) / (rows[wrong] + 0.5)) for right, wrong in (("tp", "fn"), ("tn", "fp"))
    )
    # The median line in the log odds finds the ends, and the summary point always lies between them.
    middle = np.median(sp)
    reach = middle + (np.median(se) - np.array([seen_se.max(), seen_se.min()])) / np.median(slope)
    along = np.linspace(
        min(max(seen_sp.min(), reach[0]), middle), max(min(seen_sp.max(), reach[1]), middle), 81
    )
    ends = quantiles(probability(se - slope.reshape(-1, 1) * (along - sp)), interval)
    return pd.DataFrame({"specificity": probability(along), **ends})


def revman_parameters(point: SummaryPoint, posterior: xr.Dataset) -> dict[str, float]:
    """What RevMan asks for to draw a point and a curve. Harbord et al. (2007) relate the two sets."""
    means = point.log_odds(posterior).reshape(2, -1)
    (se, sp), (sd_se, sd_sp) = np.median(means, axis=1), np.median(deviations(posterior), axis=(1, 2))
    cor, errors, scale = np.median(correlation(posterior)), np.cov(means), np.sqrt(sd_sp / sd_se)
    return {
        "E(logitSe)": se,
        "E(logitSp)": sp,
        "Var(logitSe)": sd_se**2,
        "Var(logitSp)": sd_sp**2,
        "Corr(logits)": cor,
        "SE(E(logitSe))": np.sqrt(errors[0, 0]),
        "SE(E(logitSp))": np.sqrt(errors[1, 1]),
        "Cov(Es)": errors[0, 1],
        "Lambda": scale * se + sp / scale,
        "Theta": (scale * se - sp / scale) / 2,
        "beta": 2 * np.log(scale),
        "Var(accuracy)": 2 * sd_se * sd_sp * (1 + cor),
        "Var(threshold)": sd_se * sd_sp * (1 - cor) / 2,
    }


def _complete(counts: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a place in ROC space."""
    return counts[(counts["tp"] + counts["fn"] > 0) & (counts["tn"] + counts["fp"] > 0)]
