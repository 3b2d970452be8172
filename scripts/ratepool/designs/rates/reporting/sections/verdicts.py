"""Sentences on which units stand out, and on how far that can be trusted when so many are compared."""

import pandas as pd

from ratepool.designs.rates.reporting.results import Comparison, Results
from ratepool.designs.rates.reporting.sections.cells import chance, counted, unit_row, whole
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import estimate, listed, number

MOST_NAMED = 5
LIKELY = 0.9


def who(results: Results, one: Comparison) -> str:
    words, (first, second) = results.words, _order(results)
    start = "Allowing for the predictors, of" if results.choices.at else "Of"
    units = f"{len(one.units):,} {words.units(one.grouping)}"
    start += f" the {units} that can be shown" if one.withheld else f" {units}"
    if not one.standing["above"] + one.standing["below"]:
        start += "," if one.withheld else ""
        return f"{start} none is clearly {words.side(first)} or {words.side(second)} than is typical."
    (number_first, names), other = _side(results, one, first), "".join(_side(results, one, second))
    return f"{start}, {number_first} than is typical{names}, and {other}."


def how_sure(results: Results, one: Comparison) -> list[str]:
    """The clearest case, the near misses, and how many of the calls are likely to be wrong."""
    words, standing, interval = results.words, one.standing, results.choices.unit_interval
    above = _order(results)[0]
    ranked = _most_evident(one.units, above)
    top, sentences = ranked.iloc[0], []
    name = words.member(one.grouping, top["label"])
    expected = number(top["expected"], top["expected_sd"] / top["ess"] ** 0.5)
    sentences.append(
        f"The strongest sign of a {words.side(above)} rate is for {name}. "
        f"Its {words.events} number {counted(top['events'])} against {expected} expected; with "
        "luck allowed for, its rate is "
        f"{estimate(unit_row(top, 'adjusted_over_expected', interval), interval)} times the typical one, and "
        f"the probability that it is truly {words.side(above)} is {chance(top['evidence'], top['ess'])}."
    )
    near = ranked[(ranked["standing"] == "unclear") & (ranked["evidence"] >= LIKELY)]
    near = near.drop(top.name, errors="ignore")
    if 0 < len(near) <= MOST_NAMED:
        names = [
            f"{words.member(one.grouping, row['label'])} ({chance(row['evidence'], row['ess'])})"
            for row in near.to_dict("records")
        ]
        sentences.append(f"Probably {words.side(above)}, though not clearly: {listed(names)}.")
    calls = standing["above"] + standing["below"]
    if calls:
        sentences.append(
            f"Among many {words.units(one.grouping)} some look extreme by luck. The model allows for that by "
            "pulling each towards the rest."
        )
    if calls > 1:
        wrong = number(standing["wrong_calls"], standing["wrong_calls_mcse"], digits=2)
        sentences.append(
            f"Of these {calls:,} clear calls, the number expected to be on the wrong side is {wrong}, and "
            "the probability that all are right is "
            f"{chance(standing['p_all_right'], one.units['ess'].median())}."
        )
    return sentences


def ranks(results: Results, one: Comparison) -> str:
    words, above = results.words, _order(results)[0]
    column, extreme = ("p_highest", "highest") if above else ("p_lowest", "lowest")
    top = one.units.loc[one.units[column].idxmax()]
    span, places = one.standing["median_rank_span"], len(one.units)
    firmness = (
        "Do not read the order as a league table:" if span > places / 4 else "The order is fairly firm:"
    )
    return (
        f"{firmness} the interval of a rank usually spans about {whole(span, span / 100)} of the {places:,} "
        f"places. {capital(words.member(one.grouping, top['label']))} is the most likely to be the "
        f"{extreme}, with a probability of {chance(top[column], top['ess'])}."
    )


def funnel(results: Results, one: Comparison) -> str:
    standing, units = one.standing, results.words.units(one.grouping)
    by_chance = number(standing["outside_95_by_chance"], digits=1 + (len(one.units) > 20))
    return (
        f"If all {units} were alike, luck would put about {by_chance} outside the 95% limits, and outside "
        f"the 99.8% limits only one in 500. Here {_are(standing['outside_chance_95'])} outside the first, "
        f"and {_are(standing['outside_chance_998'])} outside the second (triangles). The shaded band also "
        f"allows for the usual differences between {units}, and {_are(standing['outside_variation_95'])} "
        "outside it."
    )


def named(one: Comparison, side: str) -> list[str]:
    """The units on one side, in the file's order."""
    return one.units["label"][one.units["standing"] == side].tolist()


def _order(results: Results) -> tuple[bool, bool]:
    """Whether each side is the one above typical, with the side that worries the reader first."""
    return (False, True) if results.words.event_is == "good" else (True, False)


def _side(results: Results, one: Comparison, above: bool) -> tuple[str, str]:
    names = named(one, "above" if above else "below")
    aside = f" ({results.words.members(one.grouping, names)})" if 0 < len(names) <= MOST_NAMED else ""
    return f"{_are(len(names))} clearly {results.words.side(above)}", aside


def _most_evident(units: pd.DataFrame, above: bool) -> pd.DataFrame:
    """Units by the probability of being on one side, and where draws cannot tell, by their interval's end."""
    evidence = units["p_above_typical"] if above else 1 - units["p_above_typical"]
    margin = units["odds_ratio_lower"] if above else -units["odds_ratio_upper"]
    ordered = units.assign(evidence=evidence, rounded=evidence.clip(upper=0.999), margin=margin)
    return ordered.sort_values(["rounded", "margin"], ascending=False, kind="stable")


def _are(units: float) -> str:
    return "none is" if not units else f"{units:,} {'is' if units == 1 else 'are'}"
