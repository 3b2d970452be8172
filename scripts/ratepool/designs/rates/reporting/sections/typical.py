"""The sections on the typical rate, the variation around it, a new group and the second file."""

from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.new_group import ENDS
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import whole, whole_estimate
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import count, estimate, level, listed, number
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.report import Listing, Plot, Section

MOST_UNSORTED = 15


def sections(results: Results) -> list[Section]:
    found = [_typical(results), _new_group(results)]
    return [*found, _predictions(results)] if "predictions" in results.tables else found


def _typical(results: Results) -> Section:
    words, interval, row = results.words, results.settings.interval, results.estimate("typical_rate")
    low, high = (words.rate(row[f"hdi_{end}"], row[f"mcse_{end}"], digits=4) for end in ("lower", "upper"))
    source = "prior" if results.settings.prior_only else "posterior"
    plot = Plot(
        "typical_rate",
        partial(rates.typical, results.tables["typical_rate"], row, words, interval),
        f"The {source} distribution of this estimate: {row['label']}.",
        f"{row['label']}: the {source} mean is {words.rate(row['mean'], row['mcse_mean'], digits=4)}, and "
        f"the shortest {level(interval)} interval is {low} to {high}.",
    )
    if results.grouping is None:
        return Section("The rate", [plot, *results.warnings("typical_rate")])

    unit, units = words.unit(results.grouping), words.units(results.grouping)
    averaged = words.rate_estimate(results.estimate("averaged_rate"))
    deciles = map(results.estimate, ("low_rate", "high_rate"))
    low, high = (words.rate(decile["median"], decile["mcse_median"], digits=2) for decile in deciles)
    rate = (
        f"The rate in a typical {unit}{words.where(results.choices.at)} is "
        f"{words.rate_estimate(row, interval)}: half of such {units} are above it and half below. Averaged "
        f"over {units}, the rate is {averaged}. The two differ because a rate has more room to vary towards "
        "one half than away from it."
    )
    spread = f"Eight in ten such {units} have a true rate between about {low} and {high}"
    spread += f"{_all_groupings(results)}."
    return Section(
        f"The typical {unit}, and how much {units} differ",
        [" ".join([rate, *results.warnings("typical_rate")]), plot, *_variation(results, spread)],
    )


def _variation(results: Results, spread: str) -> list[str | Listing]:
    words, names = results.words, [grouping.name for grouping in results.model.counts.groupings]
    odds = {name: results.estimate(f"median_odds_ratio_{name}") for name in names}
    main = str(results.grouping)
    text = (
        f"{spread} Pick two {words.units(main)} that are otherwise alike: half the time, the odds in the "
        f"higher one are more than {estimate(odds[main], results.settings.interval)} times those in the "
        "lower. This is the median odds ratio, and 1 would mean no differences at all."
    )
    blocks: list[str | Listing] = [" ".join([text, *results.warnings(f"median_odds_ratio_{main}")])]
    if len(names) > 1:
        cells = {
            "Between": [words.units(name) for name in names],
            "Median odds ratio": [estimate(odds[name]) for name in names],
            "Share of the variance": [
                estimate(results.estimate(f"variance_share_{name}"), as_percent=True) for name in names
            ],
        }
        caption = (
            "The variation due to each grouping. Shares are of the variance on the latent logistic scale."
        )
        blocks.append(Listing(pd.DataFrame(cells), caption, "estimates"))
    return blocks


def _all_groupings(results: Results) -> str:
    names = [results.words.units(grouping.name) for grouping in results.model.counts.groupings]
    return f", counting the variation between {listed(names)}" if len(names) > 1 else ""


def _new_group(results: Results) -> Section:
    words, interval, row = results.words, results.settings.interval, results.estimate("new_group_count")
    size, where = f"{results.choices.new_trials:,} {words.trials}", words.where(results.choices.at)
    low, high = (whole(row[f"hdi_{end}"], row[f"mcse_{end}"]) for end in ("lower", "upper"))
    among = size if results.grouping else f"a further {size}{where}"
    expect = f"Among {among}, expect the number of {words.events} to be {whole_estimate(row, interval)}."
    if results.grouping is None:
        title, text = f"What to expect of {size}", expect
    else:
        unit = words.unit(results.grouping)
        title = f"What to expect of a new {unit}"
        text = (
            f"A new {unit}{where} need not be typical: its true rate is predicted to be "
            f"{words.rate_estimate(results.estimate('new_group_rate'), interval)}{_all_groupings(results)}. "
            f"Its count adds luck to that. {expect} This holds only if it resembles the "
            f"{words.units(results.grouping)} in the data."
        )
    plot = Plot(
        "new_group",
        partial(
            rates.new_count,
            results.tables["new_group"],
            row,
            f"{capital(words.events)} among {size}",
            interval,
        ),
        f"The probability of each count: {row['label']}.",
        f"The count has a mean of {number(row['mean'], row['mcse_mean'])} and an SD of "
        f"{number(row['sd'], row['mcse_mean'])}. The shortest range with a probability of {level(interval)} "
        f"is {low} to {high}.",
    )
    return Section(title, [text, plot])


def _predictions(results: Results) -> Section:
    words, table = results.words, results.tables["predictions"]
    rows = []
    for row in table.head(ROWS_HELD + 1).to_dict("records"):
        rate = {key.removeprefix("rate_"): value for key, value in row.items() if key.startswith("rate_")}
        cells = [row["label"], row["predictors"], row["new"], words.rate_estimate(rate)]
        if "trials" in row:
            errors = {f"mcse_{end}": row["trials"] * rate[f"mcse_{end}"] for end in ENDS}
            cells += [
                count(row["trials"]),
                whole_estimate({end: row[f"count_{end}"] for end in ENDS} | errors),
            ]
        rows.append(cells)
    headings = ["Row", "Predictors", "Treated as new", "Rate", capital(words.trials), capital(words.events)]
    listing = pd.DataFrame(rows, columns=headings[: len(rows[0])])
    caption = f"Medians with {level(results.settings.interval)} intervals."
    if results.grouping is not None:
        caption += (
            " A group that is in the data keeps its own effect. A new one may have any, so is less sure."
        )
    return Section(
        f"Predictions for {results.settings.other_files()[0].name}",
        [Listing(listing.loc[:, (listing != "").any()], caption, "predictions", len(rows) > MOST_UNSORTED)],
    )
