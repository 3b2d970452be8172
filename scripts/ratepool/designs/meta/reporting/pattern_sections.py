"""The sections on patterns among the studies: by moderator, by control risk and by size."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting import figures
from ratepool.designs.meta.reporting.answer import beside, ratios_of_odds_ratios
from ratepool.designs.meta.reporting.classical import FEWEST_FOR_ASYMMETRY
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.words import p_value, side, studies
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section

MOST_WORDED = 4  # contrasts in a caption


def moderator_section(results: Results, warnings: Mapping[str, str]) -> Section:
    moderators, tables, level = results.moderators, results.tables, results.words.level
    lead = (
        "Each moderator acts on both arms, and a ratio of odds ratios away from 1 means that it changes the "
        "effect. Studies were not randomised to their moderators, so these are associations."
    )
    if len(moderators.stated) > 1:
        lead += f" Each figure holds the other moderators{results.words.at}."
    blocks: list[str | Plot | Listing] = [lead]
    for number, name in enumerate(moderators.stated, 1):
        finding = _contrasts(results, name)
        if moderators.levels(name):
            finding += f" The figure gives each subgroup's odds ratio and {level} interval."
            draw = partial(figures.subgroup_plot, _rows_of(tables["subgroups"], name))
            blocks.append(
                Plot(f"subgroups_{number}", draw, f"The odds ratio at each level of {name}.", finding)
            )
        elif "studies" in tables:
            values, curve = moderators.predictors[name], _rows_of(tables["moderator_curves"], name)
            axis = moderators.encoder.with_unit(name, name)
            draw = partial(figures.bubble_plot, tables["studies"], values.rename(axis), curve)
            key = f"Circles are studies, with area for precision. The band is the line's {level} interval."
            alt = f"Bubble plot of the studies' odds ratios against {name}, with the fitted line."
            blocks.append(Plot(f"bubble_{number}", draw, alt, f"{finding} {key}"))
    names = ratios_of_odds_ratios(results)
    cells = pd.DataFrame(
        {
            "Term": moderators.encoder.labels[1:],
            f"Ratio of odds ratios ({level} interval)": [
                numbers.estimate(results.estimate(n)) for n in names
            ],
        }
    )
    blocks.append(Listing(cells, "Each term of the model. For a number, the ratio is per unit.", "estimates"))
    blocks += [beside("", warnings, name) for name in names if name in warnings]
    return Section("Moderators", blocks)


def _rows_of(table: pd.DataFrame, moderator: str) -> pd.DataFrame:
    return table[table["moderator"] == moderator]


def _contrasts(results: Results, name: str) -> str:
    rows = [row for _, row in _rows_of(results.tables["moderator_contrasts"], name).iterrows()]
    clear = [row for row in rows if side(row) != "unclear"]
    verdict = f"The odds ratio changes with {name}" if clear else f"No change with {name} is established"
    shown = rows if len(rows) <= MOST_WORDED else (clear or rows)[:MOST_WORDED]
    ratios = numbers.listed(f"{numbers.estimate(row)} for {name} = {row['value']}" for row in shown)
    rest = " The other levels are in moderator_contrasts.csv." * (len(shown) < len(rows))
    return f"{verdict}. Against {name} = {rows[0]['against']}, the ratio of odds ratios is {ratios}.{rest}"


def pattern_section(results: Results) -> Section:
    tables, words = results.tables, results.words
    each = tables["studies"]
    below, above = ((sign * (each["control_risk"] - each["treated_risk"]) > 0).sum() for sign in (1, -1))
    lowest, highest = (numbers.percent(risk, digits=2) for risk in each["control_risk"].agg(["min", "max"]))
    risks = f"is {lowest} in every study" if lowest == highest else f"runs from {lowest} to {highest}"
    labbe = Plot(
        "labbe",
        partial(figures.labbe_plot, each, tables["labbe_curve"], words),
        f"L'Abbé plot of each study's share of {words.events} in {words.treated_arm} against "
        f"{words.control_arm}.",
        f"L'Abbé plot. The observed {words.risk} in {words.control_arm} {risks}. It "
        f"is lower in {words.treated_arm} in {studies(below)} (below the solid line) and higher in "
        f"{above:,}. A circle's area shows the study's size, and the dashed line is the pooled odds "
        f"ratio{words.at}.",
    )
    column, label = (
        ("observed_over_expected", "Odds ratio, over that expected from the moderators")
        if words.at
        else ("observed_odds_ratio", "Odds ratio")
    )
    funnel = Plot(
        "funnel",
        partial(figures.funnel_plot, each, tables["funnel_limits"], column, label),
        "Funnel plot of each study's odds ratio against its standard error.",
        f"Funnel plot. If the studies differed by chance alone, about {words.level} would lie in the shaded "
        f"triangle. {_asymmetry(results)}",
    )
    return Section(f"Control {words.risk} and study size", [labbe, funnel])


def _asymmetry(results: Results) -> str:
    p = results.tables["funnel_tests"].set_index("test")["p_value"]
    if p.empty:
        return (
            f"Asymmetry is not tested, since that needs at least {FEWEST_FOR_ASYMMETRY} informative studies "
            "that differ in size."
        )
    tests = ", ".join(f"{name.capitalize()}'s test {p_value(value)}" for name, value in p.items())
    if (p >= 0.1).all():
        return f"There is no clear asymmetry ({tests}), though these tests have little power."
    if (p >= 0.1).any():
        return (
            f"The signs of asymmetry are mixed ({tests}). Egger's test gives too many false alarms with odds "
            "ratios, which Peters's was designed to avoid."
        )
    return (
        f"Small studies report different effects from large ones ({tests}). Unpublished studies are one "
        "possible cause, and real differences are another; the pooled estimate corrects for neither."
    )
