"""The sections on random slopes: how much an effect varies between units, and each unit's own."""

from collections.abc import Iterator
from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.figures import standing
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import chance, unit_row
from ratepool.designs.rates.reporting.sections.listing import standing_out_most
from ratepool.designs.rates.reporting.slopes import Slope, varying_curves
from ratepool.formula.encoder import in_curve
from ratepool.reporting.numbers import capital, estimate, estimate_parts, level
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "varying")
# A slope is drawn as these flags are.
LOOKS = {"above": "alarm_high", "unclear": "none", "below": "alarm_low"}
SIDES = {
    "alarm_high": "Clearly above typical",
    "none": "Not clearly different",
    "alarm_low": "Clearly below typical",
}


def sections(results: Results) -> list[Section]:
    """One for each grouping with slopes. Figures are numbered, since a column's name may be anything."""
    blocks: dict[int, list[str | Plot | Listing]] = {}
    for number, slope in enumerate(results.estimands.slopes, 1):
        name = "slopes" if number == 1 else f"slopes_{number}"
        blocks.setdefault(slope.position, []).extend(_slope(results, slope, name))
    for at, term in enumerate(results.model.counts.groupings):
        if curves := [results.words.column(name) for name in varying_curves(results.model, at)]:
            blocks.setdefault(at, []).append(PROSE.curves(results.words.unit(term.name), curves))
    return [
        Section(
            f"How much effects vary between {results.words.units(results.model.counts.groupings[at].name)}",
            [*own, *_correlations(results, at)],
        )
        for at, own in blocks.items()
    ]


def _slope(results: Results, slope: Slope, figure_name: str) -> list[str | Plot | Listing]:
    words, sd = results.words, f"sd_{slope.key}"
    low, high = (results.estimate(decile.name) for decile in results.estimands.slopes[slope])
    ends = {"lower": low["median"], "upper": high["median"], "median": (low["median"] + high["median"]) / 2}
    errors = {"mcse_lower": low["mcse_median"], "mcse_upper": high["mcse_median"]}
    between = estimate_parts(ends | errors)[1:]
    text = [PROSE.how_much(words, slope, *between, results.parameter(sd), results.settings.interval)]
    table = results.tables.get("slopes")
    if table is not None:
        table = table[(table["grouping"] == slope.grouping) & (table["effect"] == slope.name)]
    if table is None or table.empty:
        return [" ".join(text + results.warnings(sd))]
    above, below = ((table["standing"] == side).sum() for side in ("above", "below"))
    withheld = len(results.model.counts.groupings[slope.position].levels) - len(table)
    text.append(PROSE.who(words, slope, above, below, withheld))
    return [
        " ".join(text + results.warnings(sd)),
        _figure(results, slope, table, figure_name),
        _listing(results, slope, table),
    ]


def _correlations(results: Results, position: int) -> Iterator[str]:
    words, term = results.words, results.model.counts.groupings[position]
    labels = {slope.effect: slope.label for slope in results.estimands.slopes if slope.position == position}
    parts = words.encoder.effects[position].parts
    for (first, second), name in zip(term.pairs, term.cor_names, strict=True):
        if in_curve(parts[first]) or in_curve(parts[second]):
            continue
        row, interval = results.parameter(name), results.settings.interval
        yield PROSE.correlation(
            words, words.units(term.name), labels.get(first), labels[second], row, interval
        )


def _figure(results: Results, slope: Slope, table: pd.DataFrame, name: str) -> Plot:
    words, unit, typical = results.words, results.words.unit(slope.grouping), 1.0
    column, axis = words.scale.key, f"{capital(words.scale.ratio)} for {slope.label}"
    if slope.relative:
        column, axis = "against_typical", f"{axis}, against a typical {unit}"
    elif slope.coefficient is not None:
        coefficient = results.model.counts.coefficients[slope.coefficient]
        typical = results.estimate(f"{words.scale.key}_{coefficient}")["median"]
    return Plot(
        name,
        partial(
            standing.caterpillar,
            table.assign(flag=table["standing"].map(LOOKS)),
            column,
            SIDES,
            axis,
            typical,
        ),
        f"{axis}, in each {unit}, from highest to lowest.",
        PROSE.figure(unit, results.choices.unit_interval, slope.coefficient is not None),
        of=slope.grouping,
    )


def _listing(results: Results, slope: Slope, table: pd.DataFrame) -> Listing:
    words, interval, unit = results.words, results.choices.unit_interval, results.words.unit(slope.grouping)
    shown, note = standing_out_most(table, words.units(slope.grouping))
    columns = {} if slope.relative else {capital(words.scale.ratio): words.scale.key}
    if slope.relative or slope.coefficient is not None:
        columns["Against typical"] = "against_typical"
    rows = [
        (
            row["label"],
            *(estimate(unit_row(row, name, interval)) for name in columns.values()),
            chance(row["p_above_typical"], row["ess"]),
        )
        for row in shown.to_dict("records")
    ]
    caption = f"The effect of {slope.label} in each {unit}: medians with {level(interval)} intervals."
    if slope.coefficient is not None and any(len(parts) > 1 for parts in words.encoder.parts):
        caption += " Any terms that it interacts with are at their reference or zero."
    headings = [capital(unit), *columns, "Probability above typical"]
    values = {heading: shown[f"{name}_median"] for heading, name in columns.items()}
    values[headings[-1]] = shown["p_above_typical"]
    return Listing(
        pd.DataFrame(rows, columns=headings), caption + note, "slopes", True, values, slope.grouping
    )
