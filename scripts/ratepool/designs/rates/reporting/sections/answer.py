"""The answer at the top of the page, and what is followed from run to run."""

from collections.abc import Sequence
from itertools import product

import pandas as pd

from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import poststratified, predictors, trends, verdicts
from ratepool.designs.rates.reporting.sections.cells import whole_estimate
from ratepool.designs.rates.reporting.words import Words
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import capital, estimate
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Headline

PROSE = Prose(__file__, "answer")
MOST_FOLLOWED = 500  # names in one conclusion


def sentences(results: Results) -> list[str]:
    """A population's rate and any alarms come first. Then units lead, unless the formula has predictors."""
    effects = []
    if "effects" in results.tables and not results.settings.prior_only:
        warnings = results.warnings(*(one.name for one in results.estimands.ratios))
        effects.append(" ".join([predictors.clearest(results), *warnings[:1]]))
    first = alarms(results)
    units = [sentence for sentence in _on_units(results) if sentence not in first]
    rate = _rate(results, brief=bool(effects and results.comparisons))
    population = poststratified.summary(results)
    if first or results.words.event_is:
        return population + first + units + rate + effects
    return population + (effects + rate + units if effects else units + rate)


def alarms(results: Results) -> list[str]:
    """The sentences that name a unit for an alarm, or for a clear trend."""
    found = [verdicts.alarms(results, one) for one in results.comparisons if one.has_alarm()]
    has_benchmark = results.model.data.has_benchmark and results.comparisons
    if has_benchmark and results.comparisons[0].has_alarm("benchmark_flag"):
        found += verdicts.benchmark(results)
    if results.trends and results.trends.names_any:
        found += trends.summary(results)
    return found


def _on_units(results: Results) -> list[str]:
    """All that the answer says of the leading grouping."""
    if not results.comparisons:
        is_suppressed = results.unit and results.settings.suppress_below and not results.settings.prior_only
        suppressed = [PROSE.all_suppressed(results.unit)] if is_suppressed else []
        return suppressed + verdicts.benchmark(results)
    main = results.comparisons[0]
    flags = [verdicts.alarms(results, main), PROSE.weaker(main.has_alarm(), verdicts.alerts(results, main))]
    return [*flags, *trends.summary(results), *verdicts.benchmark(results)]


def _rate(results: Results, brief: bool) -> list[str]:
    """The typical rate and a new group. The checks' warnings go beside what they qualify."""
    words, interval, where = results.words, results.settings.interval, results.estimands.where
    row, is_fixed = results.estimate("typical_rate"), results.is_fixed("typical_rate")
    rate = words.fixed_rate(row["median"]) if is_fixed else words.rate_estimate(row, interval)
    typical = PROSE.typical(words, results.unit, where, rate, is_fixed)
    others = [words.unit(name) for name in results.estimands.medians if name != results.grouping]
    new = PROSE.new(words, results.unit, results.choices.new_trials, others)
    predicted = results.estimate("new_group_count")
    count = whole_estimate(predicted, interval).replace(" (", f" {words.counted(predicted['median'])} (", 1)
    if brief:
        return [" ".join([PROSE.typical_and_new(typical, new, count), *results.warnings("typical_rate")])]
    return [
        " ".join([f"{typical}.", *results.warnings("typical_rate")]),
        PROSE.new_alone(capital(new), "" if results.choices.mixed else where, count),
    ]


def headlines(results: Results, tracked: Sequence[Estimand]) -> list[Headline]:
    estimands, followed = results.estimands, []
    rates = [name for name in ("typical_rate", "averaged_rate") if name in estimands.rates]
    for name in dict.fromkeys([*rates, *(one.name for one in tracked)]):
        row = results.parameter(name) if name in estimands.parameters else results.estimate(name)
        text = results.words.rate_estimate(row) if name in rates else estimate(row)
        if row["sd"] > 0:
            followed.append(Headline(name, row["label"], row["median"], row["mcse_median"], text))
    return poststratified.headlines(results) + followed


def conclusions(results: Results, tracked: Sequence[Estimand]) -> dict[str, str]:
    words, found, against = results.words, {}, {"flag": ""}
    if results.model.data.has_benchmark:
        against["benchmark_flag"] = " against the benchmark"
    for one in results.comparisons:
        for column, tier, side in product(against, ("alarm", "alert"), verdicts.order(words)):
            what = f"an {tier} for a {words.side(side == 'high')} {words.noun}{against[column]}"
            flagged = one.flagged(f"{tier}_{side}", column)
            found[f"Which {words.units(one.grouping)} have {what}?"] = _named(words, one.grouping, flagged)
    if results.trends:
        for direction in trends.directions(words):
            grouping, moving = str(results.grouping), trends.moving(words, direction == "rising")
            question = f"Which {words.units(grouping)} are clearly {moving}?"
            found[question] = _named(words, grouping, results.trends.moving(direction))
    doubtful = predictors.doubtful_ratios(results)
    for estimand in tracked:
        if estimand.null == 1:
            row = results.estimate(estimand.name)
            side = "Yes, above it." if row["lower"] > 1 else "Yes, below it." if row["upper"] < 1 else "No."
            question = f"{row['label']}: is it clearly different from one?"
            found[question] = "The formula cannot tell." if estimand.name in doubtful else side
    return found


def _named(words: Words, grouping: str, units: pd.DataFrame) -> str:
    if len(units) > MOST_FOLLOWED:
        return "Too many to name."
    return f"{capital(words.members(grouping, sorted(units['label'])))}." if len(units) else "None."
