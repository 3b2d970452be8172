"""The sections on the summary points, on people tested, on comparisons and on variation."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from ratepool.designs.accuracy.reporting import figures
from ratepool.designs.accuracy.reporting.consequences import in_whole_people
from ratepool.designs.accuracy.reporting.points import LOG_RATIOS, PointContrast, SummaryPoint
from ratepool.designs.accuracy.reporting.results import Results, predictive_value
from ratepool.designs.accuracy.reporting.words import prose
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.reporting import numbers
from ratepool.reporting.numbers import ENDS, capital
from ratepool.reporting.report import Listing, Plot, Section

PROSE, ANSWER = prose("sections"), prose("answer")
CELL_NAMES = {
    "tp": "True positives",
    "fn": "False negatives",
    "fp": "False positives",
    "tn": "True negatives",
}
VALUE_NAMES = {"ppv": "Positive predictive value", "npv": "Negative predictive value"}


def summary_section(results: Results) -> Section:
    rows = []
    for point in results.summaries:
        totals = results.of("totals", point).iloc[0]
        row = {"Studies": numbers.count(totals["studies"])}
        row["With / without the condition"] = (
            f"{totals['with_condition']:,} / {totals['without_condition']:,}"
        )
        rows.append(row | _cells(results, point, [*MEASURES, *LOG_RATIOS]))
    blocks: list[str | Plot | Listing] = [
        Listing(_by_point(results, results.summaries, rows), PROSE.summary(results), "estimates")
    ]
    if "studies" in results.tables:
        centres = {
            point.key: [results.estimate(point.name(measure))["median"] for measure in MEASURES]
            for point in results.groups
        }
        draw = partial(figures.roc_plot, results.tables, centres, results.settings.interval)
        alt = "Sensitivity against specificity: the studies, and each summary point with its regions."
        is_linked = len(centres) <= figures.MOST_OVERLAID and results.data.has_repeats
        unplaced = results.tables["studies"][list(MEASURES)].isna().any(axis=1).sum()
        blocks += [Plot("sroc", draw, alt, PROSE.roc(results, is_linked, unplaced)), PROSE.curves(results)]
    return Section("How accurate is it?", blocks)


def people_section(results: Results) -> Section:
    table, counts, values = results.tables["people_tested"], [], []
    for row in table.to_dict("records"):
        cells = {capital(results.data.by): row["group"] or "All"} if results.data.by else {}
        cells["Prevalence"] = numbers.level(row["prevalence"])
        tested = {"Tested": numbers.count(row["tested"])} if table["tested"].nunique() > 1 else {}
        people = in_whole_people(row)
        counts.append(cells | tested | {label: whole(people[key]) for key, label in CELL_NAMES.items()})
        for key, label in VALUE_NAMES.items():
            cells[label] = predictive_value({end: row[f"{key}_{end}"] for end in ENDS})
        values.append(cells)
    blocks: list[str | Plot | Listing] = [
        PROSE.prevalences(results),
        Listing(pd.DataFrame(counts), PROSE.people(results, table), "people_tested"),
    ]

    drawn = results.groups if len(results.groups) <= figures.MOST_OVERLAID else results.summaries[:1]
    first = {point.key: scenario(results, point) for point in drawn}
    if first[drawn[0].key]["tested"] == 1000:
        medians = {
            key: {cell: ends["median"] for cell, ends in in_whole_people(row).items()}
            for key, row in first.items()
        }
        alt = "1,000 people tested, each marked as found, missed, falsely alarmed or cleared."
        blocks.append(
            Plot("people_tested", partial(figures.people_plot, medians), alt, PROSE.marks(results, drawn))
        )
    blocks.append(Listing(pd.DataFrame(values), PROSE.values(results), "people_tested"))
    draw = partial(
        figures.predictive_plot, results.tables["predictive_values"], list(first), results.prevalences
    )
    alt = "The positive and the negative predictive value against the prevalence."
    blocks.append(Plot("predictive_values", draw, alt, PROSE.predictive(results, drawn)))
    return Section("What happens to the people tested?", blocks)


def scenario(results: Results, point: SummaryPoint) -> dict[str, Any]:
    """A point's people at the prevalence of the answer."""
    rows = results.of("people_tested", point)
    return rows[rows["prevalence"] == results.prevalences[0]].to_dict("records")[0]


def whole(ends: dict[str, int]) -> str:
    return "{median:,} ({lower:,} to {upper:,})".format(**ends)


def comparison_section(results: Results) -> Section:
    blocks: list[str | Plot | Listing] = []
    for number, (name, points) in enumerate(results.levels.items(), 1):
        comparisons = [each for each in results.comparisons if each.moderator == name]
        blocks += [ANSWER.comparison(results, name, comparisons), PROSE.tails(results, name)]
        if name != results.data.by:
            cells = pd.DataFrame([_cells(results, point, MEASURES) for point in points])
            cells.insert(0, capital(name), [point.level for point in points], allow_duplicates=True)
            blocks.append(Listing(cells, PROSE.levels(results, name), "estimates"))
        differences = pd.DataFrame([_differences(results, each) for each in comparisons])
        blocks.append(Listing(differences, PROSE.differences(results), "estimates"))
        ratios = pd.DataFrame([_ratios(results, each) for each in comparisons])
        blocks.append(Listing(ratios, PROSE.ratios(), "estimates"))
        if "studies" in results.tables and not results.moderators.levels(name):
            curves, label = results.tables["moderator_curves"], results.data.encoder.with_unit(name, name)
            draw = partial(
                figures.moderator_plot,
                results.tables["studies"],
                curves[curves["moderator"] == name],
                name,
                label,
            )
            alt = f"Sensitivity and specificity against {name}."
            blocks.append(Plot(f"moderator_{number}", draw, alt, PROSE.bubbles(results, name)))
    if blocks:
        blocks.append(PROSE.observational(results))
    return Section(
        "How do the tests compare?" if results.data.compares_tests else "What changes the accuracy?", blocks
    )


def shared_studies(results: Results, comparison: PointContrast) -> int:
    studies = results.data.counts["study"]
    return len(set(studies[comparison.point.members]) & set(studies[comparison.against.members]))


def _differences(results: Results, comparison: PointContrast) -> dict[str, str]:
    cells = {"Comparison": comparison.title}
    if results.data.compares_tests and comparison.moderator == results.data.by:
        cells["Studies of both"] = numbers.count(shared_studies(results, comparison))
    for measure in MEASURES:
        difference = results.estimate(comparison.name(f"{measure}_difference"))
        cells[f"Difference in {measure}"] = results.points_apart(measure).estimate(difference)
    return cells


def _ratios(results: Results, comparison: PointContrast) -> dict[str, str]:
    names = [f"relative_{name}" for name in (*MEASURES, "diagnostic_odds_ratio")]
    return {"Comparison": comparison.title, **_cells(results, comparison, names)}


def _cells(results: Results, of: SummaryPoint | PointContrast, names: Sequence[str]) -> dict[str, str]:
    return {name.replace("_", " ").capitalize(): results.worded(of.name(name)) for name in names}


def variation_section(results: Results) -> Section:
    if not results.varies:
        return Section("", [])
    rows = [{name.capitalize(): text for name, text in results.spans(it).items()} for it in results.summaries]
    listing = Listing(
        _by_point(results, results.summaries, rows), PROSE.new_study(results), "prediction_interval"
    )
    return Section("How much do the studies differ?", [listing, PROSE.variation(results)])


def parameter_section(results: Results) -> Section:
    table = results.tables["parameters"]
    heading = f"Median ({numbers.level(results.settings.interval)} interval)"
    cells = pd.DataFrame(
        {"Parameter": table["label"], heading: map(numbers.estimate, table.to_dict("records"))}
    )
    return Section(
        "The model's parameters", [Listing(cells, PROSE.parameters(results), "parameters")], folded=True
    )


def _by_point(results: Results, points: list[SummaryPoint], rows: list[dict[str, str]]) -> pd.DataFrame:
    """A column for each of a few points, and otherwise a row for each."""
    names = [point.key or ("All" if results.data.by else "Estimate") for point in points]
    table = pd.DataFrame(rows, names)
    if len(points) <= figures.MOST_OVERLAID:
        return table.T.reset_index(names="Quantity", allow_duplicates=True)
    return table.reset_index(names=capital(str(results.data.by)), allow_duplicates=True)
