"""A network's tables, figures and words."""

from functools import partial

import numpy as np
import xarray as xr

from ratepool.designs.network.data import Data
from ratepool.designs.network.network import components, together
from ratepool.designs.network.reporting import answer, description, sections
from ratepool.designs.network.reporting.results import Results, compute
from ratepool.designs.network.settings import Settings
from ratepool.engine.crossvalidation import Method
from ratepool.reporting.checks import Nouns, Tracked, failed_report, review
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report

MOST_LEFT_OUT = 6  # comparisons that are estimated again without each study
MOST_TRACKED_SLOPES = 8


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    results, model = compute(data, tree, settings), data.model_input
    nouns = _nouns(results)
    checked = review(
        tree, model, results.labels, _tracked(results, tree), settings, nouns, derived=results.draws
    )
    if checked.verdict.level == "fail":
        return failed_report(checked)

    if settings.prior_only:
        opening, checks = [*checked.caveats, *answer.prior_answer(results)], checked.sections
        conclusions, misfits = {}, []
    else:
        opening = [*answer.answer(results, checked.prior_warnings), *checked.caveats]
        checks, conclusions = checked.sections_with([sections.deviance(results)]), answer.conclusions(results)
        misfits = [*([answer.consistency(results)] if results.is_inconsistent else []), *checked.caveats]
    described, references = description.description(results)
    methods = methods_section(
        described, tree, model, results.labels, settings, nouns, references, description.priors(results)
    )
    return Report(
        checked.verdict,
        {name: table.reset_index(drop=True) for name, table in results.tables.items()} | checked.tables,
        opening,
        [*sections.sections(results), *checks, methods],
        answer.headlines(results),
        conclusions,
        misfits,
    )


def _tracked(results: Results, tree: xr.DataTree) -> dict[str, Tracked]:
    """All are checked against the priors, and tau and the leading treatments against single studies."""
    relative = [results.relative[at] for at in results.order if at != results.data.reference]
    tau = ["tau"] if results.varies else []
    slopes = [each.name for each in results.wanted.slopes()][:MOST_TRACKED_SLOPES]
    hanging = [results.relative[at] for at in _hanging_on_one_study(results.data, tree)]
    left_out = [*[name for name in relative if name not in hanging][:MOST_LEFT_OUT], *tau]
    return {
        name: Tracked.of_estimand(
            results.estimands[name],
            results.draws[name],
            left_out=name in left_out,
            writer=partial(results.write, name),
        )
        for name in [*relative, *tau, *slopes]
    }


def _hanging_on_one_study(data: Data, tree: xr.DataTree) -> list[int]:
    """The study that matters most to these cannot be left out, so they would seem robust."""
    if "leave_one_out" not in tree:
        return []
    can_go = tree["leave_one_out"].dataset["method"].values != Method.NOT_IDENTIFIED
    part = components(together(data.network.has[can_go]))
    return np.flatnonzero(part != part[data.reference]).tolist()


def _nouns(results: Results) -> Nouns:
    words = results.words
    return Nouns(
        unit="study",
        group="study",
        rows="arms",
        omission="moderator" if results.varies else "moderator or variation between studies",
        estimate="departure from the network's estimates",
        spreads={"spread_effects": f"Spread of the {words.measure.additive}s about the network's (in SDs)"},
        effect="baseline and effects" if results.varies else "baseline",
        has_families=False,
    )
