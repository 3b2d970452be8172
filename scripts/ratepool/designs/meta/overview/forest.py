"""Which outcomes share an axis of the forest plot, and which share a page."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.overview import words
from ratepool.designs.meta.overview.drawing import PANEL_MARGINS, ForestPanel, draw_page, height_of
from ratepool.designs.meta.overview.findings import Facts, OutcomeFindings, arms, by_comparison, ends
from ratepool.designs.meta.overview.words import PROSE
from ratepool.designs.meta.reporting.forest_marks import Axis, Estimate, ForestLine
from ratepool.reporting.numbers import capital
from ratepool.reporting.report import Plot, Section
from ratepool.reporting.style import wrap

PAGE = 8.0  # inches, which leaves a printed page room for a heading and a caption
LABEL_COLUMNS = 44
WIDEST_RATIO = 50  # to which an axis reaches for an interval's sake
RATIO, OWN_SCALE = Measure("ratio"), Measure("difference")


def sections(findings: Sequence[OutcomeFindings]) -> list[Section]:
    drawn = [finding for finding in findings if finding.has_estimate]
    if len(drawn) < 2:
        return []
    every = list(_pages(panels(drawn)))
    plots = [
        Plot(
            "forest" if number == 1 else f"forest_{number}",
            partial(draw_page, page),
            PROSE.forest_alt(),
            PROSE.forest_caption(page, number, len(every), len(findings) - len(drawn)),
        )
        for number, page in enumerate(every, 1)
    ]
    return [Section("Forest plot", list(plots))]


def panels(findings: Sequence[OutcomeFindings]) -> list[ForestPanel]:
    """Outcomes share an axis only if they have one scale, and its sides mean the same for them all."""
    groups: dict[tuple[Measure, str, str | None], list[OutcomeFindings]] = {}
    for finding in findings:
        groups.setdefault((*_scale(finding), finding.settings.event_is), []).append(finding)
    has_several = len(by_comparison(findings)) > 1
    return [_panel(members, measure, unit, has_several) for (measure, unit, _), members in groups.items()]


def _scale(finding: OutcomeFindings) -> tuple[Measure, str]:
    """A difference in no stated unit may be in any, so it gets a scale of its own."""
    measure, unit = finding.measure, words.unit_of(finding)
    if measure.is_ratio:
        return RATIO, ""
    return (OWN_SCALE if measure.has_unit and measure.scale == "plain" else measure), unit


def _panel(
    findings: Sequence[OutcomeFindings], measure: Measure, unit: str, has_headings: bool
) -> ForestPanel:
    has_own_scales = measure == OWN_SCALE and not unit
    lines = []
    for comparison, members in by_comparison(findings).items():
        if has_headings:
            lines.append(ForestLine("heading", {"label": wrap(capital(comparison), LABEL_COLUMNS - 4)}))
        lines += [_line(finding, has_own_scales) for finding in members]
    limits = (-1.0, 1.0) if has_own_scales else _limits(lines, measure)
    axis = Axis(measure, limits, _sides(findings, measure), None)
    return ForestPanel(PROSE.panel(measure, unit, has_own_scales), axis, lines, has_own_scales)


def _line(finding: OutcomeFindings, has_own_scale: bool) -> ForestLine:
    cells = {
        "label": wrap(finding.outcome, LABEL_COLUMNS),
        "studies": f"{finding.facts['studies']:,}",
        "effect": wrap(words.effect(finding), 32),
    }
    figures, reach = [finding.facts, *filter(None, [finding.authors])], 1.0
    if has_own_scale:
        reach = _rounded_up(max(abs(value) for figure in figures for value in ends(figure).values()))
        cells["reach"] = f"{reach:,.10g}"
    theirs = _estimate(finding.authors, reach) if finding.authors else None
    return ForestLine("study", cells, modelled=_estimate(finding.facts, reach), observed=theirs, weight=0.25)


def _estimate(figure: Facts, reach: float) -> Estimate:
    return figure["median"] / reach, figure["lower"] / reach, figure["upper"] / reach


def _rounded_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(step * power for step in (2, 5, 10) if step * power > value)


def _limits(lines: Sequence[ForestLine], measure: Measure) -> tuple[float, float]:
    """With room for no effect, every point and, but for the widest ratios, every interval."""
    drawn = np.array([each for line in lines for each in (line.modelled, line.observed) if each])
    shown = np.append(drawn, 0)
    if measure.is_ratio:
        shown = np.log([*drawn[:, 0], *drawn.clip(1 / WIDEST_RATIO, WIDEST_RATIO).ravel(), 0.8, 1.25])
    limits = np.array([shown.min(), shown.max()]) + 0.05 * np.ptp(shown) * np.array([-1, 1])
    if measure.null is None:
        limits = limits.clip(0, 1)
    low, high = np.exp(limits) if measure.is_ratio else limits
    return low, high


def _sides(findings: Sequence[OutcomeFindings], measure: Measure) -> tuple[str, str] | None:
    (control, treated), event_is = arms(findings), findings[0].settings.event_is
    if measure.null is None:
        return None
    if event_is is None:
        has_arms = all(finding.facts["pooled_from"] != "estimates" for finding in findings)
        where = f" in {treated} arm" if has_arms else ""
        return f"Lower{where}", f"Higher{where}"
    lower, higher = (treated, control) if event_is == "bad" else (control, treated)
    return f"Favours {lower}", f"Favours {higher}"


def _pages(every: Sequence[ForestPanel]) -> Iterator[list[ForestPanel]]:
    """A panel that runs over keeps its axis, and repeats its comparison's heading."""
    page: list[ForestPanel] = []
    room = PAGE
    for panel in every:
        heading: list[ForestLine] = []
        is_open = is_headed = False
        for line in panel.lines:
            if line.kind == "heading":
                heading, is_headed = [line], False
                continue
            if page and room < PANEL_MARGINS * (not is_open) + sum(map(height_of, [*heading, line])):
                yield page
                page, room, is_open, is_headed = [], PAGE, False, False
            if not is_open:
                page.append(replace(panel, lines=[]))
                room -= PANEL_MARGINS
            added = [line] if is_headed else [*heading, line]
            page[-1].lines.extend(added)
            room -= sum(map(height_of, added))
            is_open = is_headed = True
    yield page
