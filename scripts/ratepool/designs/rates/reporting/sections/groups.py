"""The sections on units: which stand out, against each other and a benchmark, and the rates of each."""

from functools import partial

from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.figures import pooling
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import flags, listing, trends, verdicts
from ratepool.designs.rates.reporting.sections.cells import smoothed
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "groups")
MOST_LABELLED = 100  # lines in a figure that names each one
MOST_PANELS = 12


def main_sections(results: Results) -> list[Section]:
    if not results.comparisons:
        return []
    words, main = results.words, results.comparisons[0]
    found = [flags.section(results, main)]
    if results.model.data.has_benchmark:
        title = "Against the data's expected counts" if words.against_expected else "Against the risk score"
        found.append(Section(title, [*verdicts.benchmark(results), listing.against_benchmark(results, main)]))
    blocks: list[str | Plot | Listing] = [
        rates_explained(results, main),
        listing.every_unit(results, main),
        *_pooling(results, main),
    ]
    found.append(Section(f"The {words.noun}s of each {words.unit(main.grouping)}", blocks))
    return [*found, *trends.sections(results)]


def other_sections(results: Results) -> list[Section]:
    found = []
    for place, one in enumerate(results.comparisons[1:], 2):
        section = flags.section(results, one, f"_{place}")
        found.append(Section(section.title, [*section.blocks, listing.every_unit(results, one)]))
    return found


def rates_explained(results: Results, one: UnitComparison) -> str:
    words = results.words
    return PROSE.pooling(
        words, words.unit(one.grouping), words.units(one.grouping), verdicts.is_adjusted(results, one)
    )


def _pooling(results: Results, one: UnitComparison) -> list[Plot]:
    words, interval = results.words, results.choices.unit_interval
    unit, units = words.unit(one.grouping), words.units(one.grouping)
    table = results.tables.get("panels", one.units).assign(ess=one.units["ess"].median())
    raw, adjusted = table["raw_rate"], table["adjusted_mean"]
    low, high = (smoothed(table.loc[at], interval) for at in (adjusted.idxmin(), adjusted.idxmax()))
    ranges, noun = PROSE.ranges(words, raw, low, high), words.noun
    blocks: list[Plot] = []
    if "rate_distribution" in results.tables:
        draw = partial(pooling.distribution, results.tables["rate_distribution"], words, units)
        alt = f"Histograms of the raw and smoothed {noun}s of {len(one.units):,} {units}."
        return [Plot("raw_and_adjusted", draw, alt, f"{ranges} The end bars take in {noun}s beyond them.")]

    labelled = len(table) <= MOST_LABELLED and table["panel"].nunique() <= MOST_PANELS
    if labelled:
        moved = table.loc[(raw - adjusted).abs().idxmax()]
        after = smoothed(moved, interval)
        name = words.member(one.grouping, moved["label"])
        if len(table) > len(one.units):
            name += f" ({moved['panel']})"
        blocks.append(
            Plot(
                "raw_and_adjusted",
                partial(pooling.panels, table, words, unit, interval),
                f"The raw {noun} of each {unit} as a circle, beside its smoothed {noun} and interval.",
                PROSE.largest_change(words, interval, name, moved, after, table["panel"].nunique() > 1),
                of=one.grouping,
            )
        )
    if results.choices.panels or not labelled:
        alt = f"The raw and smoothed {noun}s of all {len(one.units):,} {units} on one scale."
        blocks.append(
            Plot("overview", partial(pooling.overview, table, words, units), alt, ranges, one.grouping)
        )
    return blocks
