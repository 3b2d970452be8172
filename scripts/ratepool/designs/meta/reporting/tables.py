"""Every table of a meta-analysis, from its data and its draws."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit

from ratepool.designs.meta.data import Data
from ratepool.designs.meta.reporting import classical, effects, studies, tau_priors
from ratepool.designs.meta.reporting.binomials import chance_of_more
from ratepool.designs.meta.reporting.estimands import Estimands
from ratepool.designs.meta.reporting.moderators import Moderators
from ratepool.designs.meta.reporting.population import Target
from ratepool.designs.meta.reporting.results import OWN_NAMES, Results, parameter_labels
from ratepool.designs.meta.reporting.scale import EffectScale, Fixed, additive, round_risk
from ratepool.designs.meta.reporting.subsets import Subsets
from ratepool.designs.meta.reporting.words import Words
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.trials import Trials
from ratepool.fitting.posterior import parameters, with_effects
from ratepool.reporting.summary import summarise


def compute(data: Data, tree: xr.DataTree, settings: Settings) -> Results:
    trials, posterior, interval = data.trials, tree["posterior"].to_dataset(), settings.interval
    moderators = Moderators.at(settings.at, data.predictors, data.encoder)
    baseline = settings.baseline_risk or _typical_risk(trials, Target(moderators.rows()), posterior)
    target = Target(moderators.rows(), logit(baseline) if baseline else 0.0)
    scale = EffectScale(trials.measure, trials.fitted, baseline)
    least_error = np.sqrt(np.nanmin(trials.observed()[1], initial=np.inf))
    fixed = Fixed.to_show(trials.measure, scale.of(target.alike(posterior).effect), least_error)
    words, size = Words.of(settings, data, moderators, scale, fixed), None
    if trials.outcome == "counts" and baseline and words.varies:
        size = settings.new_trial_size or int(float(f"{np.median(trials.totals[trials.totals > 0]):.1g}"))
    wanted = Estimands(
        data, settings, target, scale, words, settings.baseline_rate or _typical_rate(trials), size
    )

    estimands = wanted.every()
    draws = {name: each.of(posterior) for name, each in estimands.items()}
    estimates = summarise(draws, {name: each.label for name, each in estimands.items()}, interval)
    new_study = target.mixed(posterior) if words.varies else None
    tables = {
        "parameters": summarise(parameters(tree), parameter_labels(data, words), interval).replace(
            {"name": OWN_NAMES}
        ),
        "estimates": estimates,
        "probabilities": effects.probabilities(draws, new_study, settings.threshold, scale),
        "totals": pd.DataFrame([studies.totals(trials)]),
    }
    if baseline:
        tables["numbers_needed"] = _in_words(effects.numbers_needed(estimates.set_index("name")), words)
    if new_study:
        tables["prediction_interval"] = effects.prediction_interval(new_study, scale, interval)
    if size:
        known = settings.fixed_risks
        typical = [round_risk(np.median(draws[name])) for name in ("risk_control", "risk_treated")]
        tables["new_trial"] = wanted.new_trial(posterior).cells.round(9)  # far finer than its error
        tables["fixed_risks"] = _fixed_risks(
            *((known.control, known.treated) if known else typical), size=size
        )
    if moderators.names:
        tables |= moderators.tables(posterior, scale, interval)
    results = Results(data, settings, tables, wanted, estimands, draws, moderators)
    if not settings.prior_only:
        tables |= _evidence(results, tree)
        if len(trials.studies) > 1:
            tables |= _other_analyses(results)
    for name in [name for name, table in tables.items() if table.empty and name != "funnel_tests"]:
        del tables[name]
    return results


def _in_words(needed: pd.DataFrame, words: Words) -> pd.DataFrame:
    """With each number as the page gives it, ahead of the signed ones."""
    needed.insert(2, "number", needed["median"].abs())
    needed.insert(3, "direction", needed["median"].map(words.needed_for))
    needed.insert(4, "text", needed.apply(words.needed, axis=1))
    return needed


def _evidence(so_far: Results, tree: xr.DataTree) -> dict[str, pd.DataFrame]:
    """The tables that set the model beside the studies' own results."""
    data, interval, pooled = so_far.data, so_far.settings.interval, so_far.estimate(so_far.name)
    trials, target, is_moderated = data.trials, so_far.wanted.target, bool(so_far.moderators.names)
    design = data.design - np.append(0, target.rows.mean(axis=0)[1:])
    tau = so_far.estimate("tau")["median"] if so_far.words.varies else 0.0
    each = studies.study_table(data, with_effects(tree), tau, interval)
    each = studies.with_descriptions(each, data.predictors, data.descriptors)
    if data.descriptors.subgroups is not None:
        each.insert(1, "subgroup", data.descriptors.subgroups)
    if len(each) == 1:
        return {"studies": each}

    model = {"method": "this_model", "studies": len(each), "estimate": pooled["median"]}
    model |= {"lower": pooled["lower"], "upper": pooled["upper"]}
    if so_far.words.varies:
        model |= {"tau": tau, "i_squared": tau**2 / (tau**2 + classical.typical_variance(trials, design))}
    compared = classical.pooled(trials, design, interval)
    tables = {
        "studies": each.join(classical.weights(trials, compared.set_index("method").loc["reml", "tau"])),
        "methods_compared": pd.concat([pd.DataFrame([model]), compared], ignore_index=True),
    }
    if trials.outcome == "counts" and trials.is_counted:
        effect = float(np.median(target.alike(tree["posterior"].to_dataset()).effect))
        tables["labbe_curve"] = studies.labbe_curve(trials, effect, each)
    if trials.outcome != "prevalence":  # a proportion's error depends on the proportion, which bends a funnel
        centre = 0.0 if is_moderated else additive(trials.measure, pooled["median"])
        errors = each["residual_error" if is_moderated else "standard_error"]
        tables["funnel_limits"] = studies.funnel_limits(centre, errors, interval, has_null=not is_moderated)
        tables["funnel_tests"] = classical.asymmetry(trials, design)
    return tables


def _other_analyses(so_far: Results) -> dict[str, pd.DataFrame]:
    """Of some of the studies, and under other priors."""
    data, settings, draws = so_far.data, so_far.settings, so_far.draws
    subsets, years, tables = Subsets(data, settings, so_far.words.scale), data.descriptors.years, {}
    if settings.pooling == "arms":
        tables["tau_priors"] = tau_priors.default_priors(subsets)
        tables["tau_implied"] = tau_priors.implied_prior(
            data.model_input, subsets.priors["tau"], draws["tau"]
        )
    elif so_far.words.varies:
        (prior,) = data.model_input.priors_on("sd")
        tables["tau_priors"] = tau_priors.reweighted_priors(
            prior, draws[so_far.name], draws["tau"], settings.interval
        )
    if data.descriptors.subgroups is not None:
        tables |= subsets.subgroups(so_far.tables["studies"]["weight"])
    if years is not None and np.ptp(years) > 0 and len(years) > 2:
        tables["cumulative"] = cumulative = subsets.cumulative()
        if not so_far.subsets_differ:  # the last is the report's own estimate, and should match to the digit
            ends = ["median", "lower", "upper"]
            cumulative.loc[len(cumulative) - 1, ends] = so_far.estimate(so_far.name)[ends].astype(float)
    return tables


def _typical_risk(trials: Trials, target: Target, posterior: xr.Dataset) -> float | None:
    """The arm-based model's own, or else that of all the control arms together."""
    if "cor" in posterior:
        return round_risk(expit(np.median(target.alike(posterior).control)))
    if trials.outcome != "counts" or not trials.is_counted:
        return None
    events, size = trials.events[trials.has_arms, 0].sum(), trials.totals[trials.has_arms, 0].sum()
    return round_risk(np.clip(events, 0.5, size - 0.5) / size)


def _typical_rate(trials: Trials) -> float | None:
    if trials.outcome != "rates" or not trials.has_arms.any():
        return None
    events, time = trials.events[trials.has_arms, 0].sum(), trials.totals[trials.has_arms, 0].sum()
    return float(f"{max(events, 0.5) / time:.2g}")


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
