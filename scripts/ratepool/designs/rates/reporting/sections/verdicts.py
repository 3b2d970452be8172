"""Sentences on which units stand out, and on how far that can be trusted when so many are compared."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.results import Comparison, Results
from ratepool.designs.rates.reporting.sections.cells import chance, counted, unit_row, whole
from ratepool.designs.rates.reporting.units import sides
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import estimate, number
from ratepool.reporting.prose import Prose

PROSE = Prose(__file__, "verdicts")
MOST_NAMED = 5
LIKELY = 0.9


class Side(NamedTuple):
    word: str
    units: int
    names: str  # as an aside, if they are few


def who(results: Results, one: Comparison) -> str:
    first, second = (_side(results, one, above) for above in _order(results))
    return PROSE.who(results.words, one, bool(results.choices.at), first, second)


def against_expected(results: Results, one: Comparison) -> list[str]:
    """Where the data give expected counts, and a typical unit may depart from them."""
    if not results.words.against_expected or typical_is_expected(results):
        return []
    found = sides(one.units["p_above_expected"], results.choices.unit_interval)
    return [PROSE.against_expected(results.words, (found == "above").sum(), (found == "below").sum())]


def typical_is_expected(results: Results) -> bool:
    """Whether the model adds nothing to the data's expected counts but one grouping's effects."""
    counts = results.model.counts
    is_bare = not counts.coefficients and not counts.offset.any() and len(counts.groupings) == 1
    return results.words.against_expected and is_bare


def how_sure(results: Results, one: Comparison) -> list[str]:
    """The clearest case, the near misses, and how many of the calls are likely to be wrong."""
    words, standing, interval = results.words, one.standing, results.choices.unit_interval
    if np.allclose(one.units[f"{words.scale.key}_upper"], 1, rtol=0, atol=1e-9):
        return [PROSE.all_typical(words.unit(one.grouping))]
    above = _order(results)[0]
    ranked = _most_evident(one.units, words.scale.key, above)
    top, side = ranked.iloc[0], words.side(above)
    name = words.member(one.grouping, top["label"])
    expected = number(top["expected"], top["expected_sd"] / top["ess"] ** 0.5)
    times = estimate(unit_row(top, "adjusted_over_expected", interval), interval)
    evidence = chance(top["evidence"], top["ess"])
    sentences = [PROSE.strongest(words, side, name, counted(top["events"]), expected, times, evidence)]
    near = ranked[(ranked["standing"] == "unclear") & (ranked["evidence"] >= LIKELY)]
    near = near.drop(top.name, errors="ignore")
    if 0 < len(near) <= MOST_NAMED:
        names = [
            f"{words.member(one.grouping, row['label'])} ({chance(row['evidence'], row['ess'])})"
            for row in near.to_dict("records")
        ]
        sentences.append(PROSE.near(side, names))
    calls = standing["above"] + standing["below"]
    if calls:
        sentences.append(PROSE.luck(words.units(one.grouping)))
    if calls > 1:
        wrong = number(standing["wrong_calls"], standing["wrong_calls_mcse"], digits=2)
        all_right = chance(standing["p_all_right"], one.units["ess"].median())
        sentences.append(PROSE.wrong_calls(calls, wrong, all_right))
    return sentences


def ranks(results: Results, one: Comparison) -> str:
    words, above = results.words, _order(results)[0]
    column = "p_highest" if above else "p_lowest"
    top = one.units.loc[one.units[column].idxmax()]
    span, places = one.standing["median_rank_span"], len(one.units)
    name, likeliest = capital(words.member(one.grouping, top["label"])), chance(top[column], top["ess"])
    return PROSE.ranks(span > places / 4, whole(span, span / 100), places, name, above, likeliest)


def funnel(results: Results, one: Comparison) -> str:
    by_chance = number(one.standing["outside_95_by_chance"], digits=2 if len(one.units) > 20 else 1)
    return PROSE.funnel(results.words, one, by_chance)


def named(one: Comparison, side: str) -> list[str]:
    """The units on one side, in the file's order."""
    return one.units["label"][one.units["standing"] == side].tolist()


def _order(results: Results) -> tuple[bool, bool]:
    """Whether each side is the one above typical, with the side that worries the reader first."""
    return (False, True) if results.words.event_is == "good" else (True, False)


def _side(results: Results, one: Comparison, above: bool) -> Side:
    names = named(one, "above" if above else "below")
    aside = f" ({results.words.members(one.grouping, names)})" if 0 < len(names) <= MOST_NAMED else ""
    return Side(results.words.side(above), len(names), aside)


def _most_evident(units: pd.DataFrame, ratio: str, above: bool) -> pd.DataFrame:
    """Units by the probability of being on one side, and where draws cannot tell, by their interval's end."""
    evidence = units["p_above_typical"] if above else 1 - units["p_above_typical"]
    margin = units[f"{ratio}_lower"] if above else -units[f"{ratio}_upper"]
    ordered = units.assign(evidence=evidence, rounded=evidence.clip(upper=0.999), margin=margin)
    return ordered.sort_values(["rounded", "margin"], ascending=False, kind="stable")
