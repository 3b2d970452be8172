"""The summary of findings: a table for each comparison, with its footnotes."""

from collections.abc import Iterator, Sequence
from string import ascii_lowercase

import pandas as pd

from ratepool.designs.meta.overview import words
from ratepool.designs.meta.overview.findings import OutcomeFindings, arms, by_comparison
from ratepool.designs.meta.overview.words import PROSE
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.overview import Finished
from ratepool.reporting.overview.cells import ignores_data, state_of
from ratepool.reporting.report import Cell, Listing, Plot, Section, SmallPrint, Subheading

TABLE = "summary_of_findings"
GRADES = {"high": "⊕⊕⊕⊕", "moderate": "⊕⊕⊕⊖", "low": "⊕⊕⊖⊖", "very low": "⊕⊖⊖⊖"}
EVIDENCE = "Participants (studies)"


def section(findings: Sequence[OutcomeFindings]) -> Section:
    blocks: list[str | Plot | Listing] = []
    for comparison, members in by_comparison(findings).items():
        blocks += [Subheading(capital(comparison))] if comparison else []
        blocks += _table(members)
    return Section("Summary of findings", [*blocks, Subheading("How to read the summary"), *_guide(findings)])


def brief_cells(findings: Sequence[OutcomeFindings]) -> pd.DataFrame:
    """For setting a main analysis beside its variants."""
    headings = {"evidence": EVIDENCE, "effect": "Effect", "prediction": "Prediction interval"}
    cells = pd.DataFrame(map(_estimate_cells, findings), columns=list(headings))
    return cells.fillna(numbers.MISSING).rename(columns=headings)


def _table(findings: Sequence[OutcomeFindings]) -> Iterator[str | Listing]:
    """A column that no outcome fills is left out."""
    levels = {finding.settings.interval for finding in findings}
    notes = [_notes(finding, states_level=len(levels) > 1) for finding in findings]
    texts = dict.fromkeys(text for own in notes for text in own)
    letters = {text: ascii_lowercase[at % 26] * (1 + at // 26) for at, text in enumerate(texts)}
    rows = [
        row
        for finding, own in zip(findings, notes, strict=True)
        for row in _rows(finding, _label(finding, findings), ",".join(sorted(letters[text] for text in own)))
    ]
    control, treated = arms(findings)
    level = f"{numbers.level(levels.pop())} " if len(levels) == 1 else ""
    headings = {
        "outcome": "Outcome",
        "evidence": EVIDENCE,
        "effect": f"Effect ({level}interval)",
        "authors": "Authors' figure",
        "method": "Authors' method",
        "prediction": "Prediction interval",
        "control": capital(f"{control} arm"),
        "treated": capital(f"{treated} arm"),
        "difference": "Absolute difference",
        "certainty": "Certainty (GRADE)",
        "comments": "Comments",
    }
    used = [key for key in headings if any(row.get(key) for row in rows)]
    cells = pd.DataFrame(
        [[row.get(key, "") for key in used] for row in rows], columns=[*map(headings.get, used)]
    )
    measures = dict.fromkeys(finding.measure for finding in findings if finding.has_estimate)
    key = {words.abbreviated(it): it.words for it in measures if it.name in words.ABBREVIATIONS}
    yield Listing(cells, PROSE.caption(key), TABLE)
    yield from (SmallPrint(f"{letter}. {text}") for text, letter in letters.items())


def _label(finding: OutcomeFindings, table: Sequence[OutcomeFindings]) -> str:
    """A subgroup does not repeat the name of the outcome above it."""
    whole = next((other.part for other in table if other.part.contains(finding.part)), None)
    return finding.outcome.replace(f" {whole.title}: ", " ", 1) if whole else finding.outcome


def _notes(finding: OutcomeFindings, states_level: bool) -> list[str]:
    notes = list(words.reservations(finding))
    if finding.departs_from_authors:
        notes.append(PROSE.departure(finding.side, finding.authors_side))
    if states_level and finding.has_estimate:
        notes.append(PROSE.level(finding.settings.interval))
    return notes


def _rows(finding: OutcomeFindings, label: str, marks: str) -> Iterator[dict[str, str | Cell]]:
    """The outcome's row, and one more for each further baseline."""
    part, settings = finding.part, finding.settings
    row: dict[str, str | Cell] = {
        "outcome": Cell(label, part.link if isinstance(part, Finished) else "", marks=marks),
        "certainty": f"{GRADES[settings.certainty]}\n{settings.certainty.capitalize()}"
        if settings.certainty
        else "",
        "comments": (settings.comments or "").strip(),
    }
    if not finding.has_estimate:
        state = "divided" if finding.is_divided else "priors" if ignores_data(part) else state_of(part)
        yield row | {"effect": PROSE.no_estimate(state)}
        return
    row |= _estimate_cells(finding)
    if authors := finding.authors:
        tone = "caution" if finding.departs_from_authors else ""
        row["authors"] = Cell(words.effect(finding, authors), tone=tone, keeps_lines=True)
        row["method"] = capital(authors["method"])
    for baseline in finding.rows:
        control, treated, difference = words.absolute(finding, baseline)
        if population := baseline.get("population"):
            control += f"\n({population})"
        yield row | _figures(control=control, treated=treated, difference=difference)
        row = {}


def _estimate_cells(finding: OutcomeFindings) -> dict[str, Cell]:
    if not finding.has_estimate:
        return {}
    return _figures(
        evidence=words.evidence(finding), effect=words.effect(finding), prediction=words.prediction(finding)
    )


def _figures(**texts: str) -> dict[str, Cell]:
    return {key: Cell(text, keeps_lines=True) for key, text in texts.items() if text}


def _guide(findings: Sequence[OutcomeFindings]) -> list[str]:
    rows = [row for finding in findings for row in finding.rows]
    filled = {key for row in rows for key in row}
    lacks_unit = any(it.measure.has_unit and not words.unit_of(it) for it in findings if it.has_estimate)
    paragraphs = [
        PROSE.on_effects("prediction_lower" in filled, lacks_unit),
        PROSE.on_absolute("baseline" in filled, "control_mean_lowest" in filled),
        PROSE.on_authors() if "authors_estimate" in filled else "",
        PROSE.on_certainty(any(finding.settings.certainty for finding in findings)),
    ]
    return list(filter(None, paragraphs))
