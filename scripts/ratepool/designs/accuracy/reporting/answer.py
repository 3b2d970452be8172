"""What a report says first, and what is followed from run to run."""

from collections.abc import Iterator, Mapping

from ratepool.designs.accuracy.counts import SIDES
from ratepool.designs.accuracy.reporting.consequences import in_whole_people
from ratepool.designs.accuracy.reporting.results import Results
from ratepool.designs.accuracy.reporting.sections import ANSWER, scenario, shared_studies, whole
from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting.phrases import side
from ratepool.reporting import numbers
from ratepool.reporting.checks.check import in_sentence
from ratepool.reporting.report import Headline

MOST_TOLD = 4  # tests or subgroups, whose results the answer spells out


def answer(results: Results, prior_warnings: Mapping[str, str]) -> list[str]:
    """The accuracy, what it means in people, how far it holds elsewhere, and what qualifies it."""
    told = results.groups if results.data.compares_tests else results.summaries[:1]
    if len(told) > MOST_TOLD:
        sentences, told = [ANSWER.many_tests(results, _extremes(results))], []
    else:
        sentences = [ANSWER.accuracy(results, point, point is told[0]) for point in told]
    for name in results.levels:
        comparisons = [each for each in results.comparisons if each.moderator == name]
        finding = ANSWER.comparison(results, name, comparisons)
        is_of_tests = results.data.compares_tests and name == results.data.by
        if is_of_tests:
            shared = [shared_studies(results, each) for each in comparisons]
            finding = f"{finding} {ANSWER.directness(results, shared)}".strip()
        # Of two tests, the question is which is better.
        sentences.insert(0 if is_of_tests and len(comparisons) == 1 else len(sentences), finding)
    if told:
        people = {point.key: in_whole_people(scenario(results, point)) for point in told}
        sentences.append(ANSWER.people(results, scenario(results, told[0]), people, whole))
        sentences.append(ANSWER.new_study(results, told))
    if "probabilities" in results.tables:
        sentences.append(ANSWER.minimum(results, told or results.groups))
    sentences += _doubts(results)
    on_priors = [in_sentence(results.labels[name]) for name in prior_warnings if not name.startswith("sd_")]
    if on_priors:
        sentences.append(ANSWER.on_priors(on_priors))
    return list(filter(None, sentences))


def _extremes(results: Results) -> dict[str, list]:
    """By measure, the groups with the lowest and the highest."""
    found = {}
    for measure in MEASURES:
        lowest, *_, highest = sorted(
            results.groups, key=lambda it: results.estimate(it.name(measure))["median"]
        )
        found[measure] = [lowest, highest]
    return found


def _doubts(results: Results) -> Iterator[str]:
    totals = {point.key: results.of("totals", point).iloc[0] for point in results.groups}
    for measure, (_, wrong) in zip(MEASURES, SIDES.values(), strict=True):
        if flawless := [key for key, row in totals.items() if row[wrong] == 0]:
            yield ANSWER.no_false_result(measure, flawless)
    ratios = {point.key: results.estimate(point.name("diagnostic_odds_ratio")) for point in results.groups}
    if worse := [key for key, row in ratios.items() if side(row, 1) == "lower"]:
        yield ANSWER.worse_than_chance(worse)


def followed(results: Results) -> list[str]:
    """The estimands that lead the report."""
    names = [point.name(measure) for point in results.summaries for measure in MEASURES]
    return names + [
        each.name(f"{measure}_difference") for each in results.comparisons for measure in MEASURES
    ]


def headlines(results: Results) -> list[Headline]:
    rows = {name: results.estimate(name) for name in followed(results)}
    return [
        Headline(name, row["label"], row["median"], row["mcse_median"], results.worded(name))
        for name, row in rows.items()
    ]


def conclusions(results: Results) -> dict[str, str]:
    """These leave out the user's labels, so that rewording one does not look like a change of mind."""
    found, least = {}, results.settings.minimum.model_dump(exclude_none=True)
    answers = {"higher": "yes", "lower": "no", "unclear": "not settled"}
    for point in results.summaries:
        whose = f" ({point.key})" if point.key else ""
        row = results.estimate(point.name("diagnostic_odds_ratio"))
        found[f"Does the test do better than chance{whose}?"] = answers[side(row, 1)]
        for measure, value in least.items():
            row = results.estimate(point.name(measure))
            found[f"Is the {measure} at least {numbers.level(value)}{whose}?"] = answers[side(row, value)]
    for name in results.levels:
        for measure in MEASURES:
            found[f"Does the {measure} change with {name}?"] = (
                "yes" if results.differs(name, measure) else "not established"
            )
    return found
