"""Every table of a meta-analysis, from its data and its draws."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data
from ratepool.designs.meta.reporting import classical, effects, estimands, studies
from ratepool.designs.meta.reporting.binomials import chance_of_more
from ratepool.designs.meta.reporting.moderators import Moderators, stated_values
from ratepool.designs.meta.reporting.new_trial import predict
from ratepool.designs.meta.reporting.population import Population
from ratepool.designs.meta.reporting.words import Side, Words, capitalised, side
from ratepool.designs.meta.settings import Settings
from ratepool.fitting.posterior import parameters, with_effects
from ratepool.reporting import numbers
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.summary import summarise


@dataclass(frozen=True)
class Results:
    tables: dict[str, pd.DataFrame]
    estimands: dict[str, Estimand]
    draws: dict[str, Floats]  # of each estimand
    terms: list[str]  # the names of the moderators' estimands
    parameter_labels: dict[str, str]
    words: Words
    moderators: Moderators
    interval: float
    baseline: float
    trial_size: int

    @property
    def labels(self) -> dict[str, str]:
        return self.parameter_labels | {name: each.label for name, each in self.estimands.items()}

    def worded(self, name: str) -> str:
        """An estimate and its interval, on its own scale."""
        return numbers.estimate(self.estimate(name), as_percent=self.estimands[name].scale == "rate")

    def side(self, name: str) -> Side:
        """Where the interval of an effect lies, against no effect."""
        null = self.estimands[name].null
        assert null is not None
        return side(self.estimate(name), null)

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
    row = moderators.design()[0]
    population = Population.at(posterior, row)
    typical = [_round_risk(expit(np.median(arm))) for arm in (population.control, population.treated)]
    baseline = settings.baseline_risk or typical[0]
    size = settings.new_trial_size or int(float(f"{np.median(trials.totals[trials.totals > 0]):.1g}"))
    trial = estimands.shared(lambda posterior: predict(Population.at(posterior, row), size))

    terms = estimands.moderator_terms(trials.coefficients, data.encoder.labels)
    wanted = [
        *estimands.measures(row, words, baseline, follow_baseline=settings.baseline_risk is not None),
        estimands.tau(row, words),
        *estimands.new_trial_chances(row, words, size, trial),
        *terms,
    ]
    draws = {each.name: each.of(posterior) for each in wanted}
    estimates = summarise(draws, {each.name: each.label for each in wanted}, interval)
    parameter_labels = _parameter_labels(data, words)
    fixed = settings.fixed_risks
    tables = {
        "parameters": summarise(parameters(tree), parameter_labels, interval),
        "estimates": estimates,
        "numbers_needed": effects.numbers_needed(estimates.set_index("name")),
        "probabilities": effects.probabilities(draws, population, settings.threshold),
        "prediction_interval": effects.prediction_interval(population, interval),
        "new_trial": trial(posterior).cells,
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
    by_name, term_names = {each.name: each for each in wanted}, [each.name for each in terms]
    results = Results(
        tables, by_name, draws, term_names, parameter_labels, words, moderators, interval, baseline, size
    )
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
