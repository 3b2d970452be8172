"""Every table of a meta-analysis, from its data and its draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.reporting import classical, effects, studies
from ratepool.designs.meta.reporting.binomials import chance_of_more
from ratepool.designs.meta.reporting.moderators import Moderators, stated_values
from ratepool.designs.meta.reporting.new_trial import predict
from ratepool.designs.meta.reporting.population import Population, ratio
from ratepool.designs.meta.reporting.words import Words, capitalised
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.trials import by_arm
from ratepool.fitting.posterior import parameters, with_effects
from ratepool.reporting import numbers
from ratepool.reporting.summary import summarise


@dataclass(frozen=True)
class Results:
    tables: dict[str, pd.DataFrame]
    draws: dict[str, Floats]  # of each estimate
    labels: dict[str, str]  # of the parameters and the estimates
    words: Words
    moderators: Moderators
    interval: float
    baseline: float
    trial_size: int

    def estimate(self, name: str) -> pd.Series:
        return self.tables["estimates"].set_index("name").loc[name]

    def row(self, table: str) -> pd.Series:
        """The row of a table that has only one."""
        return self.tables[table].iloc[0]


def compute(data: Data, tree: xr.DataTree, settings: Settings) -> Results:
    trials, posterior, interval = data.trials, tree["posterior"].to_dataset(), settings.interval
    moderators = Moderators(
        data.predictors, data.encoder, stated_values(data.predictors, data.encoder, settings.at)
    )
    words = Words.of(settings, data.arm_names, moderators)
    population = Population.at(posterior, moderators.design()[0])
    typical = [_round_risk(expit(np.median(arm))) for arm in (population.control, population.treated)]
    baseline = settings.baseline_risk or typical[0]
    size = settings.new_trial_size or int(float(f"{np.median(trials.totals[trials.totals > 0]):.1g}"))
    trial = predict(population, size)

    draws = effects.measures(population, baseline, follow_baseline=settings.baseline_risk is not None) | {
        "tau": population.tau,
        "p_higher_risk_treated": population.share_above(0),
        "p_more_events_treated": trial.more,
        "p_fewer_events_treated": trial.fewer,
    }
    labels = _parameter_labels(data, words) | _estimate_labels(words, baseline, size)
    b = by_arm(posterior, "b")
    for column, name in enumerate(trials.coefficients[1:], 1):
        draws[f"ratio_of_odds_ratios_{name}"] = ratio(b[..., 1, column] - b[..., 0, column])
        labels[f"ratio_of_odds_ratios_{name}"] = f"Ratio of odds ratios, {data.encoder.labels[column]}"

    estimates = summarise(draws, labels, interval)
    fixed = settings.fixed_risks
    tables = {
        "parameters": summarise(parameters(tree), labels, interval),
        "estimates": estimates,
        "numbers_needed": effects.numbers_needed(estimates.set_index("name")),
        "probabilities": effects.probabilities(draws, population, settings.threshold),
        "prediction_interval": effects.prediction_interval(population, interval),
        "new_trial": trial.cells,
        "fixed_risks": _fixed_risks(*((fixed.control, fixed.treated) if fixed else typical), size=size),
        "totals": studies.totals(trials),
    }
    if moderators.stated:
        by_moderator = {
            "moderator_values": pd.DataFrame(moderators.stated.items(), columns=["moderator", "value"]),
            "moderator_contrasts": moderators.contrasts(posterior, interval),
            "moderator_curves": moderators.curves(posterior, interval),
            "subgroups": moderators.subgroups(posterior, interval),
        }
        tables |= {name: table for name, table in by_moderator.items() if len(table)}
    results = Results(tables, draws, labels, words, moderators, interval, baseline, size)
    if not settings.prior_only:
        tables |= _evidence(data, tree, population, results)
    return results


def _evidence(
    data: Data, tree: xr.DataTree, population: Population, so_far: Results
) -> dict[str, pd.DataFrame]:
    """The tables that set the model beside the counts."""
    trials, interval, pooled = data.trials, so_far.interval, so_far.estimate("odds_ratio")
    cells = classical.Cells.of(trials.events, trials.totals)
    design = trials.design - np.append(0, so_far.moderators.design()[0, 1:])
    each = studies.study_table(trials, with_effects(tree), interval)
    tau = so_far.estimate("tau")["median"]
    model = {
        "method": "this_model",
        "studies": len(each),
        "odds_ratio": pooled["median"],
        "lower": pooled["lower"],
        "upper": pooled["upper"],
        "tau": tau,
        "i_squared": tau**2 / (tau**2 + classical.typical_variance(cells, design)),
    }
    compared = classical.pooled(cells, design, interval)
    each = each.join(classical.weights(cells, compared.set_index("method").loc["reml", "tau"]))
    # Moderators' columns get a prefix, since a user may have called one "study" or "standard_error".
    return {
        "studies": each.join(data.predictors.reset_index(drop=True).add_prefix("moderator_")),
        "methods_compared": pd.concat([pd.DataFrame([model]), compared], ignore_index=True),
        "labbe_curve": studies.labbe_curve(population, each),
        "funnel_limits": studies.funnel_limits(1 if so_far.words.at else pooled["median"], each, interval),
        "funnel_tests": classical.asymmetry(cells, design),
    }


def _fixed_risks(control: float, treated: float, *, size: int) -> pd.DataFrame:
    more, fewer = chance_of_more([control, treated], [treated, control], size)
    row = {
        "control_risk": control,
        "treated_risk": treated,
        "size_per_arm": size,
        "p_more_events_treated": more,
        "p_equal_events": max(1 - more - fewer, 0),
        "p_fewer_events_treated": fewer,
    }
    return pd.DataFrame([row])


def _round_risk(risk: float) -> float:
    """Two significant digits of the rarer outcome's risk."""
    rarer = float(f"{max(min(risk, 1 - risk), 1e-12):.2g}")
    return rarer if risk < 0.5 else 1 - rarer


def _parameter_labels(data: Data, words: Words) -> dict[str, str]:
    arms = capitalised(f"{words.control} arm"), capitalised(f"{words.treated} arm")
    labels = [
        *(f"{arm}: {term}" for arm in arms for term in ("intercept (log odds)", *data.encoder.labels[1:])),
        *(f"{arm}: SD between studies" for arm in arms),
        "Correlation between the arms",
    ]
    return dict(zip(data.model_input.priors, labels, strict=True))


def _estimate_labels(words: Words, baseline: float, size: int) -> dict[str, str]:
    measures = {
        "odds_ratio": "Odds ratio",
        "risk_ratio": "Risk ratio",
        "risk_difference": "Risk difference",
        "risk_control": capitalised(f"{words.risk} in {words.control_arm}"),
        "risk_treated": capitalised(f"{words.risk} in {words.treated_arm}"),
    }
    control_risk = f"a control {words.risk} of {numbers.level(baseline)}"
    scopes = effects.SCOPES | {
        "_at_baseline": f"at {control_risk}",
        "_given_baseline": f"in a study with {control_risk}",
    }
    trial = f"a new trial of {numbers.count(size)} per arm"
    in_new_trial = {
        "p_higher_risk_treated": f"a new trial's true {words.risk} is higher",
        "p_more_events_treated": f"{trial} counts more {words.events}",
        "p_fewer_events_treated": f"{trial} counts fewer {words.events}",
    }
    labels = {
        measure + scope: f"{label} {whose}"
        for scope, whose in scopes.items()
        for measure, label in measures.items()
    } | {name: f"Probability that {what} in {words.treated_arm}" for name, what in in_new_trial.items()}
    tau = f"{'Remaining ' if words.at else ''}SD of the log odds ratio between studies (tau)"
    return {name: label + words.at for name, label in labels.items()} | {"tau": tau}
