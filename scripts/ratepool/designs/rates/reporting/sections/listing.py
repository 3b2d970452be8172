"""The tables of units on the page: those with a flag, and all of them."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import verdicts
from ratepool.designs.rates.reporting.sections.cells import (
    MOST_UNSORTED,
    as_listed,
    counted,
    smoothed,
    unit_row,
    whole_estimate,
)
from ratepool.reporting.numbers import capital, level, number
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing

PROSE = Prose(__file__, "groups")
MOST_PREDICTORS = 4


class UnitColumn(NamedTuple):
    heading: str
    cell: Callable[[dict], str]  # from a row of units.csv
    value: str = ""  # the column there that it sorts on


def flagged(results: Results, one: UnitComparison) -> list[Listing]:
    flags = [f"{tier}_{side}" for tier in ("alarm", "alert") for side in verdicts.order(results.words)]
    table = pd.concat([one.flagged(flag) for flag in flags])
    if table.empty:
        return []
    columns = [*_naming(results, one), *count_columns(results)]
    caption = f"The {results.words.units(one.grouping)} with a flag, alarms first."
    return [_listing(one, table.head(ROWS_HELD + 1), columns, caption, len(table) > MOST_UNSORTED)]


def against_benchmark(results: Results, one: UnitComparison) -> Listing:
    words, (shown, note) = results.words, standing_out_most(one.units, results.words.units(one.grouping))
    columns = [*_naming(results, one)[:1], count_columns(results)[0], *benchmark_columns(results)]
    caption = PROSE.benchmark_caption(words, words.unit(one.grouping)) + note
    return _listing(one, as_listed(shown, results.model.data.individuals), columns, caption)


def every_unit(results: Results, one: UnitComparison) -> Listing:
    words, interval = results.words.for_table, results.choices.unit_interval
    shown, note = standing_out_most(one.units, words.units(one.grouping))
    shown, counts = as_listed(shown, results.model.data.individuals), count_columns(results)
    if verdicts.is_adjusted(results, one) and len(counts) == 4:  # which leaves room for the standardised rate
        events, trials, expected, _ = counts
        heading = f"{events.heading} / {trials.heading}"
        counts = [UnitColumn(heading, lambda row: f"{events.cell(row)} / {trials.cell(row)}"), expected]
    columns = [*_naming(results, one), *_predictors(results, one), *counts, *rate_columns(results, one)]
    columns.append(
        UnitColumn("Rank", lambda row: whole_estimate(unit_row(row, "rank", interval)), "rank_median")
    )
    caption = PROSE.table_caption(words, level(interval), verdicts.is_adjusted(results, one), one.has_slopes)
    return _listing(one, shown, columns, words.with_unit(caption) + note)


def count_columns(results: Results) -> list[UnitColumn]:
    words = results.words
    columns = [
        UnitColumn(capital(words.events), lambda row: counted(row["events"])),
        UnitColumn(capital(words.trials), lambda row: words.size(row["trials"]), "trials"),
        _expected(capital(words.benchmark), "expected"),
        _ratio(f"Observed ÷ {words.benchmark}", "observed_over_expected"),
    ]
    is_repeated = words.against_expected and not words.has_benchmark and results.settings.target is None
    return [columns[0], *columns[2:]] if is_repeated else columns


def rate_columns(results: Results, one: UnitComparison) -> list[UnitColumn]:
    """With no case mix, the standardised rate would only repeat the smoothed one."""
    words, interval = results.words.for_table, results.choices.unit_interval
    raw = UnitColumn(f"Raw {words.noun}", lambda row: words.rate(row["raw_rate"]), "raw_rate")
    heading = f"Smoothed {words.noun}"
    if not verdicts.is_adjusted(results, one):
        return [
            raw,
            UnitColumn(heading, lambda row: words.rate_estimate(smoothed(row, interval)), "adjusted_mean"),
        ]
    return [
        raw,
        UnitColumn(heading, lambda row: words.rate(row["adjusted_mean"], digits=2), "adjusted_mean"),
        UnitColumn(
            f"Risk-standardised {words.noun}",
            lambda row: words.rate_estimate(unit_row(row, "standardised", interval)),
            "standardised_median",
        ),
    ]


def benchmark_columns(results: Results) -> list[UnitColumn]:
    words = results.words
    source = "the data" if words.against_expected else "the score"
    return [
        _expected(f"Expected by {source}", "benchmark_expected"),
        _ratio("Observed ÷ that", "observed_over_benchmark"),
        UnitColumn("Flag against that", lambda row: verdicts.flag_words(words, row["benchmark_flag"])),
    ]


def standing_out_most(table: pd.DataFrame, units: str) -> tuple[pd.DataFrame, str]:
    """As many rows as a page holds, and what its caption must add."""
    if len(table) <= ROWS_HELD:
        return table, ""
    evidence = (table["p_above_typical"] - 0.5).abs() + (table["standing"] != "unclear")
    shown = table.loc[evidence.nlargest(ROWS_HELD).index.sort_values()]
    return shown, f" Listed are the {ROWS_HELD:,} {units} that stand out most; the CSV file has them all."


def _naming(results: Results, one: UnitComparison) -> list[UnitColumn]:
    words = results.words
    return [
        UnitColumn(capital(words.unit(one.grouping)), lambda row: row["label"]),
        UnitColumn("Flag", lambda row: verdicts.flag_words(words, row["flag"])),
    ]


def _predictors(results: Results, one: UnitComparison) -> list[UnitColumn]:
    """Those that have one value in every unit, and so describe units and not people."""
    words, term = results.words, results.model.counts.groupings[one.position]
    by_unit = results.model.data.predictors.groupby(term.index)

    def column(name: str) -> UnitColumn:
        values = {term.levels[at]: value for at, value in by_unit[name].first().items()}
        return UnitColumn(capital(words.column(name)), lambda row: words.value(name, values[row["unit"]]))

    names = [name for name in results.model.data.predictors if by_unit[name].nunique().max() == 1]
    return [column(name) for name in names if name != one.grouping][:MOST_PREDICTORS]


def _expected(heading: str, name: str) -> UnitColumn:
    """One decimal all down the column, unless a value needs more to show."""
    return UnitColumn(
        heading, lambda row: f"{row[name]:,.1f}" if row[name] >= 1 else number(row[name], digits=2), name
    )


def _ratio(heading: str, name: str) -> UnitColumn:
    return UnitColumn(heading, lambda row: number(row[name], digits=3 if row[name] >= 1 else 2), name)


def _listing(
    one: UnitComparison, table: pd.DataFrame, columns: list[UnitColumn], caption: str, searchable: bool = True
) -> Listing:
    rows = [[column.cell(row) for column in columns] for row in table.to_dict("records")]
    cells = pd.DataFrame(rows, columns=[column.heading for column in columns])
    values = {column.heading: table[column.value] for column in columns if column.value}
    return Listing(cells, caption, "units", searchable, values, of=one.grouping)
