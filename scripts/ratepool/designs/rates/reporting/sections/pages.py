"""A short page for each unit of the leading grouping, which names no other."""

import pandas as pd

from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import flags, listing, trends, verdicts
from ratepool.designs.rates.reporting.sections.cells import name_order
from ratepool.designs.rates.reporting.sections.groups import rates_explained
from ratepool.reporting.numbers import capital, level
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Page, Plot, Section

PROSE = Prose(__file__, "pages")


def pages(results: Results, misfits: list[str]) -> list[Page]:
    """A unit that is withheld gets a page that says so, unless its name may be a person's."""
    if not (results.settings.unit_pages and results.comparisons):
        return []
    one, model, words = results.comparisons[0], results.model, results.words
    warnings = [PROSE.misfit()] if misfits else []
    found = []
    for place, name in enumerate(model.counts.groupings[one.position].levels):
        title = capital(words.member(one.grouping, words.value(one.grouping, name)))
        if place in one.units.index:
            row = one.units.loc[place]
            answer = [_standing(results, one, row, title), *_trend(results, place), *warnings]
            found.append(Page(name, title, answer, _sections(results, one, row)))
        elif not model.privacy.may_be_people(one.position):
            found.append(Page(name, title, [PROSE.withheld(title)], []))
    return sorted(found, key=lambda page: name_order(page.title)) if model.data.individuals else found


def _standing(results: Results, one: UnitComparison, row: pd.Series, name: str) -> str:
    words, (tier, _, side) = results.words, row["flag"].partition("_")
    expected = verdicts.expected_count(row["expected"])
    standing = PROSE.standing(
        words, name, row, expected, tier, words.side(side == "high"), verdicts.standard(results)
    )
    return f"{standing} {verdicts.allowance(results, one)}".rstrip()


def _trend(results: Results, place: int) -> list[str]:
    if results.trends is None:
        return []
    words, row = results.words, results.trends.units.loc[place]
    moving = "" if row["trend"] == "none" else trends.moving(words, row["trend"] == "rising")
    change = "" if pd.isna(row["change"]) else trends.change(row, results.choices.unit_interval)
    return [PROSE.trend(words, trends.span(words, results.trends), moving, change)]


def _sections(results: Results, one: UnitComparison, row: pd.Series) -> list[Section]:
    words, units = results.words, results.words.units(one.grouping)
    columns = [*listing.count_columns(results), *listing.rate_columns(results, one)]
    if results.model.data.has_benchmark:
        columns += listing.benchmark_columns(results)
    cells = pd.DataFrame(
        [(column.heading, column.cell(row.to_dict())) for column in columns], columns=["Figure", "Value"]
    )
    caption = words.with_unit(f"Ranges are {level(results.choices.unit_interval)} intervals.")
    funnel: list[str | Plot | Listing] = [
        flags.funnel_plot(results, one, "funnel", row),
        flags.rule(results, one),
    ]
    found = [
        Section("Its figures", [Listing(cells, caption, "units"), rates_explained(results, one)]),
        Section(f"Among {len(one.units):,} {units}", [*funnel, PROSE.limits()]),
    ]
    if results.trends and (results.trends.paths["unit"] == row["unit"]).any():
        own = results.trends.units.loc[[row.name]]
        found.append(Section("Over time", [trends.path_plot(results, results.trends, "path", own)]))
    return found
