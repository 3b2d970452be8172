"""The answer at the top of the page, and what is followed from run to run."""

from collections.abc import Mapping

from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import predictors, verdicts
from ratepool.designs.rates.reporting.sections.cells import whole_estimate
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.checks import Tracked
from ratepool.reporting.numbers import estimate
from ratepool.reporting.report import Headline

MOST_FOLLOWED = 30  # with more units than this, Monte Carlo error alone would change the list of names


def sentences(results: Results, caveats: list[str]) -> list[str]:
    """The rate, what stands out, and a new group. The checks' warnings go beside what they qualify."""
    words, interval, grouping = results.words, results.settings.interval, results.grouping
    rate = words.rate_estimate(results.estimate("typical_rate"), interval)
    place = f" in a typical {words.unit(grouping)}" if grouping else ""
    typical = f"The rate of {words.events}{place}{words.where(results.choices.at)} is {rate}"
    size = f"{results.choices.new_trials:,} {words.trials}"
    expected = whole_estimate(results.estimate("new_group_count"), interval)
    others = ", whose other groups are new too" * (len(results.model.counts.groupings) > 1)
    new = f"in a new {words.unit(grouping)} with {size}{others}" if grouping else f"among a further {size}"

    found = []
    if "contrasts" in results.tables and not results.settings.prior_only:
        ratios = [name for name in results.prior_warnings if name.startswith("odds_ratio_")]
        found.append([predictors.clearest(results), *results.warnings(*ratios[:1])])
    if results.comparisons:
        who = verdicts.who(results, results.comparisons[0])
        found.append([who, *results.warnings(f"median_odds_ratio_{grouping}")])
    if len(found) > 1:  # three sentences at most
        found.insert(0, [f"{typical}; {new}, expect {expected}.", *results.warnings("typical_rate")])
    else:
        found.insert(0, [f"{typical}.", *results.warnings("typical_rate")])
        where = words.where(results.choices.at)
        found.append([f"{capital(new)}{where}, expect the number of {words.events} to be {expected}."])
    paragraphs = [" ".join(paragraph) for paragraph in found]
    return caveats + paragraphs if results.settings.prior_only else paragraphs + caveats


def headlines(results: Results, tracked: Mapping[str, Tracked]) -> list[Headline]:
    names = ["typical_rate", *["averaged_rate"] * (results.grouping is not None), *list(tracked)[1:]]
    followed = []
    for name in names:
        row = results.estimate(name)
        text = (
            results.words.rate_estimate(row) if name in ("typical_rate", "averaged_rate") else estimate(row)
        )
        followed.append(Headline(name, row["label"], row["median"], row["mcse_median"], text))
    return followed


def conclusions(results: Results, tracked: Mapping[str, Tracked]) -> dict[str, str]:
    words, found = results.words, {}
    for name in tracked:
        if name.startswith("odds_ratio_"):
            row = results.estimate(name)
            side = "Yes, above it." if row["lower"] > 1 else "Yes, below it." if row["upper"] < 1 else "No."
            found[f"{row['label']}: is it clearly different from one?"] = side
    for one in results.comparisons:
        for side in ("above", "below"):
            names, unit = sorted(verdicts.named(one, side)), words.unit(one.grouping)
            who = f": {words.members(one.grouping, names)}" * (len(one.units) <= MOST_FOLLOWED)
            question = f"Is any {unit} clearly {words.side(side == 'above')} than is typical?"
            found[question] = f"Yes{who}." if names else "No."
    return found
