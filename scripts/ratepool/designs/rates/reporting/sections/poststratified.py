"""The section on a population's rates, and its sentence in the answer."""

from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import MOST_UNSORTED
from ratepool.designs.rates.strata import Strata
from ratepool.reporting.numbers import capital, level, listed, percent
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Headline, Listing, Plot, Section

PROSE = Prose(__file__, "poststratified")
MOST_FIGURES = 6


def summary(results: Results) -> list[str]:
    if (whole := _whole(results)) is None:
        return []
    return [PROSE.whole(results.words, _file(results), whole, results.settings.interval)]


def headlines(results: Results) -> list[Headline]:
    if (whole := _whole(results)) is None or whole["lower"] == whole["upper"]:
        return []
    label, text = f"{results.words.rate_title} in the whole population", results.words.rate_estimate(whole)
    return [Headline(whole["name"], label, whole["median"], whole["mcse_median"], text)]


def sections(results: Results) -> list[Section]:
    if (strata := results.model.data.strata) is None:
        return []
    words, table = results.words, results.tables["poststratified"]
    averaged = [words.units(name) for name in strata.averaged]
    method = PROSE.method(words, len(strata.sizes), averaged)
    blocks = [" ".join([*summary(results), method]), *_new_groups(results, strata)]
    if table["share_withheld"].any() or table["median"].hasnans:
        blocks.append(PROSE.withheld(words, table["share_withheld"].iloc[0], table["median"].isna().sum()))
    return [
        Section(f"The {words.noun} in the population", [*blocks, *_plots(results, strata), _listing(results)])
    ]


def _whole(results: Results) -> pd.Series | None:
    table = results.tables.get("poststratified")
    return None if table is None or np.isnan(table["median"].iloc[0]) else table.iloc[0]


def _file(results: Results) -> str:
    return results.settings.other_files()[-1].name


def _new_groups(results: Results, strata: Strata) -> list[str]:
    """For each grouping, how many of the population's groups have no fitted effect."""
    found = []
    for (name, index), units in zip(strata.index.items(), results.model.privacy.units, strict=True):
        names = pd.Series(strata.levels[name])
        absent, hidden = index < 0, (index >= 0) & units.uncounted[index]
        if name not in strata.averaged and (absent | hidden).any():
            counts = [names[rows].nunique() for rows in (slice(None), absent, hidden)]
            share = strata.sizes[absent | hidden].sum() / strata.sizes.sum()
            found.append(
                PROSE.new_groups(results.words.unit(name), results.words.units(name), *counts, share)
            )
    return found


def _plots(results: Results, strata: Strata) -> list[Plot]:
    words, table, plots = results.words, results.tables["poststratified"], list[Plot]()
    breakdown = np.repeat(range(len(strata.breakdowns)), [len(each.levels) for each in strata.breakdowns])
    whole = table[:1].dropna(subset="median")
    divided = range(1, len(strata.breakdowns))[:MOST_FIGURES]
    for at in divided or [0]:  # the whole population has a figure of its own only if there is no other
        levels = table[breakdown == at].dropna(subset="median")
        if levels.empty:
            continue
        by = listed(map(words.column, strata.breakdowns[at].columns)) if at else ""
        low, high = (levels.loc[row] for row in (levels["median"].idxmin(), levels["median"].idxmax()))
        is_cut = len(levels) > rates.MOST_LEVELS
        plots.append(
            Plot(
                f"poststratified_{len(plots) + 1}" if plots else "poststratified",
                partial(rates.poststratified, whole, levels if at else levels[:0], words),
                f"The {words.noun} in the whole population{f', and by {by}' if at else ''}.",
                PROSE.figure(words, by, low, high, results.settings.interval, is_cut),
            )
        )
    return plots


def _listing(results: Results) -> Listing:
    words, table = results.words.for_table, results.tables["poststratified"]
    cells = pd.DataFrame(
        {
            "Part": table["label"].map(capital),
            "Size": table["size"].map(words.size),
            words.rate_title: [
                "withheld" if np.isnan(row["median"]) else words.rate_estimate(row)
                for row in table.to_dict("records")
            ],
        }
    )
    values = {"Size": table["size"], words.rate_title: table["median"]}
    for heading, column in (("In new groups", "share_new"), ("Left out", "share_withheld")):
        if table[column].any():
            cells[heading] = [_share(share) for share in table[column]]
            values[heading] = table[column]
    caption = words.with_unit(f"Medians with {level(results.settings.interval)} intervals.")
    return Listing(cells, caption, "poststratified", len(cells) > MOST_UNSORTED, values)


def _share(share: float) -> str:
    return percent(round(share, 12), digits=2) if share else ""
