"""Each study's observed and shrunken odds ratio, and the guide lines of the plots that show them."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit, ndtri

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting.classical import Cells
from ratepool.designs.meta.reporting.population import Population, ratio
from ratepool.designs.meta.trials import ARMS, Trials, by_arm
from ratepool.reporting.summary import quantiles

BATCHES = 20
STUDIES_AT_ONCE = 200


def study_table(trials: Trials, posterior: xr.Dataset, interval: float) -> pd.DataFrame:
    """A row for each study, in the file's order. `posterior` holds the study effects."""
    cells = Cells.of(trials.events, trials.totals)
    effects, variances = cells.log_odds_ratios()
    margin = ndtri((1 + interval) / 2) * np.sqrt(variances)
    table = pd.DataFrame({"study": trials.studies})
    for column, arm in enumerate(ARMS):
        table[f"{arm}_events"] = trials.events[:, column].astype(np.int64)
        table[f"{arm}_total"] = trials.totals[:, column].astype(np.int64)
        table[f"{arm}_risk"] = table[f"{arm}_events"] / table[f"{arm}_total"]
    table = table.assign(
        observed_odds_ratio=np.exp(effects),
        observed_lower=np.exp(effects - margin),
        observed_upper=np.exp(effects + margin),
        standard_error=np.sqrt(variances),
        zero_cell=cells.has_zero,
        in_classical_pooling=cells.informative,
    )
    chunks = (slice(start, start + STUDIES_AT_ONCE) for start in range(0, len(table), STUDIES_AT_ONCE))
    b, r = np.concatenate(by_arm(posterior, "b")), np.concatenate(by_arm(posterior, "r"))
    modelled = [_modelled(trials.design[chunk], b, r[..., chunk], interval) for chunk in chunks]
    table = table.join(pd.concat(modelled, ignore_index=True))
    return table.assign(observed_over_expected=table["observed_odds_ratio"] / table["expected_odds_ratio"])


def _modelled(design: Floats, b: Floats, r: Floats, interval: float) -> pd.DataFrame:
    """`b` is draws x arm x coefficient, and `r` is draws x arm x study."""
    expected = np.einsum("dc,sc->ds", b[:, 1] - b[:, 0], design)
    shrunken = ratio(expected + r[:, 1] - r[:, 0])
    # The spread of a quantile over consecutive batches of draws gives its Monte Carlo error.
    batches = pd.concat(pd.DataFrame(quantiles(part, interval)) for part in np.array_split(shrunken, BATCHES))
    errors = batches.groupby(level=0).sem().add_prefix("mcse_")
    summary = pd.DataFrame(quantiles(shrunken, interval)).join(errors).add_prefix("shrunken_")
    return summary.assign(expected_odds_ratio=ratio(np.median(expected, axis=0)))


def totals(trials: Trials) -> pd.DataFrame:
    cells = Cells.of(trials.events, trials.totals)
    row = {"studies": len(trials.studies), "participants": trials.totals.sum(), "events": trials.events.sum()}
    for column, arm in enumerate(ARMS):
        row |= {
            f"{arm}_events": trials.events[:, column].sum(),
            f"{arm}_total": trials.totals[:, column].sum(),
        }
    row["studies_with_a_zero_cell"] = cells.has_zero.sum()
    row["studies_left_out_of_classical_pooling"] = np.sum(~cells.informative)
    return pd.DataFrame([row]).astype(np.int64)


def labbe_curve(population: Population, studies: pd.DataFrame) -> pd.DataFrame:
    """The treated risk that the pooled odds ratio gives at each control risk, over the studies' range."""
    highest = np.nanmax(studies[["control_risk", "treated_risk"]].to_numpy(), initial=0) or 1.0
    control = np.linspace(0, min(1.08 * highest, 1), 101)
    treated = expit(logit(control) + np.median(population.effect))
    return pd.DataFrame({"control_risk": control, "treated_risk": treated})


def funnel_limits(centre: float, studies: pd.DataFrame, interval: float) -> pd.DataFrame:
    """The corners of the triangle that would hold `interval` of the studies if they shared one effect."""
    errors = np.array([0, 1.08 * np.nanmax(studies["standard_error"].to_numpy(), initial=0) or 1.0])
    spread = np.exp(ndtri((1 + interval) / 2) * errors)
    return pd.DataFrame(
        {"standard_error": errors, "centre": centre, "lower": centre / spread, "upper": centre * spread}
    )
