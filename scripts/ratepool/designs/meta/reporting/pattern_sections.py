"""The sections on patterns among the studies: by moderator, by control risk and by size."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting import figures
from ratepool.designs.meta.reporting.answer import moderator_finding
from ratepool.designs.meta.reporting.classical import FEWEST_FOR_ASYMMETRY
from ratepool.designs.meta.reporting.forest import ForestColumn, ForestLayout, forest_plot
from ratepool.designs.meta.reporting.forest_lines import LABEL, ends
from ratepool.designs.meta.reporting.forest_marks import Axis, ForestLine
from ratepool.designs.meta.reporting.phrases import prose
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.scale import additive
from ratepool.formula.encoder import in_curve
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.report import Listing, Plot, Section
from ratepool.reporting.style import wrap

PROSE = prose(__file__, "patterns")
MOST_WORDED = 3  # contrasts in a caption
ASYMMETRIC = 0.1  # a lower p-value is a sign of asymmetry


def moderator_section(results: Results, warnings: Mapping[str, str]) -> Section:
    moderators, tables, words = results.moderators, results.tables, results.words
    blocks: list[str | Plot | Listing] = [PROSE.moderators(words, len(moderators.names))]
    for number, name in enumerate(moderators.names, 1):
        finding = _contrasts(results, name)
        if moderators.levels(name):
            alt = f"The {words.measure.words} at each level of {name}."
            blocks.append(
                Plot(f"subgroups_{number}", _levels(results, name), alt, PROSE.levels(words, finding))
            )
        elif "studies" in tables:
            values = moderators.predictors[name].rename(moderators.encoder.with_unit(name, name))
            curve = _rows_of(tables["moderator_curves"], name)
            draw = partial(figures.bubble_plot, tables["studies"], values, curve, words)
            alt = f"Bubble plot of each study's {words.measure.words} against {name}, with the fitted line."
            blocks.append(Plot(f"bubble_{number}", draw, alt, PROSE.bubbles(words, finding)))
    encoder = moderators.encoder
    terms = zip(encoder.labels[1:], results.terms, encoder.parts[1:], strict=True)
    if rows := [(label, results.worded(name)) for label, name, parts in terms if not in_curve(parts)]:
        cells = pd.DataFrame(rows, columns=["Term", f"{capital(words.change)} ({words.level} interval)"])
        which = "Each term that is not part of a curve." if encoder.bases else "Each term of the model."
        blocks.append(Listing(cells, f"{which} That of a number is per unit.", "estimates"))
    return Section("Moderators", [*blocks, *(warnings[name] for name in results.terms if name in warnings)])


def _rows_of(table: pd.DataFrame, moderator: str) -> pd.DataFrame:
    return table[table["moderator"] == moderator]


def _levels(results: Results, name: str) -> partial:
    words, lines = results.words, []
    for row in _rows_of(results.tables["moderator_levels"], name).to_dict("records"):
        cells = {"level": wrap(row["level"], LABEL), "studies": numbers.count(row["studies"])}
        lines.append(ForestLine("study", cells | {"estimate": results.fixed.estimate(row)}, ends(row)))
    columns = [
        ForestColumn("level", wrap(name, LABEL), "text"),
        ForestColumn("studies", "Studies"),
        ForestColumn("plot", wrap(words.axis, 30), "plot"),
        ForestColumn("estimate", f"Estimate\n({words.level} interval)"),
    ]
    return partial(
        forest_plot, lines, [], ForestLayout(columns, Axis.around(lines, words.measure, words.sides(), None))
    )


def _contrasts(results: Results, name: str) -> str:
    """The judgement is of all the moderator's terms at once, and never of the most extreme."""
    rows = _rows_of(results.tables["moderator_contrasts"], name).to_dict("records")
    worded = [f"{numbers.estimate(row)} for {name} = {row['value']}" for row in rows]
    shown = worded if len(rows) <= MOST_WORDED else []
    return PROSE.contrasts(results, name, moderator_finding(results, name), rows[0]["against"], shown)


def pattern_section(results: Results) -> Section:
    plots: list[str | Plot | Listing] = []
    if "labbe_curve" in results.tables:
        plots.append(_labbe(results))
    if "funnel_limits" in results.tables:
        plots.append(_funnel(results))
    return Section(f"Control {results.words.risk} and study size" if len(plots) > 1 else "Study size", plots)


def _labbe(results: Results) -> Plot:
    words, each = results.words, results.tables["studies"].dropna(subset=["control_risk", "treated_risk"])
    below, above = ((sign * (each["control_risk"] - each["treated_risk"]) > 0).sum() for sign in (1, -1))
    lowest, highest = (numbers.percent(risk, digits=2) for risk in each["control_risk"].agg(["min", "max"]))
    return Plot(
        "labbe",
        partial(figures.labbe_plot, each, results.tables["labbe_curve"], words),
        f"L'Abbé plot of each study's share of {words.events} in {words.treated_arm} against "
        f"{words.control_arm}.",
        PROSE.labbe(words, lowest, highest, below, above, len(each)),
    )


def _funnel(results: Results) -> Plot:
    words, each, limits = results.words, results.tables["studies"], results.tables["funnel_limits"]
    measure, label = words.measure, words.axis
    points = pd.DataFrame({"effect": additive(measure, each["observed"]), "error": each["standard_error"]})
    if words.at:
        measure = words.scale.fitted
        label = f"{measure.label}, {'over' if measure.is_ratio else 'less'} that expected from the moderators"
        points = pd.DataFrame({"effect": each["residual"], "error": each["residual_error"]})
    points = points.assign(corrected=each["zero_cell"] & measure.is_ratio).dropna()
    tests = results.tables["funnel_tests"].set_index("test")["p_value"].to_dict()
    signs = sum(p < ASYMMETRIC for p in tests.values())
    return Plot(
        "funnel",
        partial(figures.funnel_plot, points, limits, measure, label),
        f"Funnel plot of each study's {measure.words} against its standard error.",
        PROSE.funnel(words, len(points), len(each), tests, signs, FEWEST_FOR_ASYMMETRY),
    )
