"""The layouts proposed for a network: arms of three treatments or more, one to a row or side by side."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from ratepool.config import OPEN
from ratepool.designs.network.arms import numbers_in, pattern_of
from ratepool.designs.network.settings import NUMBER
from ratepool.formula.syntax import column_node
from ratepool.project import vocabulary as words
from ratepool.project.leftovers import values_of
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile
from ratepool.reading.column import DataColumn
from ratepool.reading.spelling import fold

FEWEST_TREATMENTS = 3
ONLY_TWO = "To compare only two, use model: meta, and name them under arms as control and treated."
TREATMENT = f"{words.TREATMENT} t tx"
STUDY = "Study no."  # stands in where a file names no studies


def is_network(treatment: Profile) -> bool:
    """Its heading or a control among its values must show that it names treatments, and not sites or ages."""
    are_treatments = treatment.says(TREATMENT) or any(map(words.is_control, values_of(treatment)))
    return are_treatments and len(_treatments(treatment)) >= FEWEST_TREATMENTS


def as_network(treatment: Profile, proposal: Proposal) -> None:
    """Completes a proposal that has its `study` and `arms`."""
    controls = [name for name in values_of(treatment) if words.is_control(name)]
    proposal.keys["model"] = "network"
    proposal.assumptions.append(f"All {len(_treatments(treatment))} treatments are compared, as a network.")
    if len(controls) == 1:
        proposal.keys["reference"] = controls[0]
        proposal.assumptions.append(
            f"'{controls[0]}' is the reference. Another would give the same comparisons."
        )
    proposal.assumptions.append(ONLY_TWO)
    if "mean" in proposal.keys["arms"]:
        proposal.assumptions.append("All studies measured on one scale.")


def numbered_arms(
    columns: list[Profile], by_arm: Callable[[list[Profile]], Proposal | None]
) -> Proposal | None:
    """The arms are stacked, for `by_arm` to read as it would a file with a row for each."""
    families = _families(columns)
    named = [pattern for pattern in families if words.says_only(_stem(pattern), TREATMENT, "name code id of")]
    if len(named) != 1:
        return None
    treatments, count = families[named[0]], columns[0].rows
    if len(treatments) == 2 and any(one.where(words.is_control).all() for one in treatments.values()):
        return None  # one comparison, whose treated arms are described

    rows, slots = np.nonzero(~np.transpose([one.missing for one in treatments.values()]))
    parts = {pattern: own for pattern, own in families.items() if own.keys() == treatments.keys()}
    originals = {"treatment" if pattern == named[0] else _stem(pattern): pattern for pattern in parts}
    stacked = [
        _stacked(stem, list(parts[pattern].values()), slots * count + rows)
        for stem, pattern in originals.items()
    ]
    shared = [one for one in columns if pattern_of(one.name) not in parts]
    if not any(one.says(words.STUDY) for one in shared):
        label = next(
            (one for one in shared if one.is_label and not one.is_numeric and one.levels == count), None
        )
        originals[STUDY], shared = label.name if label else "", [one for one in shared if one is not label]
        stacked.insert(
            0, Profile(DataColumn.of(STUDY, np.arange(count).astype(str).astype(object), rows), False)
        )
    proposal = by_arm([*(Profile(one.column.take(rows), one.is_first) for one in shared), *stacked])
    if proposal and proposal.keys["model"] == "network" and proposal.keys["arms"]["treatment"] == "treatment":
        return _unstacked(proposal, originals)
    return None


def _families(columns: list[Profile]) -> dict[str, dict[str, DataColumn]]:
    """The columns whose names differ only in a number, by their pattern and then by that number."""
    by_name = {fold(one.name): one.column for one in columns}
    patterns = [pattern for one in columns if NUMBER in (pattern := pattern_of(one.name))]
    return {
        pattern: {number: by_name[fold(pattern.replace(NUMBER, number))] for number in numbers}
        for pattern in dict.fromkeys(patterns)
        if len(numbers := numbers_in(list(by_name), pattern)) > 1
    }


def _treatments(column: Profile) -> set[str]:
    return {fold(name).removesuffix(".0") for name in values_of(column)}


def _stem(pattern: str) -> str:
    """Such as r for r[,2], and events for Arm 2 events."""
    plain = re.findall(r"[^\W_]+", pattern.replace(NUMBER, " "))
    return "_".join([word for word in plain if word.casefold() not in ("arm", "group")] or plain)


def _stacked(name: str, parts: list[DataColumn], order: np.ndarray) -> Profile:
    codes, distinct = pd.factorize(np.concatenate([part.text for part in parts])[order])
    return Profile(
        DataColumn.of(name, distinct, codes, frozenset().union(*(part.stored_numbers for part in parts))),
        False,
    )


def _unstacked(proposal: Proposal, patterns: dict[str, str]) -> Proposal:
    """With the file's own names again."""

    def in_key(text: str) -> str:
        is_open = text.startswith(f"{OPEN}(")
        written = {
            stem: pattern if is_open else column_node(pattern).text for stem, pattern in patterns.items()
        }
        return patterns.get(text) or re.sub(r"`[^`]*`|\w+", lambda name: written.get(name[0], name[0]), text)

    def in_remark(text: str) -> str:
        return re.sub(r"'([^']+)'", lambda name: f"'{patterns.get(name[1], name[1])}'", text)

    keys = proposal.keys | {"arms": {key: in_key(text) for key, text in proposal.keys["arms"].items()}}
    if keys["study"] == STUDY:
        keys["study"] = patterns[STUDY]
    opening = f"Each row is a study, with its arms side by side. {NUMBER} stands for an arm's number."
    rest = [text.replace("Each row", "Each arm") for text in proposal.assumptions[1:] if text != ONLY_TWO]
    return Proposal(
        {key: value for key, value in keys.items() if value},
        [opening, *map(in_remark, rest)],
        list(map(in_remark, proposal.questions)),
    )
