"""The tables of units on the page: those with a flag, and all of them."""

from collections.abc import Callable

import pandas as pd

from ratepool.designs.rates.reporting.comparison import Comparison
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import verdicts
from ratepool.designs.rates.reporting.sections.cells import (
    MOST_UNSORTED,
    counted,
    smoothed,
    unit_row,
    whole_estimate,
)
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import level, number
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing

PROSE = Prose(__file__, "groups")
Column = tuple[str, Callable[[dict], str]]


def flagged(results: Results, one: Comparison) -> list[Listing]:
    flags = [f"{tier}_{side}" for tier in ("alarm", "alert") for side in verdicts.order(results.words)]
    table = pd.concat([one.flagged(flag) for flag in flags])
    if table.empty:
        return []
    cells = _cells(table.head(ROWS_HELD + 1), [*_naming(results, one), *count_columns(results)])
    caption = f"The {results.words.units(one.grouping)} with a flag, alarms first."
    return [Listing(cells, caption, "units", len(table) > MOST_UNSORTED)]


def against_benchmark(results: Results, one: Comparison) -> Listing:
    words, (shown, note) = results.words, standing_out_most(one.units, results.words.units(one.grouping))
    columns = [*_naming(results, one)[:1], count_columns(results)[0], *benchmark_columns(results)]
    caption = PROSE.benchmark_caption(words, words.unit(one.grouping)) + note
    return Listing(_cells(shown, columns), caption, "units", searchable=True)


def every_unit(results: Results, one: Comparison) -> Listing:
    words, interval = results.words.for_table, results.choices.unit_interval
    shown, note = standing_out_most(one.units, words.units(one.grouping))
    counts = count_columns(results)
    if verdicts.is_adjusted(results, one) and len(counts) == 4:  # which leaves room for the standardised rate
        (events, first), (trials, second), expected, _ = counts
        counts = [(f"{events} / {trials}", lambda row: f"{first(row)} / {second(row)}"), expected]
    columns = [*_naming(results, one), *counts, *rate_columns(results, one)]
    columns.append(("Rank", lambda row: whole_estimate(unit_row(row, "rank", interval))))
    caption = PROSE.table_caption(words, level(interval), verdicts.is_adjusted(results, one), one.has_slopes)
    return Listing(_cells(shown, columns), words.with_unit(caption) + note, "units", searchable=True)


def count_columns(results: Results) -> list[Column]:
    words = results.words
    columns: list[Column] = [
        (capital(words.events), lambda row: counted(row["events"])),
        (capital(words.trials), lambda row: words.size(row["trials"])),
        (capital(words.benchmark), lambda row: verdicts.expected_count(row["expected"])),
        (f"Observed ÷ {words.benchmark}", lambda row: _ratio(row["observed_over_expected"])),
    ]
    is_repeated = words.against_expected and not words.has_benchmark and results.settings.target is None
    return [columns[0], *columns[2:]] if is_repeated else columns


def rate_columns(results: Results, one: Comparison) -> list[Column]:
    """With no case mix, the standardised rate would only repeat the smoothed one."""
    words, interval = results.words.for_table, results.choices.unit_interval
    raw: Column = (f"Raw {words.noun}", lambda row: words.rate(row["raw_rate"]))
    if not verdicts.is_adjusted(results, one):
        return [raw, (f"Smoothed {words.noun}", lambda row: words.rate_estimate(smoothed(row, interval)))]
    return [
        raw,
        (f"Smoothed {words.noun}", lambda row: words.rate(row["adjusted_mean"], digits=2)),
        (
            f"Risk-standardised {words.noun}",
            lambda row: words.rate_estimate(unit_row(row, "standardised", interval)),
        ),
    ]


def benchmark_columns(results: Results) -> list[Column]:
    words = results.words
    source = "the data" if words.against_expected else "the score"
    return [
        (f"Expected by {source}", lambda row: verdicts.expected_count(row["benchmark_expected"])),
        ("Observed ÷ that", lambda row: _ratio(row["observed_over_benchmark"])),
        ("Flag against that", lambda row: verdicts.flag_words(words, row["benchmark_flag"])),
    ]


def standing_out_most(table: pd.DataFrame, units: str) -> tuple[pd.DataFrame, str]:
    """As many rows as a page holds, and what its caption must add."""
    if len(table) <= ROWS_HELD:
        return table, ""
    evidence = (table["p_above_typical"] - 0.5).abs() + (table["standing"] != "unclear")
    shown = table.loc[evidence.nlargest(ROWS_HELD).index.sort_values()]
    return shown, f" Listed are the {ROWS_HELD:,} {units} that stand out most; the CSV file has them all."


def _naming(results: Results, one: Comparison) -> list[Column]:
    words = results.words
    return [
        (capital(words.unit(one.grouping)), lambda row: row["label"]),
        ("Flag", lambda row: "" if row["flag"] == "none" else verdicts.flag_words(words, row["flag"])),
    ]


def _ratio(value: float) -> str:
    return number(value, digits=3 if value >= 1 else 2)


def _cells(table: pd.DataFrame, columns: list[Column]) -> pd.DataFrame:
    rows = [[cell(row) for _, cell in columns] for row in table.to_dict("records")]
    return pd.DataFrame(rows, columns=[heading for heading, _ in columns])
