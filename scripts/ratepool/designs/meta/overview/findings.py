"""What the overview knows of each part: the findings that its report wrote, and what its authors entered."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting.phrases import Side, side
from ratepool.designs.meta.settings import Settings
from ratepool.parts import MAIN, spoken
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.overview import PartResult, without_divided
from ratepool.reporting.overview.cells import state_of

TEXT = (
    *("comparison_name", "control", "treated", "unit", "at"),
    *("population", "authors_method", "cautions"),
)
Facts = dict[str, Any]


@dataclass(frozen=True)
class OutcomeFindings:
    part: PartResult
    settings: Settings
    comparison: str  # the heading that it stands under, if any
    outcome: str  # its name under that heading
    rows: list[Facts]  # of its findings.csv, less the blanks. There are none without an estimate
    is_divided: bool  # into subgroups, which are analysed in its place

    @property
    def has_estimate(self) -> bool:
        return bool(self.rows)

    @property
    def facts(self) -> Facts:
        return self.rows[0] if self.rows else {}

    @property
    def measure(self) -> Measure:
        return Measure(self.facts["measure"])

    @property
    def side(self) -> Side:
        return side(self.facts, self.measure.null)

    @property
    def authors(self) -> Facts:
        """Their figure, under the keys of ours. Empty if there is none."""
        if "authors_estimate" not in self.facts:
            return {}
        figure = {key: self.facts[f"authors_{key}"] for key in ("measure", "method", "lower", "upper")}
        return figure | {"median": self.facts["authors_estimate"]}

    @property
    def authors_side(self) -> Side:
        return side(self.authors, Measure(self.authors["measure"]).null)

    @property
    def departs_from_authors(self) -> bool:
        return bool(self.authors) and self.side != self.authors_side


def gather(parts: Sequence[PartResult], entry: Settings) -> dict[str, OutcomeFindings]:
    """By the parts' names."""
    rows = {part.name: _rows(part) for part in parts}
    in_file = {
        _comparison(part): row["comparison_name"]
        for part in parts
        for row in rows[part.name]
        if "comparison_name" in row
    }
    findings, analysed = {}, {part.name for part in without_divided(parts)}
    for part in parts:
        key = _comparison(part)
        name = entry.comparisons.get(key) or in_file.get(key)
        if key and not part.values:
            heading = f"Comparison {key}: {name}" if name else f"Comparison {key}"
        else:
            heading = name or spoken(key, dict(list(part.values.items())[:-1]))
        settings = part.settings if isinstance(part.settings, Settings) else entry
        findings[part.name] = OutcomeFindings(
            part, settings, heading, _outcome(part, entry), rows[part.name], part.name not in analysed
        )
    return findings


def by_comparison(findings: Iterable[OutcomeFindings]) -> dict[str, list[OutcomeFindings]]:
    groups: dict[str, list[OutcomeFindings]] = {}
    for finding in findings:
        groups.setdefault(finding.comparison, []).append(finding)
    return groups


def arms(findings: Iterable[OutcomeFindings]) -> tuple[str, str]:
    """The control and the treated arm, by name if all the findings agree on it."""
    named = {(it.facts["control"], it.facts["treated"]) for it in findings if it.has_estimate}
    return named.pop() if len(named) == 1 else ("control", "treated")


def ends(row: Facts, prefix: str = "") -> Facts:
    return {end: row[prefix + end] for end in ENDS}


def as_table(findings: Iterable[OutcomeFindings]) -> pd.DataFrame:
    """A row for each part, variant and baseline, at full precision."""
    rows = []
    for finding in findings:
        part, settings = finding.part, finding.settings
        names = {"part": part.name, "comparison": finding.comparison, "outcome": finding.outcome}
        names |= {"variant": part.variant, "verdict": state_of(part)}
        own: Facts = {} if part.variant else {"certainty": settings.certainty, "comments": settings.comments}
        if finding.authors:
            own["conclusions_differ"] = finding.departs_from_authors
        rows += [names | row | own for row in finding.rows or [{}]]
    table = pd.DataFrame(rows).drop(columns=["comparison_name", "decimals"], errors="ignore")
    return table.astype({name: "Int64" for name in ("studies", "participants") if name in table})


def _rows(part: PartResult) -> list[Facts]:
    table = part.table("findings", TEXT)
    records = [] if table is None else table.to_dict("records")
    return [{str(key): value for key, value in row.items() if pd.notna(value)} for row in records]


def _comparison(part: PartResult) -> str:
    """The values of all the columns of `each` but the last, or the start of a RevMan number."""
    if part.values:
        return ", ".join(list(part.values.values())[:-1])
    return "" if part.main == MAIN else part.main.partition(".")[0]


def _outcome(part: PartResult, entry: Settings) -> str:
    if part.variant:
        return part.title or part.variant
    if part.values:
        column, value = list(part.values.items())[-1]
        return part.title or spoken(value, {column: value})
    if part.name == MAIN:
        return part.title or entry.labels.outcome or "Main analysis"
    return f"{part.name} {part.title}".strip()
