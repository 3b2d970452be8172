"""The sections that are forest plots: the studies, and the evidence as it grew."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ratepool.designs.meta.reporting import forest_lines
from ratepool.designs.meta.reporting.forest import (
    MOST_DRAWN,
    STUDIES_PER_PAGE,
    ForestColumn,
    ForestLayout,
    as_tables,
    forest_plot,
    paginated,
)
from ratepool.designs.meta.reporting.forest_marks import Axis, ForestLine, legend
from ratepool.designs.meta.reporting.phrases import prose, side, studies
from ratepool.designs.meta.reporting.results import Results
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section
from ratepool.reporting.style import wrap

PROSE = prose(__file__, "forest")


def forest_section(results: Results) -> Section:
    table, words = results.tables["studies"], results.words
    every = drawn = forest_lines.study_lines(results)
    if len(table) > MOST_DRAWN:
        heaviest = table["weight"].nlargest(STUDIES_PER_PAGE).index
        drawn = {at: line for at, line in every.items() if at in heaviest}
    lines, closing = forest_lines.arranged(results, drawn), forest_lines.closing_lines(results)
    columns, key = forest_lines.columns(results), forest_lines.bias_key(results.data.descriptors.judgements)
    frame = ForestLayout(columns, _axis(results, [*lines, *closing]), legend(lines), key)

    pages = paginated(lines)
    blocks: list[str | Plot | Listing] = [
        Plot(
            "forest" if number == 1 else f"forest_{number}",
            partial(forest_plot, page, closing, frame),
            f"Forest plot of the {words.measure.words} in "
            f"{studies(sum(line.kind == 'study' for line in page))}"
            f"{', with the pooled estimate' if len(table) > 1 else ''}.",
            PROSE.page(number, len(pages), _finding(results, len(drawn))),
        )
        for number, page in enumerate(pages, 1)
    ]
    if "subgroups" in results.tables:
        blocks.append(PROSE.subgroups(results))
    blocks += _study_table(results, every, closing, frame)
    return Section("The studies" if len(table) > 1 else "The study", blocks)


def _study_table(
    results: Results, lines: dict[int, ForestLine], closing: list[ForestLine], frame: ForestLayout
) -> list[str | Listing]:
    """With no axis to name the measure, the headings do."""
    table, words, moderators = results.tables["studies"].loc[list(lines)], results.words, results.moderators
    headings = {
        "observed": f"{words.heading} ({words.level} interval)",
        "modelled": f"Model ({words.level} interval)",
    }
    columns = [replace(column, heading=headings.get(column.key, column.heading)) for column in frame.columns]
    further = {"Subgroup": table["subgroup"].tolist()} if "subgroup" in table else {}
    for name in moderators.names:
        if name not in results.data.descriptors.columns:
            further[name] = [moderators.written(name, value) for value in table[f"moderator_{name}"]]
    sorted_on = {"weight": "weight", "observed": "observed", "modelled": "shrunken_median"}
    values = {key: table[name] for key, name in sorted_on.items() if name in table}
    caption = PROSE.study_table(results, forest_lines.shows_shrunken(results))
    return as_tables(list(lines.values()), closing, replace(frame, columns=columns), caption, further, values)


def cumulative_section(results: Results) -> Section:
    table, words = results.tables["cumulative"], results.words
    *lines, last = forest_lines.cumulative_lines(results)
    last = replace(last, kind="pooled")
    columns = [ForestColumn("label", "Up to", "text"), ForestColumn("studies", "Studies")]
    if "participants" in table:
        columns.append(ForestColumn("participants", "N"))
    columns.append(ForestColumn("plot", wrap(words.axis, 30), "plot"))
    columns.append(ForestColumn("modelled", f"Estimate\n({words.level} interval)"))
    sides = [side(row, words.measure.null) for row in table.to_dict("records")]
    changes = [at for at in range(1, len(sides)) if sides[at] != sides[at - 1]]
    plot = Plot(
        "cumulative",
        partial(forest_plot, [*lines, last], [], ForestLayout(columns, _axis(results, [*lines, last]))),
        f"The pooled {words.measure.words} from the studies up to each year.",
        PROSE.cumulative(results, sides[-1], table["year"][max(changes, default=0)], bool(changes)),
    )
    return Section("How the evidence grew", [plot])


def _axis(results: Results, lines: Sequence[ForestLine]) -> Axis:
    words = results.words
    pooled = None if words.at or len(results.data.rows) == 1 else results.estimate(results.name)["median"]
    return Axis.around(lines, words.measure, words.sides(), pooled)


def _finding(results: Results, drawn: int) -> str:
    table, null = results.tables["studies"], results.words.measure.null
    observed = table["observed"]
    counts = {}
    if null is not None:
        counts = {
            "below": (observed < null).sum(),
            "above": (observed > null).sum(),
            "level": (observed == null).sum(),
            "none": observed.isna().sum(),
            "decisive": ((table["observed_upper"] < null) | (table["observed_lower"] > null)).sum(),
        }
    shrunken = []
    if forest_lines.shows_shrunken(results):
        shrunken = [results.fixed.number(each) for each in table["shrunken_median"].agg(["min", "max"])]
    extremes = [numbers.percent(each, digits=2) for each in observed.agg(["min", "max"])]
    return PROSE.finding(results, counts, extremes, shrunken, drawn)
