"""Sentences on which units have an alarm or an alert. The answer, the sections and the pages share them."""

import math
from typing import NamedTuple

import pandas as pd

from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital, count, estimate, listed, number
from ratepool.reporting.prose import Prose

PROSE = Prose(__file__, "verdicts")
MOST_DETAILED = 5  # units on one side that are named with their counts
MOST_NAMED = 60
FURTHEST = 10  # are named where there are more than that
FEW_BY_LUCK = 1.5  # alerts. With more, the answer counts them and the table names them


class NamedUnits(NamedTuple):
    word: str
    units: int
    names: str


def alarms(results: Results, one: UnitComparison) -> str:
    sides = [_side(results, one, f"alarm_{side}") for side in order(results.words)]
    return PROSE.alarms(results.words, one, allowance(results, one), standard(results), sides)


def allowance(results: Results, one: UnitComparison) -> str:
    """What the flags allow for. Expected counts and a risk score bring their own case mix."""
    data = results.model.data
    has_case_mix = bool(results.choices.at) or data.against_expected or data.has_risk_score
    return PROSE.allowance(results.words.units(one.grouping), allowed_for(results, one), has_case_mix)


def alerts(results: Results, one: UnitComparison) -> str:
    words = results.words
    sides = [_side(results, one, f"alert_{side}") for side in order(words)]
    named = one.alerts_by_luck < FEW_BY_LUCK and sum(side.units for side in sides) <= MOST_DETAILED
    is_one_of_several = len(results.comparisons) > 1 or results.model.data.has_benchmark
    any_by_luck = 1 - math.exp(-one.alerts_by_luck)
    return PROSE.alerts(words, one, sides, named, any_by_luck, is_one_of_several)


def benchmark(results: Results) -> list[str]:
    """All the rows, and then each unit, against an outside risk score or expected counts."""
    model, words = results.model, results.words
    if not (model.data.against_expected or model.data.has_risk_score) or results.settings.prior_only:
        return []
    counts, sentences = model.counts, []
    if not model.privacy.withholds_total:
        expected = counts.trials @ model.scale.link.inverse(counts.offset)
        sentences.append(PROSE.benchmark(words, counts.events.sum(), expected))
    if "over_risk_score" in results.estimands.rates:
        times = estimate(results.estimate("over_risk_score"), results.settings.interval)
        sentences.append(PROSE.over_risk_score(words, results.unit, times))
    if results.comparisons and model.data.has_benchmark:
        one = results.comparisons[0]
        sides = [_side(results, one, f"alarm_{side}", "benchmark_flag") for side in order(words)]
        sentences.append(PROSE.against_benchmark(words, one.grouping, sides))
    return [" ".join(sentences)] if sentences else []


def standard(results: Results) -> str:
    """What a unit's rate is higher or lower than."""
    if results.settings.target is not None:
        return f"the target of {results.words.fixed_rate(results.settings.target)}"
    if results.model.has_intercept or results.model.data.has_benchmark:
        return "is typical"
    return "the risk score predicts" if results.model.data.has_risk_score else "is expected"


def is_adjusted(results: Results, one: UnitComparison) -> bool:
    """Whether anything but their size sets the units' expected counts apart."""
    return bool(allowed_for(results, one))


def allowed_for(results: Results, one: UnitComparison) -> list[str]:
    """The predictors, and the groupings around or across this one."""
    words, terms = results.words, results.model.counts.groupings
    predictors = [words.case_mix(results.choices.at)] if results.choices.at else []
    return predictors + [words.unit(terms[at].name) for at in results.model.outside(one.position)]


def flag_words(words: Words, flag: str) -> str:
    tier, _, side = flag.partition("_")
    return f"{capital(tier)}: {words.side(side == 'high')}" if side else "No flag"


def expected_count(value: float) -> str:
    return count(value) if value >= 100 else number(value, digits=3 if value >= 10 else 2)


def ranks(results: Results, one: UnitComparison) -> str:
    return PROSE.ranks(one.rank_span > len(one.units) / 4, one.rank_span, len(one.units))


def order(words: Words) -> tuple[str, str]:
    """The side that worries the reader comes first."""
    return ("low", "high") if words.event_is == "good" else ("high", "low")


def names(words: Words, grouping: str, labels: list[str]) -> str:
    """All of them, unless no one could read so many."""
    if len(labels) <= MOST_NAMED:
        return words.members(grouping, labels)
    return f"{', '.join(labels[:FURTHEST])} and {len(labels) - FURTHEST:,} more, which the table lists"


def _side(results: Results, one: UnitComparison, flag: str, column: str = "flag") -> NamedUnits:
    words, units = results.words, one.flagged(flag, column)
    if 0 < len(units) <= MOST_DETAILED:
        named = listed(_detailed(words, one.grouping, units, column))
    else:
        named = names(words, one.grouping, units["label"].tolist())
    return NamedUnits(words.side(flag.endswith("high")), len(units), named)


def _detailed(words: Words, grouping: str, units: pd.DataFrame, column: str) -> list[str]:
    """The first has its words in full."""
    is_own = column == "flag"
    expected = units["expected" if is_own else "benchmark_expected"].map(expected_count)
    basis = "if it were typical" if is_own and words.has_benchmark else "expected"
    found: list[str] = []
    for label, events, against in zip(units["label"], units["events"], expected, strict=True):
        noun, ending = ("", "") if found else (f" {words.counted(events)}", f" {basis}")
        found.append(f"{words.member(grouping, label)} ({count(events)}{noun} against {against}{ending})")
    return found
