"""A fit of the rates model to its tables, figures and words."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import compress

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting.choices import Choices, choose
from ratepool.designs.rates.reporting.combinations import compare
from ratepool.designs.rates.reporting.effects import average_effects
from ratepool.designs.rates.reporting.estimates import Estimands, evaluate, secret_parameters, summary_table
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.results import Results, estimate_tables
from ratepool.designs.rates.reporting.sections import (
    answer,
    groups,
    methods,
    misfits,
    pages,
    poststratified,
    predictors,
    typical,
    varying,
)
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings
from ratepool.reporting.checks import Nouns, Tracked, Withheld, failed_report, review
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report

MOST_HEADLINES = 12


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    model, words = FittedModel.of(data, tree), Words.of(data, settings)
    choices = choose(data, settings, model.privacy)
    interval, estimands = settings.interval, Estimands.of(model, choices, words)
    every = [*estimands.parameters.values(), *estimands.derived]
    draws, labels = evaluate(every, model.posterior), {one.name: one.label for one in every}
    compared = compare(model, choices, words, interval)
    effects, effect_draws = average_effects(model, choices, words, interval)
    headlines = _headlines(estimands, draws)
    tracked = {one.name: _tracked(one, estimands, draws, words) for one in headlines}
    units = model.counts.units
    nouns = Nouns(words.unit(units.name) if units else "row", rate=words.rate_axis, per=words.per)
    derived = {one.name: draws[one.name] for one in estimands.derived} | compared.draws | effect_draws
    derived = {name: values for name, values in derived.items() if np.ptp(values) > 0}
    withheld = _withheld(model, choices)
    # A grouping's units stand out by their flags alone, so the checks name no outliers among them.
    is_flagged = units is not None and units.name in [term.name for term in model.counts.groupings]
    checked = review(
        tree,
        model.counts,
        labels,
        tracked,
        settings,
        nouns,
        derived,
        data.row_labels,
        withheld,
        not is_flagged,
    )
    if checked.verdict.level == "fail":
        return failed_report(checked)

    tables = {
        "parameters": summary_table(estimands.parameters.values(), draws, interval),
        **estimate_tables(model, estimands, draws, choices, words, interval),
        "effects": effects,
        "rates": compared.rates,
        "contrasts": compared.contrasts,
    }
    results = Results.of(model, settings, choices, words, estimands, tables, checked.prior_warnings)
    sections = [
        *poststratified.sections(results),
        *groups.main_sections(results),
        *predictors.sections(results),
        *varying.sections(results),
        *typical.sections(results),
        *groups.other_sections(results),
        *methods.privacy(results),
        *methods.parameters(results),
        *checked.sections_with(misfits.blocks(results), bool(misfits.sentences(results))),
        methods_section(
            methods.model(results), tree, model.counts, labels, settings, nouns, methods.references(results)
        ),
    ]
    found = answer.sentences(results)
    undermining = [] if settings.prior_only else [*misfits.sentences(results), *checked.caveats]
    return Report(
        checked.verdict,
        results.tables | checked.tables,
        checked.caveats + found if settings.prior_only else found + undermining,
        sections,
        answer.headlines(results, headlines),
        answer.conclusions(results, headlines),
        undermining,
        pages.pages(results, undermining),
        answer.alarms(results),
    )


def _withheld(model: FittedModel, choices: Choices) -> Withheld:
    """What the checks must not show of individuals, or of small counts."""
    data, privacy = model.data, model.privacy
    if not (data.individuals or data.suppress_below):
        return Withheld()
    secret = {"": set(data.row_labels)}
    for term, division in zip(model.counts.groupings, privacy.units, strict=True):
        levels = set(compress(term.levels, division.uncounted))
        slopes = {f"{level},{effect}" for level in levels for effect in term.effects}  # as traces name them
        secret[term.name] = levels | slopes
    if privacy.left_out and model.counts.units:
        secret[model.counts.units.name] = set(compress(model.counts.units.levels, privacy.left_out.uncounted))
    # Without a numeric predictor, the calibration's bins are sums of the cells of other tables.
    bins_are_cells = len(choices.factors) == len(choices.at)
    return Withheld(
        secret,
        privacy.withholds_total or bool(data.suppress_below),
        privacy.withholds_total or (bins_are_cells and privacy.withholds_any) or bool(data.suppress_below),
        privacy.fewest,
        secret_parameters(model),
        bool(data.suppress_below),
    )


def _headlines(estimands: Estimands, draws: Mapping[str, Floats]) -> list[Estimand]:
    """The rate, the variation between units, and the first ratios. None is fixed by the formula."""
    rates = [one for name, one in estimands.rates.items() if name in ("typical_rate", "averaged_rate")]
    slopes = [estimands.parameters[f"sd_{slope.key}"] for slope in estimands.slopes]

    def varying(some: list[Estimand]) -> list[Estimand]:
        return [one for one in some if np.ptp(draws[one.name]) > 0]

    others = varying([*estimands.medians.values(), *estimands.ratios, *slopes])
    return (varying(rates)[:1] + others)[:MOST_HEADLINES]


def _tracked(one: Estimand, estimands: Estimands, draws: Mapping[str, Floats], words: Words) -> Tracked:
    """A rate is also estimated without each unit. One over an exposure is in the report's unit."""
    if one.name not in estimands.rates or words.bounded:
        return Tracked.of_estimand(one, draws[one.name], left_out=one.name in estimands.rates)
    scaled = replace(
        one,
        label=f"{one.label},{words.suffix}" if words.suffix else one.label,
        of=lambda posterior: words.per * one.of(posterior),
        null=one.null and words.per * one.null,
    )
    return Tracked.of_estimand(scaled, words.per * draws[one.name], left_out=True)
