"""What a report says first, and what is followed from run to run."""

from collections.abc import Mapping

from ratepool.designs.meta.reporting.comparison import disagreements
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.templates import prose
from ratepool.designs.meta.reporting.words import capitalised, chance, side
from ratepool.reporting.report import Headline

PROSE = prose("answer")


def answer(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """Three sentences: the pooled effect, what it means in people, and how far it holds in a new study."""
    table = results.tables["probabilities"]
    directions = table[(table["effect"] == "pooled") & (table["value"] == 1)]
    likelier = directions.nlargest(1, "probability").iloc[0]
    return [
        beside(PROSE.relative(results, likelier), warnings, "odds_ratio"),
        PROSE.absolute(results),
        beside(PROSE.new_study(results), warnings, "tau"),
    ]


def prior_answer(results: Results) -> list[str]:
    return [PROSE.priors_alone(results)]


def beside(conclusion: str, warnings: Mapping[str, str], name: str) -> str:
    """A conclusion, followed by the warning that the priors drive it, if they do."""
    return f"{conclusion} {warnings.get(name, '')}".strip()


def headlines(results: Results) -> list[Headline]:
    listed = []
    for name in ("odds_ratio", "risk_difference", "tau", *results.terms):
        row = results.estimate(name)
        listed.append(Headline(name, row["label"], row["median"], row["mcse_median"], results.worded(name)))
    for name in ("p_higher_risk_treated", "p_more_events_treated"):
        row = results.estimate(name)
        listed.append(Headline(name, row["label"], row["mean"], row["mcse_mean"], chance(row)))
    return listed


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
    for name in results.terms:
        label = results.estimands[name].label
        settled = {"lower": "below one", "higher": "above one", "unclear": "not settled"}
        found[capitalised(f"{label}: above or below one?")] = settled[results.side(name)]
    found["Do the classical methods agree with this model?"] = "no" if disagreements(results) else "yes"
    return found
