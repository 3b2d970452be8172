"""The checks' part of a report: the verdict, the model's fit and the weight of the priors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.fitting.diagnostics import diagnose
from ratepool.model.glmm import Model
from ratepool.reporting.checks.check import Check
from ratepool.reporting.checks.leave_out import leave_out
from ratepool.reporting.checks.nouns import Nouns
from ratepool.reporting.checks.replication import replication
from ratepool.reporting.checks.sampling import sampling
from ratepool.reporting.checks.sensitivity import power_scaling, prior_against_posterior
from ratepool.reporting.checks.tracked import Tracked
from ratepool.reporting.checks.verdict import verdict
from ratepool.reporting.checks.withheld import Withheld
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Report, Section, Verdict
from ratepool.settings import StanAnalysis

__all__ = ["Checked", "Nouns", "Tracked", "Withheld", "failed_report", "review"]

PROSE = Prose(__file__, "sensitivity")
DRAWS, FIT, PRIORS = "Can the draws be trusted?", "Does the model fit?", "Do the priors matter?"


@dataclass(frozen=True)
class Checked:
    verdict: Verdict
    tables: dict[str, pd.DataFrame]
    sections: list[Section]
    prior_warnings: dict[str, str] = field(default_factory=dict)  # by headline, to go beside its conclusion
    caveats: list[str] = field(default_factory=list)  # for the answer: priors only, or a model that misfits

    def sections_with(
        self, own_checks: Sequence[str | Plot | Listing], has_misfit: bool = False
    ) -> list[Section]:
        """With a design's own checks at the start of the section on fit."""
        return [
            replace(one, blocks=[*own_checks, *one.blocks], folded=one.folded and not has_misfit)
            if one.title == FIT
            else one
            for one in self.sections
        ]


def review(
    tree: xr.DataTree,
    model: Model,
    labels: Mapping[str, str],
    headlines: Mapping[str, Tracked],
    settings: StanAnalysis,
    nouns: Nouns,
    derived: Mapping[str, Floats] | None = None,
    row_labels: Sequence[str] | None = None,
    withheld: Withheld | None = None,
    names_outliers: bool = True,
) -> Checked:
    """Check a fit and word the findings.

    The verdict covers `headlines` and the other `derived` draws. The first headline with `of` is drawn
    without each unit. `row_labels` name the rows, which are the units where there is no grouping. A design
    with its own rule for which units stand out turns `names_outliers` off.
    """
    withheld = withheld or Withheld()
    tree = withheld.unnamed(tree)
    diagnosis = diagnose(tree, {**(derived or {}), **{name: each.draws for name, each in headlines.items()}})
    labels = {**{name: each.label for name, each in headlines.items()}, **labels}
    judged = verdict(tree, diagnosis)
    parts = {DRAWS: [sampling(tree, diagnosis, judged, labels, withheld.parameters, nouns.group)]}
    scaling, caveats = Check(), []
    if diagnosis.level != "fail":
        densities = prior_against_posterior(tree, model, labels, settings.prior_only)
        if settings.prior_only:
            caveats = [PROSE.prior_only()]
            skipped = Check(blocks=[PROSE.nothing_to_check()])
            parts["The priors alone"] = [skipped, densities]
        else:
            if "leave_one_out" in tree:  # one row has no others to be checked against
                replicated = replication(tree, model, nouns, withheld)
                caveats = list(replicated.warnings.values())
                left_out = leave_out(
                    tree, model, headlines, settings.interval, nouns, row_labels, withheld, names_outliers
                )
                parts[FIT] = [withheld.results_alone(replicated), left_out]
            scaling = power_scaling(tree, headlines, settings.interval)
            parts[PRIORS] = [scaling, densities]
    is_quiet = {DRAWS: judged.level == "pass", FIT: not caveats, PRIORS: not scaling.warnings}
    sections = [
        Section(title, [block for part in some for block in part.blocks], folded=is_quiet.get(title, False))
        for title, some in parts.items()
    ]
    return Checked(
        judged,
        {name: table for some in parts.values() for part in some for name, table in part.tables.items()},
        sections,
        scaling.warnings,
        caveats,
    )


def failed_report(checked: Checked) -> Report:
    """All that is shown of a failed fit: its diagnostics, and no estimate."""
    return Report(checked.verdict, checked.tables, [], checked.sections)
