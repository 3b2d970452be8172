"""What a network's report says first, and what is followed from run to run."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.phrases import side, side_in_words
from ratepool.designs.meta.reporting.scale import additive
from ratepool.designs.network.reporting.results import Results
from ratepool.designs.network.reporting.words import prose
from ratepool.reporting.report import Headline

PROSE = prose("answer")
MOST_SPELLED_OUT = 3  # estimates in one sentence
JUDGEMENTS = {"inconsistent": "yes", "none_found": "none was found", "not_testable": "it cannot be tested"}


def answer(results: Results, prior_warnings: Mapping[str, str]) -> list[str]:
    sensitive = [results.data.names[at] for at, name in results.relative.items() if name in prior_warnings]
    sentences = [
        against_reference(results),
        ranking(results) if "ranks" in results.tables else "",
        consistency(results) if "ranks" in results.tables else "",
        new_study(results),
        *moderator_findings(results),
        PROSE.on_priors(sensitive) if sensitive else "",
    ]
    return list(filter(None, sentences))


def against_reference(results: Results) -> str:
    groups = _by_side(results, results.against_reference)
    unclear = groups.pop("unclear", pd.DataFrame())
    return PROSE.against_reference(results, groups, unclear, MOST_SPELLED_OUT)


def ranking(results: Results) -> str:
    ranks = results.tables["ranks"]
    leader, contenders = ranks.loc[ranks["p_first"].idxmax()], ranks[ranks["rank_lower"] == 1]
    is_leading = (ranks.index == ranks.index[0]) | (ranks.index == leader.name)
    thin = ranks[is_leading & ranks["little_evidence"]].to_dict("records")
    return PROSE.ranking(results, leader, contenders["label"], thin)


def consistency(results: Results) -> str:
    names, conflicts = results.data.names, []
    if (splits := results.tables.get("direct_indirect")) is not None:
        pairs = splits[splits["conflict"]].sort_values("tail_probability", kind="stable").index
        conflicts = [f"{names[own]} vs {names[other]}" for own, other in pairs]
    return PROSE.consistency(results.row("consistency"), conflicts, results.data.network.informative.all())


def new_study(results: Results) -> str:
    if not results.varies:
        return PROSE.no_variation(results)
    table = results.against_reference
    predicted = table.assign(lower=table["prediction_lower"], upper=table["prediction_upper"])
    is_clear, holds = (_sides(results, each) != "unclear" for each in (table, predicted))
    return PROSE.new_study(results, table, is_clear.sum(), table["label"][holds])


def moderator_findings(results: Results) -> list[str]:
    tests = results.tables.get("moderator_tests", pd.DataFrame())
    return [PROSE.moderator(results, row) for row in tests.itertuples()]


def prior_answer(results: Results) -> list[str]:
    return [PROSE.priors_alone(results, results.against_reference.iloc[0])]


def headlines(results: Results) -> list[Headline]:
    listed = []
    for name in [*results.relative.values(), *(["tau"] if results.varies else [])]:
        row, unit = results.estimate(name), results.words.suffix
        label = f"{row['label']}, in{unit}" if unit else row["label"]
        listed.append(Headline(name, label, row["median"], row["mcse_median"], results.worded(name)))
    return listed


def conclusions(results: Results) -> dict[str, str]:
    """These leave out the user's labels, so that rewording one does not look like a change of mind."""
    measure, table, found = results.words.measure, results.against_reference, {}
    null = "one" if measure.is_ratio else "zero"
    for row, where in zip(table.itertuples(), _sides(results, table), strict=True):
        question = f"Is the {measure.words} of {row.treatment} vs {row.versus} above or below {null}?"
        found[question] = side_in_words(where, measure.null)
    if "ranks" in results.tables:
        top = results.row("ranks")
        is_clear = top["rank_upper"] == 1 and not top["little_evidence"] and not results.is_inconsistent
        found["Which treatment clearly ranks first?"] = top["treatment"] if is_clear else "none"
        found["Is the network inconsistent?"] = JUDGEMENTS[results.row("consistency")["judgement"]]
    for test in results.tables.get("moderator_tests", pd.DataFrame()).to_dict("records"):
        changes = test["tail_probability"] < 1 - results.settings.interval
        found[f"Do the effects change with {test['moderator']}?"] = "yes" if changes else "not established"
    return found


def _sides(results: Results, table: pd.DataFrame) -> pd.Series:
    return table.apply(side, axis=1, args=(results.words.measure.null,))


def _by_side(results: Results, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """The largest group first, and in each the treatments whose intervals are furthest from no effect."""
    lower, upper = (additive(results.words.measure, table[end]) for end in ("lower", "upper"))
    table = table.loc[np.minimum(-lower, upper).sort_values(kind="stable").index]
    groups = [(str(where), rows) for where, rows in table.groupby(_sides(results, table))]
    return dict(sorted(groups, key=lambda group: -len(group[1])))
