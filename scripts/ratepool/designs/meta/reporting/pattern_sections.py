"""The sections on patterns among the studies: by moderator, by control risk and by size."""

from collections.abc import Mapping
from functools import partial

import pandas as pd

from ratepool.designs.meta.reporting import figures
from ratepool.designs.meta.reporting.answer import beside
from ratepool.designs.meta.reporting.classical import FEWEST_FOR_ASYMMETRY
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose
from ratepool.designs.meta.reporting.words import side
from ratepool.reporting import numbers
from ratepool.reporting.report import Listing, Plot, Section

PROSE = prose("patterns")
MOST_WORDED = 4  # contrasts in a caption
ASYMMETRIC = 0.1  # a lower p-value is a sign of asymmetry


def moderator_section(results: Results, warnings: Mapping[str, str]) -> Section:
    moderators, tables, level = results.moderators, results.tables, results.words.level
    blocks: list[str | Plot | Listing] = [PROSE.moderators(len(moderators.stated), results.words.at)]
    for number, name in enumerate(moderators.stated, 1):
        finding = _contrasts(results, name)
        if moderators.levels(name):
            finding = PROSE.subgroups(finding, level)
            draw = partial(figures.subgroup_plot, _rows_of(tables["subgroups"], name))
            blocks.append(
                Plot(f"subgroups_{number}", draw, f"The odds ratio at each level of {name}.", finding)
            )
        elif "studies" in tables:
            values, curve = moderators.predictors[name], _rows_of(tables["moderator_curves"], name)
            axis = moderators.encoder.with_unit(name, name)
            draw = partial(figures.bubble_plot, tables["studies"], values.rename(axis), curve)
            alt = f"Bubble plot of the studies' odds ratios against {name}, with the fitted line."
            blocks.append(Plot(f"bubble_{number}", draw, alt, PROSE.bubbles(finding, level)))
    names = results.terms
    cells = pd.DataFrame(
        {
            "Term": moderators.encoder.labels[1:],
            f"Ratio of odds ratios ({level} interval)": [results.worded(name) for name in names],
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
    shown = rows if len(rows) <= MOST_WORDED else (clear or rows)[:MOST_WORDED]
    ratios = [f"{numbers.estimate(row)} for {name} = {row['value']}" for row in shown]
    return PROSE.contrasts(name, bool(clear), rows[0]["against"], ratios, len(shown) < len(rows))


def pattern_section(results: Results) -> Section:
    tables, words = results.tables, results.words
    each = tables["studies"]
    below, above = ((sign * (each["control_risk"] - each["treated_risk"]) > 0).sum() for sign in (1, -1))
    lowest, highest = (numbers.percent(risk, digits=2) for risk in each["control_risk"].agg(["min", "max"]))
    labbe = Plot(
        "labbe",
        partial(figures.labbe_plot, each, tables["labbe_curve"], words),
        f"L'Abbé plot of each study's share of {words.events} in {words.treated_arm} against "
        f"{words.control_arm}.",
        PROSE.labbe(words, lowest, highest, below, above),
    )
    column, label = (
        ("observed_over_expected", "Odds ratio, over that expected from the moderators")
        if words.at
        else ("observed_odds_ratio", "Odds ratio")
    )
    tests = tables["funnel_tests"].set_index("test")["p_value"].to_dict()
    signs = sum(p < ASYMMETRIC for p in tests.values())
    funnel = Plot(
        "funnel",
        partial(figures.funnel_plot, each, tables["funnel_limits"], column, label),
        "Funnel plot of each study's odds ratio against its standard error.",
        PROSE.funnel(words.level, tests, signs, FEWEST_FOR_ASYMMETRY),
    )
    return Section(f"Control {words.risk} and study size", [labbe, funnel])
