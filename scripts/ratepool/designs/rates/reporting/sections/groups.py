"""The sections on units: which stand out, their raw and adjusted rates, and their table."""

from functools import partial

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
from ratepool.reporting.numbers import count, level, number
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.report import Listing, Plot, Section

MOST_LABELLED = 100  # lines in a figure that names each one
MOST_PANELS = 12


def main_sections(results: Results) -> list[Section]:
    if not results.comparisons:
        return []
    main = results.comparisons[0]
    title = f"Raw and adjusted rates of each {results.words.unit(main.grouping)}"
    return [
        Section(_question(results, main), [*_standing(results, main, ""), *_limits(results, main)]),
        Section(title, [*_pooling(results, main), _listing(results, main)]),
    ]


def other_sections(results: Results) -> list[Section]:
    """The further groupings. Their figures' files are numbered, since a column's name may be anything."""
    return [
        Section(_question(results, one), [*_standing(results, one, f"_{place}"), _listing(results, one)])
        for place, one in enumerate(results.comparisons[1:], 2)
    ]


def _question(results: Results, one: Comparison) -> str:
    return f"Does any {results.words.unit(one.grouping)} stand out?"


def _standing(results: Results, one: Comparison, suffix: str) -> list[str | Plot]:
    words, interval = results.words, level(results.choices.unit_interval)
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    found = [verdicts.who(results, one), *verdicts.how_sure(results, one)]
    return [
        " ".join(found + results.warnings(f"median_odds_ratio_{one.grouping}")),
        Plot(
            f"caterpillar{suffix}",
            partial(standing.caterpillar, one.units, words, one.grouping),
            f"Caterpillar plot: the odds ratio of each {unit} against a typical one, from highest to lowest.",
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


def _limits(results: Results, one: Comparison) -> list[str]:
    words, predictors = results.words, list(results.model.data.predictors)
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    modelled = predictors or len(results.comparisons) > 1
    allowed = "only for what is in the model" if modelled else "for no other difference between them"
    return [
        f"A typical {unit} is the middle one, so wherever {units} differ at all, about half are above it. "
        "To be clearly on one side is not to be an outlier, which means lying beyond the usual spread of "
        f"{units}; “Does the model fit?” looks for those. These comparisons allow {allowed}, so they show "
        "where to look, and not why a rate differs."
    ]


def _pooling(results: Results, one: Comparison) -> list[str | Plot]:
    words, interval = results.words, results.choices.unit_interval
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    table = results.tables.get("panels", one.units).assign(ess=one.units["ess"].median())
    raw, adjusted = table["raw_rate"], table["adjusted_mean"]
    low, high = (_adjusted(table.loc[at], interval) for at in (adjusted.idxmin(), adjusted.idxmax()))
    ranges = (
        f"Raw rates run from {words.rate(raw.min())} to {words.rate(raw.max())}, and adjusted rates from "
        f"{words.rate(low['median'], low['mcse_median'])} to "
        f"{words.rate(high['median'], high['mcse_median'])}."
    )
    blocks: list[str | Plot] = [
        f"A raw rate is partly luck. The adjusted rate is the model's estimate of the true one: the fewer "
        f"{words.trials} it rests on, the further it is drawn towards the rates of similar {units}."
        + f" It reflects each {unit}'s own predictors, so compare {units} with what is expected of them."
        * bool(results.choices.at)
    ]
    if "rate_distribution" in results.tables:
        draw = partial(pooling.distribution, results.tables["rate_distribution"], words, units)
        alt = f"Histograms of the raw and adjusted rates of {len(one.units):,} {units}."
        return [
            *blocks,
            Plot("raw_and_adjusted", draw, alt, f"{ranges} The end bars take in rates beyond them."),
        ]

    labelled = len(table) <= MOST_LABELLED and table["panel"].nunique() <= MOST_PANELS
    if labelled:
        moved = table.loc[(raw - adjusted).abs().idxmax()]
        after = _adjusted(moved, interval)
        name = words.member(one.grouping, moved["label"])
        name += f" ({moved['panel']})" * (len(table) > len(one.units))
        blocks.append(
            Plot(
                "raw_and_adjusted",
                partial(pooling.panels, table, words, unit, interval),
                f"The raw rate of each {unit} as a circle, beside its adjusted rate and interval.",
                f"Circles are raw rates, and dots are adjusted rates with their shortest {level(interval)} "
                f"intervals. The largest change is for {name}, from {words.rate(moved['raw_rate'])} to "
                f"{words.rate(after['median'], after['mcse_median'])}, on {count(moved['trials'])} of the "
                f"{words.trials}."
                + " Each panel has its own scale, for circles too."
                * (table["panel"].nunique() > 1),
            )
        )
    if results.choices.panels or not labelled:
        alt = f"The raw and adjusted rates of all {len(one.units):,} {units} on one scale."
        blocks.append(Plot("overview", partial(pooling.overview, table, words, units), alt, ranges))
    return blocks


def _adjusted(unit: pd.Series | dict, interval: float) -> dict[str, float]:
    ends = unit["adjusted_hdi_lower"], unit["adjusted_hdi_upper"]
    return with_errors(unit["adjusted_mean"], *ends, unit["ess"], interval)


def _listing(results: Results, one: Comparison) -> Listing:
    words, interval, shown = results.words, results.choices.unit_interval, one.units
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    alike = ", predictors and other groups" if len(results.comparisons) > 1 else ""
    alike = alike or " and predictors" * bool(results.choices.at)
    caption = (
        f"The adjusted rate is a mean with its shortest {level(interval)} interval. Expected "
        f"{words.events} are those of a typical {unit} with the same {words.trials}{alike}. Rank 1 is the "
        f"highest, other things being equal, and each rank has its {level(interval)} interval."
    )
    if len(shown) > ROWS_HELD:
        shown = shown.loc[(shown["p_above_typical"] - 0.5).abs().nlargest(ROWS_HELD).index.sort_values()]
        caption += f" Listed are the {ROWS_HELD:,} {units} that stand out most; the CSV file has them all."
    rows = [
        (
            row["label"],
            counted(row["events"]),
            count(row["trials"]),
            words.rate(row["raw_rate"]),
            words.rate_estimate(_adjusted(row, interval)),
            number(row["expected"], row["expected_sd"] / row["ess"] ** 0.5),
            number(row["observed_over_expected"], _ratio_error(row), digits=2),
            chance(row["p_above_typical"], row["ess"]),
            whole_estimate(unit_row(row, "rank", interval)),
        )
        for row in shown.to_dict("records")
    ]
    headings = [capital(unit), capital(words.events), capital(words.trials), "Raw rate", "Adjusted rate"]
    headings += ["Expected", "Observed ÷ expected", "Probability above typical", "Rank"]
    return Listing(pd.DataFrame(rows, columns=headings), caption, "units", searchable=True)


def _ratio_error(unit: dict) -> float:
    relative = unit["expected_sd"] / unit["expected"] if unit["expected"] else 0.0
    return unit["observed_over_expected"] * relative / unit["ess"] ** 0.5
