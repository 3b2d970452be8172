"""An analysis's lines of a summary of findings, so that an overview needs neither its data nor its draws."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ratepool.arrays import Floats
from ratepool.designs.meta.reporting.answer import on_priors
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.scale import treated_log_odds
from ratepool.problems import Caution
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import quantiles

NEAR = 2  # Monte Carlo errors


def findings(results: Results, prior_warnings: Mapping[str, str]) -> pd.DataFrame:
    """A row for each baseline, or else one row. What does not apply has no column."""
    shared = _effect(results) | _authors(results) | _reservations(results, prior_warnings)
    return pd.DataFrame([shared | absolute for absolute in list(_absolute(results)) or [{}]])


def _effect(results: Results) -> dict[str, Any]:
    words, totals = results.words, results.row("totals")
    row = {
        "comparison_name": results.data.comparison_name,
        "control": words.control,
        "treated": words.treated,
        "studies": totals["studies"],
        "participants": totals.get("participants"),
        "pooled_from": words.holds,
        "measure": results.name,
        "unit": words.unit,
        "decimals": words.fixed.decimals,
        "at": words.at.strip(),
        **results.estimate(results.name)[list(ENDS)],
    }
    if "prediction_interval" in results.tables:
        row |= {f"prediction_{end}": results.row("prediction_interval")[end] for end in ENDS[1:]}
    means = results.data.trials.means[:, 0]
    if results.name == "mean_difference" and np.isfinite(means).all():
        row |= {"control_mean_lowest": means.min(), "control_mean_highest": means.max()}
    return row


def _authors(results: Results) -> dict[str, Any]:
    figure = results.data.authors
    return {f"authors_{key}": value for key, value in figure._asdict().items()} if figure else {}


def _reservations(results: Results, prior_warnings: Mapping[str, str]) -> dict[str, Any]:
    """What a reader of the estimate alone would miss."""
    pooled, null = results.estimate(results.name), results.words.measure.null
    has_test = "subgroup_test" in results.tables
    return {
        "arm_without_events": null is not None and any(events == 0 for events, _ in results.arm_totals),
        "depends_on_priors": bool(on_priors(results, prior_warnings)),
        "subgroups_differ": has_test
        and results.row("subgroup_test")["tail_probability"] < 1 - results.settings.interval,
        "small_studies_differ": results.is_asymmetric,
        "borderline": null is not None
        and any(abs(pooled[end] - null) < NEAR * pooled[f"mcse_{end}"] for end in ENDS[1:]),
        "baseline_is_corrected": results.assumes_baseline,
        "cautions": " ".join(note for note in results.data.notes if isinstance(note, Caution)),
    }


def _absolute(results: Results) -> Iterator[dict[str, Any]]:
    """The pooled ratio applied to each control risk or rate, which is taken as known."""
    scale, settings = results.words.scale, results.settings

    def row(population: str, control: float, treated: Floats) -> dict[str, Any]:
        ends = quantiles(treated.ravel(), settings.interval)
        return {
            "population": population,
            "baseline": control,
            **{f"treated_{end}": value for end, value in ends.items()},
            **{f"difference_{end}": value - control for end, value in ends.items()},
        }

    if scale.fitted.name == "rate_ratio" and (rate := results.wanted.baseline_rate):
        yield row("stated" if settings.baseline_rate else "", rate, rate * results.draws["rate_ratio"])
    elif scale.fitted.gives_risks:
        effect = np.log(results.draws[scale.fitted.name])
        own = [("stated" if settings.baseline_risk else "", scale.baseline)] if scale.baseline else []
        for population, risk in [*own, *settings.baseline_risks.items()]:
            yield row(population, risk, expit(treated_log_odds(scale.fitted, logit(risk), effect)))
