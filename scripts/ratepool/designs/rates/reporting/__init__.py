"""A fit of the rates model to its tables, figures and words."""

import numpy as np
import xarray as xr
from scipy.special import expit

from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting import estimates
from ratepool.designs.rates.reporting.choices import Choices, choose
from ratepool.designs.rates.reporting.combinations import compare
from ratepool.designs.rates.reporting.estimates import Quantity
from ratepool.designs.rates.reporting.model import Model
from ratepool.designs.rates.reporting.results import Results, estimate_tables, unit_tables
from ratepool.designs.rates.reporting.sections import answer, groups, methods, predictors, typical
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings
from ratepool.reporting.checks import Nouns, Tracked, Withheld, failed_report, review
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report

MOST_HEADLINES = 12


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    model, words = Model.of(data, tree), Words.of(data, settings)
    choices = choose(data, settings, model.privacy)
    interval = settings.interval
    parameters = estimates.parameters(model, words)
    derived = (
        estimates.rates(model, choices.at, choices.main, words)
        | estimates.variation(model, words)
        | estimates.odds_ratios(model, words)
    )
    compared = compare(model, choices, words, interval)
    labels = {name: quantity.label for name, quantity in (parameters | derived).items()}
    tracked = _tracked(model, choices, derived)
    nouns = Nouns(words.unit(model.counts.units.name)) if model.counts.units else Nouns()
    draws = {name: quantity.draws for name, quantity in derived.items()} | compared.draws
    withheld = _withheld(model, choices)
    checked = review(tree, model.counts, labels, tracked, settings, nouns, draws, data.row_labels, withheld)
    if checked.verdict.level == "fail":
        return failed_report(checked)

    comparisons, by_unit = ([], {}) if settings.prior_only else unit_tables(model, choices, words)
    tables = {
        "parameters": estimates.summary_table(parameters, interval),
        **estimate_tables(model, derived, choices, words, interval),
        **by_unit,
        "rates": compared.rates,
        "contrasts": compared.contrasts,
    }
    tables = {name: table for name, table in tables.items() if len(table)}
    results = Results(model, settings, choices, words, tables, comparisons, checked.prior_warnings)
    sections = [
        *groups.main_sections(results),
        *predictors.sections(results),
        *typical.sections(results),
        *groups.other_sections(results),
        *methods.privacy(results),
        *methods.parameters(results),
        *checked.sections,
        methods_section(
            methods.model(results), tree, model.counts, labels, settings, nouns, methods.references(results)
        ),
    ]
    return Report(
        checked.verdict,
        tables | checked.tables,
        answer.sentences(results, checked.caveats),
        sections,
        answer.headlines(results, tracked),
        answer.conclusions(results, tracked),
    )


def _withheld(model: Model, choices: Choices) -> Withheld:
    """What the checks must not show of individuals."""
    data, privacy = model.data, model.privacy
    if not data.individuals:
        return Withheld()
    secret = {
        grouping.name: set(np.array(grouping.levels, dtype=object)[division.uncounted])
        for grouping, division in zip(model.counts.groupings, privacy.units, strict=True)
    }
    # Without a numeric predictor, the calibration's bins are sums of the cells of other tables.
    bins_are_cells = len(choices.factors) == len(choices.at)
    return Withheld(
        secret or {"": set(data.row_labels)},
        privacy.withholds_total,
        privacy.withholds_total or (bins_are_cells and privacy.withholds_any),
        privacy.fewest,
        estimates.secret_parameters(model),
    )


def _tracked(model: Model, choices: Choices, derived: dict[str, Quantity]) -> dict[str, Tracked]:
    """The headline estimates: the typical rate, the variation between units, and the first odds ratios."""
    design, offset = model.encoded([choices.at])
    tracked = {
        "typical_rate": Tracked(
            *derived["typical_rate"],
            of=lambda posterior: expit(posterior["b"].to_numpy() @ design[0] + offset[0]),
            scale="rate",
        )
    }
    for name, quantity in derived.items():
        if name.startswith(("median_odds_ratio_", "odds_ratio_")) and len(tracked) < MOST_HEADLINES:
            tracked[name] = Tracked(*quantity, null=1 if name.startswith("odds") else None, scale="ratio")
    return tracked
