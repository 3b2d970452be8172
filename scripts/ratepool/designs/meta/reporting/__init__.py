"""A meta-analysis's tables, figures and words."""

import xarray as xr

from ratepool.designs.meta.data import Data
from ratepool.designs.meta.reporting import answer
from ratepool.designs.meta.reporting.comparison import comparison_section
from ratepool.designs.meta.reporting.description import description
from ratepool.designs.meta.reporting.effect_sections import (
    effect_section,
    new_trial_section,
    parameter_section,
)
from ratepool.designs.meta.reporting.forest_section import forest_section
from ratepool.designs.meta.reporting.pattern_sections import moderator_section, pattern_section
from ratepool.designs.meta.reporting.results import Results, compute
from ratepool.designs.meta.settings import Settings
from ratepool.reporting.checks import Nouns, Tracked, failed_report, review
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report

MOST_TRACKED_TERMS = 8
NOUNS = Nouns(
    unit="study",
    rows="arms",
    omission="moderator",
    compared="events in the treated arm, given the control arm,",
    spreads={
        "spread_effect": "Spread of the log odds ratio between studies",
        "spread_control": "Spread of the control arms' log odds",
    },
    effect="effect",
    has_families=False,
)


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    results, model = compute(data, tree, settings), data.model_input
    checked = review(tree, model, results.labels, _tracked(results), settings, NOUNS, derived=results.draws)
    if checked.verdict.level == "fail":
        return failed_report(checked)

    warnings = checked.prior_warnings
    sections = [effect_section(results, warnings), new_trial_section(results, warnings)]
    if results.moderators.stated:
        sections.insert(1, moderator_section(results, warnings))
    if settings.prior_only:
        opening, conclusions = [*checked.caveats, *answer.prior_answer(results)], {}
    else:
        opening, conclusions = (
            [*answer.answer(results, warnings), *checked.caveats],
            answer.conclusions(results),
        )
        sections = [forest_section(results), *sections, comparison_section(results), pattern_section(results)]
    described, references = description(results, data.outcome_name)
    methods = methods_section(described, tree, model, results.labels, settings, NOUNS, references)
    sections += [parameter_section(results), *checked.sections, methods]
    tables = results.tables | checked.tables
    return Report(checked.verdict, tables, opening, sections, answer.headlines(results), conclusions)


def _tracked(results: Results) -> dict[str, Tracked]:
    """The estimates whose dependence on the priors and on single studies is checked."""
    pooled = ["odds_ratio", "tau"]
    return {
        name: Tracked.of_estimand(results.estimands[name], results.draws[name], left_out=name in pooled)
        for name in pooled + results.terms[:MOST_TRACKED_TERMS]
    }
