"""What a report says first, and what is followed from run to run."""

from collections.abc import Mapping
from typing import get_args

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.reporting import comparison, prior_section
from ratepool.designs.meta.reporting.phrases import Side, chance, prose, side, side_in_words
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.reporting.report import METHODS_AGREE, Headline

PROSE = prose(__file__, "answer")
FEW_PARTICIPANTS = 20


def answer(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """The pooled effect, what it means in people, how far it holds in a new study, and what qualifies it."""
    table, words = results.tables.get("probabilities"), results.words
    if table is None or words.measure.null is None:
        first = PROSE.proportion(results)
    else:
        directions = table[(table["effect"] == "pooled") & (table["value"] == words.measure.null)]
        first = PROSE.relative(results, directions.nlargest(1, "probability").iloc[0])
    sentences = [
        first,
        PROSE.absolute(results),
        PROSE.new_study(results),
        PROSE.subgroups(results) if "subgroup_test" in results.tables else "",
        *(moderator_finding(results, name) for name in results.moderators.names),
        *on_priors(results, warnings),
        _authors(results),
        comparison.warning(results),
        PROSE.small_studies() if results.is_asymmetric else "",
    ]
    return list(filter(None, sentences))


def on_priors(results: Results, warnings: Mapping[str, str]) -> list[str]:
    """The sentences that say how the estimate rests on the priors, if it does."""
    words, fitted = results.words, results.data.trials.fitted.name
    names = [""] if words.holds == "prevalence" else [words.control_arm, words.treated_arm]
    found = []
    for name, (events, size) in zip(names, results.arm_totals, strict=False):
        # With no events in an arm, or nothing else, the effect has a bound on one side only.
        if events == 0 or (events == size and fitted in ("odds_ratio", "proportion")):
            found.append(PROSE.one_sided(words, name, events == 0))
        elif events == size < FEW_PARTICIPANTS and fitted == "risk_ratio":
            found.append(PROSE.certain_risk(name, size))
    warning = prior_section.warning(results) or warnings.get(results.name)
    return found or ([warning] if warning else [])


def moderator_finding(results: Results, name: str) -> str:
    return PROSE.moderator(results, name, results.moderator_tests[name])


def prior_answer(results: Results) -> list[str]:
    return [PROSE.priors_alone(results)]


def beside(conclusion: str, warnings: Mapping[str, str], name: str) -> str:
    """A conclusion, followed by the warning that the priors drive it, if they do."""
    return f"{conclusion} {warnings.get(name, '')}".strip()


def headlines(results: Results) -> list[Headline]:
    listed = []
    for name in dict.fromkeys([results.name, "risk_difference", "tau", *results.terms]):
        if name in results.estimands:
            row = results.estimate(name)
            has_unit = (
                name == results.name and results.words.measure.scale == "plain" and results.words.suffix
            )
            label = f"{row['label']}, in {results.words.unit}" if has_unit else row["label"]
            listed.append(Headline(name, label, row["median"], row["mcse_median"], results.worded(name)))
    if "new_trial" in results.tables:
        for name in ("p_higher_risk_treated", "p_more_events_treated"):
            row = results.estimate(name)
            listed.append(Headline(name, row["label"], row["mean"], row["mcse_mean"], chance(row)))
    return listed


def conclusions(results: Results) -> dict[str, str]:
    """These leave out the user's labels, so that rewording one does not look like a change of mind."""
    tables, measure = results.tables, results.words.measure
    question = f"is the {measure.words} above or below {measure.null}?"
    answers = {where: side_in_words(where, measure.null) for where in get_args(Side)}
    if results.words.holds in ("counts", "rates"):
        question = "are events more or less common in the treated arm?"
        answers |= {"lower": "less common", "higher": "more common"}
    rows = {"a typical": results.estimate(results.name)}
    if "prediction_interval" in tables:
        rows["a new"] = results.row("prediction_interval")
    found = {}
    if measure.null is not None:
        found = {
            f"In {study} study, {question}": answers[side(row, measure.null)] for study, row in rows.items()
        }
    tests = {f"Does the effect change with {name}?": p for name, p in results.moderator_tests.items()}
    if "subgroup_test" in tables:
        tests["Do the subgroups differ?"] = results.row("subgroup_test")["tail_probability"]
    for question, p in tests.items():
        found[question] = "yes" if p < 1 - results.settings.interval else "not established"
    if "methods_compared" in tables:
        found[METHODS_AGREE] = "no" if comparison.disagreements(results) else "yes"
    return found


def _authors(results: Results) -> str:
    """One study's figure is in the forest plot already."""
    authors = results.data.authors
    if not authors or not results.words.pooled:
        return ""
    measure, row = Measure(authors.measure), authors._asdict() | {"median": authors.estimate}
    fixed = results.fixed if measure == results.words.measure else Fixed(measure, 2)
    return PROSE.authors(measure, fixed.worded(row), authors.method, side(row, measure.null), results)
