"""What the overview says first. The outcomes that lead are never chosen by their results."""

from collections.abc import Iterator, Sequence

from ratepool.designs.meta.overview import words
from ratepool.designs.meta.overview.findings import OutcomeFindings
from ratepool.designs.meta.overview.words import PROSE
from ratepool.reporting.overview import Finished

MOST_LEADING = 7  # as many outcomes as GRADE allows in one table


def answer(every: Sequence[OutcomeFindings]) -> list[str]:
    findings = [finding for finding in every if not finding.is_divided]
    divided = [finding.part for finding in every if finding.is_divided and finding.settings.primary]
    primary = [
        it for it in findings if it.settings.primary or any(whole.contains(it.part) for whole in divided)
    ]
    role = "primary" if primary else "first" if len(findings) > 1 else "only"
    leading = primary[:MOST_LEADING] or findings[:1]
    paragraphs = [paragraph for finding in leading for paragraph in _of_one(finding, role)]
    if len(findings) > 1:
        paragraphs += [_of_all(findings), _beside_authors(findings)]
    return list(filter(None, paragraphs))


def _of_one(finding: OutcomeFindings, role: str) -> Iterator[str]:
    """Its own report's first sentence, and then what that means and what qualifies it."""
    if not (finding.has_estimate and isinstance(finding.part, Finished)):
        yield PROSE.leading(finding, role, "")
        yield " ".join(words.reservations(finding))
        return
    yield PROSE.leading(finding, role, finding.part.summary["answer"][0])
    yield " ".join(_meaning(finding))


def _meaning(finding: OutcomeFindings) -> Iterator[str]:
    control, _, difference = words.absolute(finding, finding.facts)
    if difference:
        yield PROSE.absolute(finding, control, difference)
    if span := words.prediction(finding):
        yield PROSE.new_study(finding.measure, span, finding.facts)
    yield from words.reservations(finding)
    if finding.departs_from_authors:
        yield PROSE.authors_differ(words.effect(finding, finding.authors), finding.authors["method"])
    if certainty := finding.settings.certainty:
        yield PROSE.rated(certainty)


def _of_all(findings: Sequence[OutcomeFindings]) -> str:
    estimated = [finding for finding in findings if finding.has_estimate]
    compared = [finding for finding in estimated if finding.measure.null is not None]
    one_sided = sum(finding.side != "unclear" for finding in compared)
    single = sum(finding.facts["studies"] == 1 for finding in estimated)
    return PROSE.of_all(len(compared), one_sided, single, len(findings) - len(estimated))


def _beside_authors(findings: Sequence[OutcomeFindings]) -> str:
    compared = [finding for finding in findings if finding.authors]
    ways: dict[str, list[str]] = {}
    for finding in compared:
        if finding.departs_from_authors:
            departure = PROSE.way(finding.side, finding.authors_side)
            ways.setdefault(departure, []).append(finding.part.name)
    return PROSE.beside_authors(len(compared), ways) if compared else ""
