"""The section on which units of a grouping stand out: the rule, the flagged units and the funnel."""

from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.comparison import UnitComparison
from ratepool.designs.rates.reporting.figures.funnel import funnel
from ratepool.designs.rates.reporting.figures.standing import FLAG_STYLES, caterpillar
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import listing, verdicts
from ratepool.designs.rates.reporting.slopes import varying_curves
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.numbers import capital, level
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "flags")


def section(results: Results, one: UnitComparison, suffix: str = "") -> Section:
    """Figures of further groupings have a numbered `suffix`, since a column's name may be anything."""
    words = results.words
    blocks: list[str | Plot | Listing] = [f"{verdicts.alarms(results, one)} {verdicts.alerts(results, one)}"]
    blocks += listing.flagged(results, one)
    blocks.append(funnel_plot(results, one, f"funnel{suffix}"))
    if suffix:
        blocks.append(f"{_expected(results, one)} {PROSE.same_rule()}")
    else:
        blocks += [rule(results, one), _limits(results, one)]
    blocks.append(_caterpillar(results, one, f"caterpillar{suffix}"))
    return Section(f"Does any {words.unit(one.grouping)} stand out?", blocks)


def rule(results: Results, one: UnitComparison) -> str:
    return f"{_expected(results, one)} {PROSE.rule(results.words, one, results.words.units(one.grouping))}"


def funnel_plot(results: Results, one: UnitComparison, name: str, own: pd.Series | None = None) -> Plot:
    """With `own`, that unit is marked, and no other is named."""
    words = results.words
    return Plot(
        name,
        partial(funnel, one.units, one.limits, words, flag_names(words), own),
        f"Funnel plot: observed over {words.benchmark} {words.events} in each of {len(one.units):,} "
        f"{words.units(one.grouping)}, with the limits for an alert and an alarm.",
        PROSE.funnel(words, one, words.unit(one.grouping)),
        of=one.grouping,
    )


def flag_names(words: Words) -> dict[str, str]:
    return {flag: verdicts.flag_words(words, flag) for flag in FLAG_STYLES}


def _expected(results: Results, one: UnitComparison) -> str:
    words, terms = results.words, results.model.counts.groupings
    inside = [words.units(terms[at].name) for at in results.model.inside(one.position) if at != one.position]
    return PROSE.expected(results, words.unit(one.grouping), verdicts.allowed_for(results, one), inside)


def _limits(results: Results, one: UnitComparison) -> str:
    words = results.words
    modelled = verdicts.is_adjusted(results, one) or words.against_expected
    many = one.units["flag"].str.startswith("alarm").mean() > 0.15
    return PROSE.limits(words.unit(one.grouping), words.units(one.grouping), modelled, many)


def _caterpillar(results: Results, one: UnitComparison, name: str) -> Plot:
    words, unit = results.words, results.words.unit(one.grouping)
    axis = f"{capital(words.scale.ratio)} against a typical {unit}"
    finding = [PROSE.caterpillar(level(results.choices.unit_interval)), verdicts.ranks(results, one)]
    if one.has_slopes:
        slopes = [slope.label for slope in results.estimands.slopes if slope.grouping == one.grouping]
        slopes += map(results.words.column, varying_curves(results.model, one.position))
        finding.append(PROSE.with_slopes(unit, words.units(one.grouping), slopes))
        axis += ", over its own rows"
    return Plot(
        name,
        partial(caterpillar, one.units, words.scale.key, flag_names(words), axis),
        f"Caterpillar plot: each {unit}'s {words.scale.ratio} against a typical one, from highest to lowest.",
        " ".join(finding),
        of=one.grouping,
    )
