"""The answer at the top of the page, and what is followed from run to run."""

from collections.abc import Sequence

from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import predictors, verdicts
from ratepool.designs.rates.reporting.sections.cells import whole_estimate
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.estimand import Estimand
from ratepool.reporting.numbers import estimate
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Headline

PROSE = Prose(__file__, "answer")
MOST_FOLLOWED = 30  # with more units than this, Monte Carlo error alone would change the list of names


def sentences(results: Results, caveats: list[str]) -> list[str]:
    """The rate, what stands out, and a new group. The checks' warnings go beside what they qualify."""
    words, interval, estimands = results.words, results.settings.interval, results.estimands
    row, is_fixed = results.estimate("typical_rate"), results.is_fixed("typical_rate")
    rate = words.fixed_rate(row["median"]) if is_fixed else words.rate_estimate(row, interval)
    where = words.where(results.choices.at)
    typical = PROSE.typical(words, results.unit, where, rate, is_fixed)
    new = PROSE.new(words, results.unit, results.choices.new_trials, len(estimands.medians) > 1)
    count = whole_estimate(results.estimate("new_group_count"), interval)

    found = []
    if "contrasts" in results.tables and not results.settings.prior_only:
        warnings = results.warnings(*(one.name for one in estimands.ratios))
        found.append([predictors.clearest(results), *warnings[:1]])
    if results.comparisons:
        main = results.comparisons[0]
        found.append([verdicts.who(results, main), *results.warnings(estimands.medians[main.grouping].name)])
    if len(found) > 1:  # three sentences at most
        found.insert(0, [PROSE.typical_and_new(typical, new, count), *results.warnings("typical_rate")])
    else:
        found.insert(0, [f"{typical}.", *results.warnings("typical_rate")])
        found.append([PROSE.new_alone(words, capital(new), where, count)])
    paragraphs = [" ".join(paragraph) for paragraph in found]
    return caveats + paragraphs if results.settings.prior_only else paragraphs + caveats


def headlines(results: Results, tracked: Sequence[Estimand]) -> list[Headline]:
    estimands, followed = results.estimands, []
    rates = [name for name in ("typical_rate", "averaged_rate") if name in estimands.rates]
    for name in dict.fromkeys([*rates, *(one.name for one in tracked)]):
        row = results.parameter(name) if name in estimands.parameters else results.estimate(name)
        text = results.words.rate_estimate(row) if name in rates else estimate(row)
        if row["sd"] > 0:
            followed.append(Headline(name, row["label"], row["median"], row["mcse_median"], text))
    return followed


def conclusions(results: Results, tracked: Sequence[Estimand]) -> dict[str, str]:
    words, found = results.words, {}
    for estimand in tracked:
        if estimand.null == 1:
            row = results.estimate(estimand.name)
            side = "Yes, above it." if row["lower"] > 1 else "Yes, below it." if row["upper"] < 1 else "No."
            found[f"{row['label']}: is it clearly different from one?"] = side
    for one in results.comparisons:
        for side in ("above", "below"):
            names, unit = sorted(verdicts.named(one, side)), words.unit(one.grouping)
            who = f": {words.members(one.grouping, names)}" if len(one.units) <= MOST_FOLLOWED else ""
            question = f"Is any {unit} clearly {words.side(side == 'above')} than is typical?"
            found[question] = f"Yes{who}." if names else "No."
    return found
