"""The sections on the typical rate, the variation around it, a new group and the second file."""

from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import MOST_UNSORTED, whole, whole_estimate
from ratepool.reporting.numbers import ENDS, capital, estimate, level
from ratepool.reporting.page import ROWS_HELD
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "typical")


def sections(results: Results) -> list[Section]:
    found = [_typical(results), *_dispersion(results), _new_group(results)]
    return [*found, _predictions(results)] if "predictions" in results.tables else found


def _typical(results: Results) -> Section:
    words, warnings = results.words, results.warnings("typical_rate")
    if results.grouping is None:
        shown: list[str | Plot | Listing] = [*_density(results), *warnings]
        return Section(f"The {words.noun}", shown or [PROSE.fixed(words, results.estimate("typical_rate"))])
    unit, units = words.unit(results.grouping), words.units(results.grouping)
    text = " ".join([PROSE.typical(results, unit, units, _varies(results)), *warnings])
    return Section(
        f"The typical {unit}, and how much {units} differ", [text, *_density(results), *_variation(results)]
    )


def _density(results: Results) -> list[Plot]:
    if results.is_fixed("typical_rate"):
        return []
    words, interval, row = results.words, results.settings.interval, results.estimate("typical_rate")
    source = "prior" if results.settings.prior_only else "posterior"
    centre = "mean" if words.bounded else "median"  # a rate with no upper limit need not have a mean
    plot = Plot(
        "typical_rate",
        partial(rates.typical, results.tables["typical_rate"], row, centre, words, interval),
        f"The {source} distribution of this estimate: {row['label']}.",
        PROSE.density(words, row, source, centre, interval),
    )
    return [plot]


def _variation(results: Results) -> list[str | Listing]:
    words, model, main = results.words, results.model, str(results.grouping)
    medians, shares = results.estimands.medians, results.estimands.shares
    slope_values = model.slope_values(results.choices.at, range(len(medians)))
    text = PROSE.spread(results, words.units(main), _all_units(results), medians[main], slope_values)
    blocks: list[str | Listing] = [" ".join([text, *results.warnings(medians[main].name)])]
    if len(medians) > 1:
        cells = {
            "Between": _all_units(results),
            f"Median {words.scale.ratio}": [estimate(results.estimate(one.name)) for one in medians.values()],
            "Share of the variance": [
                estimate(results.estimate(one.name), as_percent=True) for one in shares.values()
            ],
        }
        of_what = (
            "on the latent logistic" if model.is_logistic else f"between groups, on the {words.scale.name}"
        )
        caption = (
            f"The variation due to each grouping{words.where(slope_values)}. Shares are of the variance "
            f"{of_what} scale."
        )
        blocks.append(Listing(pd.DataFrame(cells), caption, "estimates"))
    return blocks


def _all_units(results: Results) -> list[str]:
    return [results.words.units(grouping) for grouping in results.estimands.medians]


def _varies(results: Results) -> bool:
    """Whether any groups differ at the chosen predictor values."""
    return not all(results.is_fixed(median.name) for median in results.estimands.medians.values())


def _dispersion(results: Results) -> list[Section]:
    parameter, inflation = results.model.counts.family.parameter, results.estimands.inflation
    if parameter is None or inflation is None:
        return []
    text = PROSE.dispersion(results, results.parameter(parameter), results.estimate(inflation.name))
    return [Section("How much rows vary beyond luck", [text])]


def _new_group(results: Results) -> Section:
    words, interval, row = results.words, results.settings.interval, results.estimate("new_group_count")
    size, where = words.amount(results.choices.new_trials), results.estimands.where
    low, high = (whole(row[f"hdi_{end}"], row[f"mcse_{end}"]) for end in ("lower", "upper"))
    among = size
    if results.grouping is None:
        among = (
            f"{size} more{where}"
            if results.choices.new_trials == 1 and not words.bounded
            else f"a further {size}{where}"
        )
    expect = PROSE.expect(results, f"{capital(words.among)} {among}", whole_estimate(row, interval))
    if results.grouping is None:
        title, text = f"What to expect of {size}", expect
    else:
        unit, units = words.unit(results.grouping), words.units(results.grouping)
        title = f"What to expect of a new {unit}"
        text = PROSE.new_group(results, unit, units, _all_units(results), _varies(results), expect)
    plot = Plot(
        "new_group",
        partial(
            rates.new_count,
            results.tables["new_group"],
            row,
            f"{capital(words.events)} {words.among} {size}",
            interval,
        ),
        f"The probability of each count: {row['label']}.",
        PROSE.count(words, row, low, high, interval),
    )
    return Section(title, [text, plot])


def _part(row: dict, name: str) -> dict[str, float]:
    return {key: row[f"{name}_{key}"] for end in ENDS for key in (end, f"mcse_{end}")}


def _predictions(results: Results) -> Section:
    words, table = results.words.for_table, results.tables["predictions"]
    rows = []
    for row in table.head(ROWS_HELD + 1).to_dict("records"):
        cells = [row["label"], row["predictors"], row["new"], words.rate_estimate(_part(row, "rate"))]
        if "trials" in row:
            cells += [words.size(row["trials"]), whole_estimate(_part(row, "count"))]
        rows.append(cells)
    headings = [
        "Row",
        "Predictors",
        "Treated as new",
        words.rate_title,
        capital(words.trials),
        capital(words.events),
    ]
    listing = pd.DataFrame(rows, columns=headings[: len(rows[0])])
    caption = words.with_unit(f"Medians with {level(results.settings.interval)} intervals.")
    if results.grouping is not None:
        caption += (
            " A group that is in the data keeps its own effect. A new one may have any, so is less sure."
        )
    sorted_on = zip(headings[3:], ("rate_median", "trials", "count_median"), strict=True)
    values = {heading: table[name] for heading, name in sorted_on if name in table}
    filled = listing.loc[:, (listing != "").any()]
    return Section(
        f"Predictions for {results.settings.other_files()[0].name}",
        [Listing(filled, caption, "predictions", len(rows) > MOST_UNSORTED, values)],
    )
