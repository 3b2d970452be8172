"""The sections on units: which stand out, their raw and adjusted rates, and their table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.figures import pooling, standing
from ratepool.designs.rates.reporting.results import Comparison, Results
from ratepool.designs.rates.reporting.sections import verdicts
from ratepool.designs.rates.reporting.sections.cells import (
    chance,
    counted,
    unit_row,
    whole_estimate,
    with_errors,
)
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import level, number
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "groups")
MOST_LABELLED = 100  # lines in a figure that names each one
MOST_PANELS = 12


def main_sections(results: Results) -> list[Section]:
    if not results.comparisons:
        return []
    main = results.comparisons[0]
    title = f"Raw and adjusted {results.words.noun}s of each {results.words.unit(main.grouping)}"
    return [
        Section(_question(results, main), [*_standing(results, main, ""), _limits(results, main)]),
        Section(title, [*_pooling(results, main), _listing(results, main)]),
    ]


def other_sections(results: Results) -> list[Section]:
    """The further groupings. Their figures' files are numbered, since a column's name may be anything."""
    return [
        Section(_question(results, one), [*_standing(results, one, f"_{place}"), _listing(results, one)])
        for place, one in enumerate(results.comparisons[1:], 2)
    ]


def standing_out_most(table: pd.DataFrame, units: str) -> tuple[pd.DataFrame, str]:
    """As many rows as a page holds, and what its caption must add."""
    if len(table) <= ROWS_HELD:
        return table, ""
    shown = table.loc[(table["p_above_typical"] - 0.5).abs().nlargest(ROWS_HELD).index.sort_values()]
    return shown, f" Listed are the {ROWS_HELD:,} {units} that stand out most; the CSV file has them all."


def _question(results: Results, one: Comparison) -> str:
    return f"Does any {results.words.unit(one.grouping)} stand out?"


def _standing(results: Results, one: Comparison, suffix: str) -> list[str | Plot]:
    words, interval = results.words, level(results.choices.unit_interval)
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    found = [
        verdicts.who(results, one),
        *verdicts.how_sure(results, one),
        *verdicts.against_expected(results, one),
    ]
    paragraphs = [" ".join(found + results.warnings(results.estimands.medians[one.grouping].name))]
    axis = f"{capital(words.scale.ratio)} against a typical {unit}"
    if one.has_slopes:
        slopes = [slope.label for slope in results.estimands.slopes if slope.grouping == one.grouping]
        paragraphs.append(PROSE.with_slopes(unit, units, slopes))
        axis += ", over its own rows"
    return [
        *paragraphs,
        Plot(
            f"caterpillar{suffix}",
            partial(
                standing.caterpillar, one.units, words.scale.key, (words.side(True), words.side(False)), axis
            ),
            f"Caterpillar plot: the {words.scale.ratio} of each {unit} against a typical one, from highest "
            "to lowest.",
            f"Each line is a median and {interval} interval; “clearly” means that the interval leaves out 1. "
            + verdicts.ranks(results, one),
        ),
        Plot(
            f"funnel{suffix}",
            partial(standing.funnel, one.units, one.funnel, words, one.grouping),
            f"Funnel plot: the {words.events} of {len(one.units):,} {units} against their size, with limits.",
            verdicts.funnel(results, one),
        ),
    ]


def _limits(results: Results, one: Comparison) -> str:
    words, counts = results.words, results.model.counts
    modelled = bool(results.choices.at) or len(results.comparisons) > 1 or words.against_expected
    # A factor with every level, or a column of ones, does the work of an intercept.
    levels = [
        all(part.level is not None and part.reference is None for part in parts)
        for parts in words.encoder.parts
    ]
    has_intercept = any(levels) or bool((np.ptp(counts.design, axis=0) == 0).any())
    return PROSE.limits(words.unit(one.grouping), words.units(one.grouping), modelled, has_intercept)


def _pooling(results: Results, one: Comparison) -> list[str | Plot]:
    words, interval = results.words, results.choices.unit_interval
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    table = results.tables.get("panels", one.units).assign(ess=one.units["ess"].median())
    raw, adjusted = table["raw_rate"], table["adjusted_mean"]
    low, high = (_adjusted(table.loc[at], interval) for at in (adjusted.idxmin(), adjusted.idxmax()))
    ranges, noun = PROSE.ranges(words, raw, low, high), words.noun
    blocks: list[str | Plot] = [PROSE.pooling(words, unit, units, bool(results.choices.at))]
    if "rate_distribution" in results.tables:
        draw = partial(pooling.distribution, results.tables["rate_distribution"], words, units)
        alt = f"Histograms of the raw and adjusted {noun}s of {len(one.units):,} {units}."
        return [
            *blocks,
            Plot("raw_and_adjusted", draw, alt, f"{ranges} The end bars take in {noun}s beyond them."),
        ]

    labelled = len(table) <= MOST_LABELLED and table["panel"].nunique() <= MOST_PANELS
    if labelled:
        moved = table.loc[(raw - adjusted).abs().idxmax()]
        after = _adjusted(moved, interval)
        name = words.member(one.grouping, moved["label"])
        if len(table) > len(one.units):
            name += f" ({moved['panel']})"
        blocks.append(
            Plot(
                "raw_and_adjusted",
                partial(pooling.panels, table, words, unit, interval),
                f"The raw {noun} of each {unit} as a circle, beside its adjusted {noun} and interval.",
                PROSE.largest_change(words, interval, name, moved, after, table["panel"].nunique() > 1),
            )
        )
    if results.choices.panels or not labelled:
        alt = f"The raw and adjusted {noun}s of all {len(one.units):,} {units} on one scale."
        blocks.append(Plot("overview", partial(pooling.overview, table, words, units), alt, ranges))
    return blocks


def _adjusted(unit: pd.Series | dict, interval: float) -> dict[str, float]:
    ends = unit["adjusted_hdi_lower"], unit["adjusted_hdi_upper"]
    return with_errors(unit["adjusted_mean"], *ends, unit["ess"], interval)


def _listing(results: Results, one: Comparison) -> Listing:
    words, interval = results.words.for_table, results.choices.unit_interval
    unit = words.unit(one.grouping)
    shown, note = standing_out_most(one.units, words.units(one.grouping))
    columns: list[tuple[str, Callable[[dict], str]]] = [
        (capital(unit), lambda row: row["label"]),
        (capital(words.events), lambda row: counted(row["events"])),
        (capital(words.trials), lambda row: words.size(row["trials"])),
        (f"Raw {words.noun}", lambda row: words.rate(row["raw_rate"])),
        (f"Adjusted {words.noun}", lambda row: words.rate_estimate(_adjusted(row, interval))),
    ]
    caption = [f"The adjusted {words.noun} is a mean with its shortest {level(interval)} interval."]
    if not verdicts.typical_is_expected(results):
        columns += [
            (
                capital(words.benchmark),
                lambda row: number(row["expected"], row["expected_sd"] / row["ess"] ** 0.5),
            ),
            (
                f"Observed ÷ {words.benchmark}",
                lambda row: number(row["observed_over_expected"], _ratio_error(row), digits=2),
            ),
        ]
        alike = " and predictors" if results.choices.at else ""
        if len(results.comparisons) > 1:
            alike = ", predictors and other groups"
        caption.append(
            f"{capital(words.benchmark)} {words.events} are those of a typical {unit} with the same "
            f"{words.trials}{alike}."
        )
    columns += [
        ("Probability above typical", lambda row: chance(row["p_above_typical"], row["ess"])),
        ("Rank", lambda row: whole_estimate(unit_row(row, "rank", interval))),
    ]
    basis = "against typical for its own rows" if one.has_slopes else "other things being equal"
    caption.append(f"Rank 1 is the highest, {basis}, and each rank has its {level(interval)} interval.")
    rows = [[cell(row) for _, cell in columns] for row in shown.to_dict("records")]
    cells = pd.DataFrame(rows, columns=[heading for heading, _ in columns])
    return Listing(cells, words.with_unit(" ".join(caption)) + note, "units", searchable=True)


def _ratio_error(unit: dict) -> float:
    relative = unit["expected_sd"] / unit["expected"] if unit["expected"] else 0.0
    return unit["observed_over_expected"] * relative / unit["ess"] ** 0.5
