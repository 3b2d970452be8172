"""What a report says first, and what is followed from run to run."""

from collections.abc import Mapping

from ratepool.designs.meta.reporting.comparison import disagreements
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.words import capitalised, chance, per_so_many, side, span, studies
from ratepool.reporting import numbers
from ratepool.reporting.report import Headline


def answer(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """Three sentences: the pooled effect, what it means in people, and how far it holds in a new study."""
    words, totals, pooled = results.words, results.row("totals"), results.estimate("odds_ratio")
    evidence = (
        f"{studies(totals['studies'])} with {numbers.count(totals['participants'])} {words.participants}"
    )
    arms = f"common in {words.treated_arm} than in {words.control_arm}"
    size = f"the odds ratio in a typical study{words.at} is {numbers.estimate(pooled, results.interval)}"
    if (direction := side(pooled)) == "unclear":
        table = results.tables["probabilities"]
        likelier = (
            table[(table["effect"] == "pooled") & (table["value"] == 1)].nlargest(1, "probability").iloc[0]
        )
        relative = (
            f"The {evidence} do not settle whether {words.events} are more or less {arms}: {size}, and the "
            f"probability that it is {likelier['side']} 1 is "
            f"{numbers.probability(likelier['probability'], likelier['mcse'])}."
        )
    else:
        favoured = words.favoured(direction)
        relative = (
            f"Across {evidence}, {words.events} are {'less' if direction == 'lower' else 'more'} {arms}"
            f"{f', which favours {favoured}' if favoured else ''}: {size}."
        )
    middle, people, limits = per_so_many(results.estimate("risk_difference_at_baseline"))
    absolute = (
        f"At a {words.risk} of {numbers.level(results.baseline)} in {words.control_arm}, that is {middle} "
        f"{words.events} per {people} {words.participants} ({limits})."
    )
    new_study = (
        f"Allowing for differences between studies, the true odds ratio in a new one would lie in the range "
        f"{span(results.row('prediction_interval'))} ({words.level} prediction interval)."
    )
    return [beside(relative, warnings, "odds_ratio"), absolute, beside(new_study, warnings, "tau")]


def prior_answer(results: Results) -> list[str]:
    odds_ratio, tau = (results.estimate(name) for name in ("odds_ratio", "tau"))
    return [
        f"Before any data, the priors put the odds ratio in a typical study{results.words.at} at "
        f"{numbers.estimate(odds_ratio, results.interval)}, and tau, the SD of the log odds ratio between "
        f"studies, at {numbers.estimate(tau)}."
    ]


def beside(conclusion: str, warnings: Mapping[str, str], name: str) -> str:
    """A conclusion, followed by the warning that the priors drive it, if they do."""
    return f"{conclusion} {warnings.get(name, '')}".strip()


def headlines(results: Results) -> list[Headline]:
    listed = []
    for name in ("odds_ratio", "risk_difference", "tau", *ratios_of_odds_ratios(results)):
        row = results.estimate(name)
        text = numbers.estimate(row, as_percent=name == "risk_difference")
        listed.append(Headline(name, row["label"], row["median"], row["mcse_median"], text))
    for name in ("p_higher_risk_treated", "p_more_events_treated"):
        row = results.estimate(name)
        listed.append(Headline(name, row["label"], row["mean"], row["mcse_mean"], chance(row)))
    return listed


def ratios_of_odds_ratios(results: Results) -> list[str]:
    return [name for name in results.draws if name.startswith("ratio_of_odds_ratios_")]


def conclusions(results: Results) -> dict[str, str]:
    """These leave out the user's labels, so that rewording one does not look like a change of mind."""
    events = {"lower": "less common", "higher": "more common", "unclear": "not settled"}
    found = {
        f"In {study} study, are events more or less common in the treated arm?": events[side(row)]
        for study, row in (
            ("a typical", results.estimate("odds_ratio")),
            ("a new", results.row("prediction_interval")),
        )
    }
    for name in ratios_of_odds_ratios(results):
        row = results.estimate(name)
        settled = {"lower": "below one", "higher": "above one", "unclear": "not settled"}
        found[capitalised(f"{row['label']}: above or below one?")] = settled[side(row)]
    found["Do the classical methods agree with this model?"] = "no" if disagreements(results) else "yes"
    return found
