"""A review's overview: its answer, its summary of findings, and one forest plot of all its outcomes."""

from collections.abc import Sequence

from ratepool.designs.meta.overview import answer, forest, summary
from ratepool.designs.meta.overview.findings import as_table, gather
from ratepool.designs.meta.settings import Settings
from ratepool.reporting.overview import Addition, PartResult


def overview(parts: Sequence[PartResult], settings: Settings) -> Addition | None:
    findings = gather(parts, settings)
    mains = [finding for finding in findings.values() if not finding.part.variant]
    if not any(finding.has_estimate for finding in mains):
        return None
    # Of a single outcome, the comparison worth drawing is that with its variants.
    drawn = [it for it in mains if not it.is_divided] if len(mains) > 1 else list(findings.values())
    return Addition(
        answer.answer(mains),
        [summary.section(mains), *forest.sections(drawn)],
        {summary.TABLE: as_table(findings.values())},
        lists_every_part=True,
        wording=lambda some: summary.brief_cells([findings[part.name] for part in some]),
    )
