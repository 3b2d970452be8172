"""A meta-analysis's tables, figures and words."""

from dataclasses import replace

import xarray as xr

from ratepool.designs.meta.data import Data
from ratepool.designs.meta.questions import answerable
from ratepool.designs.meta.reporting import answer, description, prior_section
from ratepool.designs.meta.reporting.comparison import comparison_section
from ratepool.designs.meta.reporting.effect_sections import (
    effect_section,
    new_trial_section,
    parameter_section,
)
from ratepool.designs.meta.reporting.findings import findings
from ratepool.designs.meta.reporting.forest_section import cumulative_section, forest_section
from ratepool.designs.meta.reporting.pattern_sections import moderator_section, pattern_section
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.tables import compute
from ratepool.designs.meta.settings import Settings
from ratepool.reporting.checks import Checked, Nouns, Tracked, failed_report, review
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report, Section

MOST_TRACKED_TERMS = 8


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    settings = answerable(data.trials, settings)
    results, model = compute(data, tree, settings), data.model_input
    nouns = _nouns(results)
    checked = review(tree, model, results.labels, _tracked(results), settings, nouns, derived=results.draws)
    if checked.verdict.level == "fail":
        return failed_report(checked)

    if settings.prior_only:
        opening, conclusions, misfits = [*checked.caveats, *answer.prior_answer(results)], {}, []
    else:
        opening = [*answer.answer(results, checked.prior_warnings), *checked.caveats]
        conclusions, misfits = answer.conclusions(results), checked.caveats
    described, references = description.description(results)
    methods = methods_section(
        described, tree, model, results.labels, settings, nouns, references, description.priors(results)
    )
    sections = [section for section in [*_sections(results, checked), methods] if section.blocks]
    tables = results.published() | checked.tables
    if not settings.prior_only:
        tables["findings"] = findings(results, checked.prior_warnings)
    return Report(checked.verdict, tables, opening, sections, answer.headlines(results), conclusions, misfits)


def _sections(results: Results, checked: Checked) -> list[Section]:
    tables, warnings = results.tables, checked.prior_warnings
    sections = [forest_section(results)] if "studies" in tables else []
    sections.append(effect_section(results, warnings))
    if results.moderators.names:
        sections.append(moderator_section(results, warnings))
    if results.words.varies:
        sections.append(new_trial_section(results, warnings))
    if "methods_compared" in tables:
        sections.append(comparison_section(results))
    if "cumulative" in tables:
        sections.append(cumulative_section(results))
    *checks, on_priors = checked.sections
    on_priors = replace(on_priors, blocks=[*prior_section.blocks(results), *on_priors.blocks])
    return [*sections, pattern_section(results), parameter_section(results), *checks, on_priors]


def _tracked(results: Results) -> dict[str, Tracked]:
    """The estimates whose dependence on the priors and on single studies is checked."""
    pooled = [results.name, "tau"] if results.words.varies else [results.name]
    return {
        name: Tracked.of_estimand(
            results.estimands[name], results.draws[name], left_out=name in pooled, writer=results.writer(name)
        )
        for name in pooled + results.terms[:MOST_TRACKED_TERMS]
    }


def _nouns(results: Results) -> Nouns:
    words, is_arms = results.words, results.settings.pooling == "arms"
    has_two_counts = results.data.trials.is_counted
    return Nouns(
        unit="study",
        group="study",
        rows="arms" if is_arms else "studies",
        omission="moderator" if words.varies else "moderator or variation between studies",
        compared="events in the treated arm, given the control arm," if has_two_counts else "events",
        estimate="" if has_two_counts or words.holds == "prevalence" else words.measure.words,
        spreads={
            "spread_effect": f"Spread of the {words.scale.fitted.additive} between studies",
            "spread_control": "Spread of the control arms' log odds",
        },
        effect="effect",
        has_families=False,
    )
