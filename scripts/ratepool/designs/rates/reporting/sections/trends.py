"""The section on time: which units are getting worse or better, and each one's path."""

from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.figures.paths import MOST_PANELS, panels
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import verdicts
from ratepool.designs.rates.reporting.sections.cells import MOST_UNSORTED, as_listed
from ratepool.designs.rates.reporting.trends import Trends
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import MISSING, capital, estimate, level
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "trends")
MOST_FIGURES = 4  # of panels


def sections(results: Results) -> list[Section]:
    if (trends := results.trends) is None:
        return []
    words, grouping = results.words, str(results.grouping)
    unit, units = words.unit(grouping), words.units(grouping)
    withheld = len(trends.units) - trends.paths["unit"].nunique()
    blocks: list[str | Plot | Listing] = [
        " ".join(summary(results)),
        PROSE.rule(words, unit, units, results.comparisons[0].rule.margin, withheld),
        *_plots(results, trends),
        _listing(results, trends),
    ]
    return [Section(f"Is any {unit} {moving(words, True)} or {moving(words, False)}?", blocks)]


def summary(results: Results) -> list[str]:
    if (trends := results.trends) is None:
        return []
    words, grouping = results.words, str(results.grouping)

    def sides(column: str) -> list[verdicts.NamedUnits]:
        found = []
        for direction in directions(words):
            labels, rising = trends.moving(direction, column)["label"].tolist(), direction == "rising"
            word = moving(words, rising) if column == "trend" else words.side(rising)
            found.append(verdicts.NamedUnits(word, len(labels), verdicts.names(words, grouping, labels)))
        return [side for side in found if side.units]

    unit, units = words.unit(grouping), words.units(grouping)
    sentences = [PROSE.who(words, unit, units, span(words, trends), sides("trend"))]
    if trends.shared != "none":
        sentences.append(
            PROSE.shared(words, units, moving(words, trends.shared == "rising"), sides("against_others"))
        )
    return [" ".join(sentences)]


def directions(words: Words) -> list[str]:
    return ["rising" if side == "high" else "falling" for side in verdicts.order(words)]


def moving(words: Words, rising: bool) -> str:
    if words.event_is is None:
        return "rising" if rising else "falling"
    return f"getting {words.side(rising)}"


def trend_words(words: Words, trend: str) -> str:
    return "No clear trend" if trend == "none" else capital(moving(words, trend == "rising"))


def span(words: Words, trends: Trends) -> str:
    column, labels = trends.periods.column, trends.periods.labels
    first, last = labels[0].partition(" to ")[0], labels[-1].rpartition(" to ")[2]
    if first.isdecimal() and len(first) < 4:
        return f"From {words.column(column)} {first} to {last}"
    return f"From {first} to {last}"


def change(row: dict | pd.Series, interval: float | None = None) -> str:
    if pd.isna(row["change"]):
        return MISSING
    return estimate(
        {"median": row["change"], "lower": row["change_lower"], "upper": row["change_upper"]}, interval
    )


def path_plot(results: Results, trends: Trends, name: str, units: pd.DataFrame, note: str = "") -> Plot:
    words, grouping = results.words, str(results.grouping)
    trend_names = {trend: trend_words(words, trend) for trend in ("rising", "falling", "none")}
    adjusted = bool(results.choices.at.keys() - {trends.periods.column})
    withheld = trends.paths["unit"].nunique() < len(trends.units) + results.comparisons[0].withheld
    return Plot(
        name,
        partial(panels, trends.paths, units, trends.periods, words, trend_names, words.units(grouping)),
        f"The {words.measured} in each period, against that of all {words.units(grouping)}.",
        f"{PROSE.paths(words, words.units(grouping), adjusted, withheld)} {note}".strip(),
    )


def _plots(results: Results, trends: Trends) -> list[Plot]:
    """Those with a trend come first, and then those with a flag."""
    units = trends.units[trends.units["unit"].isin(trends.paths["unit"])]
    unflagged = results.comparisons[0].units["flag"][units.index] == "none"
    units = units.loc[(2 * (units["trend"] == "none") + unflagged).sort_values(kind="stable").index]
    drawn = units.head(MOST_PANELS * MOST_FIGURES)
    note = PROSE.order(len(drawn), len(units))
    return [
        path_plot(
            results,
            trends,
            f"paths_{place}" if start else "paths",
            drawn.iloc[start : start + MOST_PANELS],
            note,
        )
        for place, start in enumerate(range(0, len(drawn), MOST_PANELS), 1)
    ]


def _listing(results: Results, trends: Trends) -> Listing:
    words = results.words
    table = as_listed(trends.units, results.model.data.individuals)
    table = table.sort_values("trend", key=lambda trend: trend == "none", kind="stable")
    rows = [(row["label"], trend_words(words, row["trend"]), change(row)) for row in table.to_dict("records")]
    headings = [
        capital(str(results.unit)),
        "Trend",
        f"{capital(words.scale.ratio)}, last period against first",
    ]
    caption = PROSE.caption(level(results.choices.unit_interval))
    cells, values = pd.DataFrame(rows, columns=headings), {headings[-1]: table["change"]}
    return Listing(cells, caption, "trends", len(rows) > MOST_UNSORTED, values, str(results.grouping))
