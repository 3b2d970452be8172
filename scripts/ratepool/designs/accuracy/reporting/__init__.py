"""An accuracy analysis's tables, figures and words."""

import xarray as xr

from ratepool.designs.accuracy.data import Data
from ratepool.designs.accuracy.reporting import answer, description, sections
from ratepool.designs.accuracy.reporting.forest import forest_section
from ratepool.designs.accuracy.reporting.results import Results
from ratepool.designs.accuracy.reporting.tables import compute
from ratepool.designs.accuracy.settings import MEASURES, Settings
from ratepool.reporting.checks import Nouns, Tracked, failed_report, review
from ratepool.reporting.methods import methods_section
from ratepool.reporting.report import Report

MOST_TRACKED = 10
NOUNS = Nouns(
    unit="study",
    group="study",
    rows="rows",
    omission="moderator, such as the threshold",
    estimate="accuracy",
    spreads={
        **{f"spread_{measure}": f"Spread of logit {measure} between studies" for measure in MEASURES},
        "zeros": "Number of sensitivities and specificities of 0%",
        "full": "Number of sensitivities and specificities of 100%",
    },
    has_families=False,
)


def report(data: Data, tree: xr.DataTree, settings: Settings) -> Report:
    results, model = compute(data, tree, settings), data.model_input
    if not results.varies:  # one study has no others to be checked against
        tree = tree.drop_nodes("leave_one_out", errors="ignore")
    checked = review(tree, model, results.labels, _tracked(results), settings, NOUNS, derived=results.draws)
    if checked.verdict.level == "fail":
        return failed_report(checked)

    own = [
        sections.summary_section(results),
        sections.comparison_section(results),
        sections.people_section(results),
        sections.variation_section(results),
        sections.parameter_section(results),
    ]
    if settings.prior_only:
        opening, conclusions, misfits = [*checked.caveats, sections.ANSWER.priors_alone(results)], {}, []
    else:
        opening = [*answer.answer(results, checked.prior_warnings), *checked.caveats]
        conclusions, misfits = answer.conclusions(results), checked.caveats
        own.insert(0, forest_section(results))
    described, references = description.description(results)
    methods = methods_section(
        described, tree, model, results.labels, settings, NOUNS, references, description.priors(results)
    )
    shown = [section for section in [*own, *checked.sections, methods] if section.blocks]
    tables = results.tables | checked.tables
    return Report(checked.verdict, tables, opening, shown, answer.headlines(results), conclusions, misfits)


def _tracked(results: Results) -> dict[str, Tracked]:
    """The estimates whose dependence on the priors and on single studies is checked."""
    leading = answer.followed(results)[:MOST_TRACKED]
    spreads = [f"sd_{measure}" for measure in MEASURES] if results.varies else []
    return {
        name: Tracked.of_estimand(
            results.estimands[name],
            results.draws[name],
            left_out=name in leading,
            writer=results.writer(name),
        )
        for name in leading + spreads
    }
