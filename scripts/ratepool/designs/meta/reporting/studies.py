"""Each study's observed and shrunken effect and its weight, and the guide lines of their plots."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betaincinv, expit, logit, ndtri

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.descriptors import Descriptors
from ratepool.designs.meta.reporting import classical
from ratepool.designs.meta.reporting.population import effect_coefficients, study_effects
from ratepool.designs.meta.reporting.scale import natural, treated_log_odds
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.reporting.summary import quantiles

BATCHES = 20
STUDIES_AT_ONCE = 200
CONTOURS = (0.1, 0.05, 0.01)  # two-sided p-values


def study_table(data: Data, posterior: xr.Dataset, tau: float, interval: float) -> pd.DataFrame:
    """A row for each study, in the file's order. `posterior` holds any study effects."""
    trials = data.trials
    table = trials.frame()
    table.insert(0, "study", trials.studies)
    if trials.outcome == "counts":
        for arm, events, size in zip(ARMS, trials.events.T, trials.totals.T, strict=True):
            table[f"{arm}_risk"] = events / np.where(size > 0, size, np.nan)
    effects, variances = trials.observed()
    margin = ndtri((1 + interval) / 2) * np.sqrt(variances)
    ends = natural(trials.measure, np.array([effects, effects - margin, effects + margin]))
    if trials.outcome == "prevalence":
        ends = clopper_pearson(trials.events[:, 0], trials.totals[:, 0], interval)
    table = table.assign(
        participants=pd.array(trials.participants, "Int64"),
        observed=ends[0],
        observed_lower=ends[1],
        observed_upper=ends[2],
        standard_error=np.sqrt(variances),
        zero_cell=trials.has_zero,
        in_classical_pooling=classical.is_pooled(trials),
    )
    b = np.concatenate(effect_coefficients(posterior))
    expected = data.design @ np.median(b, axis=0)
    shrunken = expected
    if "r" in posterior:
        r = np.concatenate(study_effects(posterior))
        shrunken = expected + np.median(r, axis=0)
    if "r" in posterior and trials.fitted == trials.measure:
        chunks = (slice(start, start + STUDIES_AT_ONCE) for start in range(0, len(table), STUDIES_AT_ONCE))
        draws = (natural(trials.measure, b @ data.design[chunk].T + r[:, chunk]) for chunk in chunks)
        table = table.join(pd.concat([_summary(each, interval) for each in draws], ignore_index=True))
    if data.design.shape[1] > 1:
        table["residual"] = trials.observed(trials.fitted)[0] - expected
        table["residual_error"] = np.sqrt(trials.observed(trials.fitted)[1])
    return table.assign(weight=_weights(data, shrunken, tau))


def clopper_pearson(events: Floats, size: Floats, interval: float) -> Floats:
    """The proportions, their exact lower limits and their upper ones. NaN where there is nobody."""
    lower = np.where(events > 0, betaincinv(events, size - events + 1, (1 - interval) / 2), 0)
    upper = np.where(events < size, betaincinv(events + 1, size - events, (1 + interval) / 2), 1)
    return np.where(size > 0, [events / np.maximum(size, 1), lower, upper], np.nan)


def with_descriptions(
    table: pd.DataFrame, predictors: pd.DataFrame, descriptors: Descriptors
) -> pd.DataFrame:
    """The further columns get a prefix, since a user may have called one "study" or "weight"."""
    further = {"moderator_": predictors, "column_": descriptors.columns, "bias_": descriptors.judgements}
    return table.join([columns.reset_index(drop=True).add_prefix(key) for key, columns in further.items()])


def totals(trials: Trials) -> dict[str, float]:
    """A sum is given only if every study that could have a part in it has."""
    row: dict[str, float] = {"studies": len(trials.studies)}
    if np.isfinite(trials.participants).all():
        row["participants"] = int(trials.participants.sum())
    if trials.outcome != "estimates":
        frame = trials.take(trials.has_arms).frame()
        row |= {name: frame[name].sum() for name in frame if name.endswith(("events", "total", "time"))}
        row["studies_with_an_estimate_alone"] = int(np.sum(~trials.has_arms))
    if trials.outcome in ("counts", "rates", "prevalence"):
        has_estimate = np.isfinite(trials.observed()[0])
        row["events"] = int(np.nansum(trials.events))
        row["studies_with_a_zero_cell"] = int(np.sum(trials.has_zero & has_estimate))
        row["studies_with_no_observed_effect"] = int(np.sum(~has_estimate))
        row["studies_left_out_of_classical_pooling"] = int(np.sum(~classical.is_pooled(trials)))
    return row


def labbe_curve(trials: Trials, effect: float, studies: pd.DataFrame) -> pd.DataFrame:
    """The treated risk that the pooled effect gives at each control risk, over the studies' range."""
    highest = np.nanmax(studies[["control_risk", "treated_risk"]].to_numpy(), initial=0) or 1.0
    control = np.linspace(1e-12, min(1.08 * highest, 1 - 1e-12), 101)
    treated = expit(treated_log_odds(trials.fitted, logit(control), np.full_like(control, effect)))
    return pd.DataFrame({"control_risk": control, "treated_risk": treated})


def funnel_limits(centre: float, errors: pd.Series, interval: float, has_null: bool) -> pd.DataFrame:
    """On the additive scale: the triangle that would hold `interval` of the studies, under one effect.

    With a null, also the half-widths about it beyond which a study has each of the `CONTOURS`.
    """
    error = np.array([0, 1.08 * errors.max()])
    spread = ndtri((1 + interval) / 2) * error
    limits = {"standard_error": error, "centre": centre, "lower": centre - spread, "upper": centre + spread}
    contours = {f"contour_{p}": ndtri(1 - p / 2) * error for p in CONTOURS}
    return pd.DataFrame(limits | contours if has_null else limits)


def _summary(draws: Floats, interval: float) -> pd.DataFrame:
    """The spread of a quantile over consecutive batches of draws gives its Monte Carlo error."""
    batches = pd.concat(pd.DataFrame(quantiles(part, interval)) for part in np.array_split(draws, BATCHES))
    errors = batches.groupby(level=0).sem().add_prefix("mcse_")
    return pd.DataFrame(quantiles(draws, interval)).join(errors).add_prefix("shrunken_")


def _weights(data: Data, effects: Floats, tau: float) -> Floats:
    """Shares of 1 / (variance + tau²). A study's variance is that of its likelihood at its own effect."""
    model = data.model_input
    if len(model.events) == len(effects):
        _, precision = model.family.score_and_weight(
            model.events, model.trials, effects, model.dispersion({})
        )
    else:  # the arm-based model's rows are arms
        precision = np.nan_to_num(1 / data.trials.observed()[1])
    weights = precision / (1 + precision * tau**2)
    return weights / weights.sum()
