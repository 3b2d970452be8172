"""Columns of means or of time at risk: one set of them for each arm in a row."""

import re
from collections import Counter
from dataclasses import dataclass

from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile
from ratepool.project.two_arms import find_control

METAFOR = ({"m1i", "sd1i", "n1i"}, {"x1i", "t1i"})  # its first group is the treated one
SIZE = f"n number no of {words.TOTAL} {words.SUBJECT}"


@dataclass(frozen=True)
class Quantities:
    """One arm's."""

    options: dict[str, list[str]]  # for each config key, what it may be
    tag: list[str]  # the words of its columns' names that do not say what they hold
    used: list[Profile]

    def keys(self, proposal: Proposal) -> dict[str, str]:
        return {
            key: proposal.one_of(options, f"Which column gives the {key}?")
            for key, options in self.options.items()
        }


def find_means(columns: list[Profile]) -> list[Quantities]:
    """Each mean that has a spread and a number of participants. A standard error gives the SD."""
    numeric = [one for one in columns if one.is_numeric]
    spreads = [one for one in numeric if one.says(words.SD)] or [one for one in numeric if one.says(words.SE)]
    sizes = [one for one in numeric if one.is_whole and one.says(SIZE) and not one.says_events]
    sizes = [one for one in sizes if not one.says(f"{words.MEAN} {words.SD} {words.SE} {words.IDENTIFIER}")]
    found = []
    for both in (one for one in columns if one.says(words.MEAN) and one.says(words.SD) and one.holds("sd")):
        tag = [word for word in words.tokens(both.name) if not words.is_in(word, f"{words.MEAN} {words.SD}")]
        if totals := _nearest(sizes, tag, SIZE):
            options = {"mean": [both.name], "sd": [both.name], "total": [one.name for one in totals]}
            found.append(Quantities(options, tag, [both, *totals]))
    for mean in (one for one in numeric if one.says(words.MEAN) and one not in spreads):
        tag = _without(mean, words.MEAN)
        spread = _nearest(spreads, tag, f"{words.SD} {words.SE} {words.MEAN}")
        if len(spread) == 1 and (totals := _nearest(sizes, tag, SIZE)):
            is_sd = spread[0].says(words.SD)
            sds = [spread[0].name if is_sd else f"{spread[0].term} * sqrt({one.term})" for one in totals]
            options = {"mean": [mean.name], "sd": sds, "total": [one.name for one in totals]}
            found.append(Quantities(options, tag, [mean, *spread, *totals]))
    return found


def find_rates(columns: list[Profile]) -> list[Quantities]:
    """Each time at risk, with the counts whose names say the same of their arm."""
    times = [one for one in columns if one.is_time]
    counts = [one for one in columns if one.is_count and not one.holds_both and one not in times]
    counts = [one for one in counts if not one.says_total and not one.says_non_events]
    rests = [_without(time, words.OF_TIME) for time in times]
    found = []
    for time, rest in zip(times, rests, strict=True):
        tag = [word for word in rest if not all(word in other for other in rests)]
        fitting = [one for one in counts if Counter(tag) <= Counter(words.tokens(one.name))]
        fitting = [one for one in fitting if not words.says_only(one.name, SIZE, " ".join(tag))]
        if events := [one for one in fitting if one.says_events] or fitting:
            options = {"events": [one.name for one in events], "time": [time.name]}
            found.append(Quantities(options, tag, [time, *events]))
    return found


def side_by_side(arms: list[Quantities], columns: list[Profile], proposal: Proposal) -> list[Profile]:
    """Set the keys `control` and `treated`, and return the columns in use."""
    control, used = None, [one for arm in arms for one in arm.used]
    is_first = [{one.name.lower() for one in arm.used} in METAFOR for arm in arms]
    if len(arms) == 2 and any(is_first):
        control = is_first.index(False)
        proposal.assumptions.append("The first group is the treated one, as is metafor's convention.")
    elif len(arms) == 2:
        shared = set(arms[0].tag) & set(arms[1].tag)
        tags = [[word for word in arm.tag if word not in shared] for arm in arms]
        control = find_control(tags, used, columns, proposal)
    if control is None:
        question = "Which columns are the control arm's, and which the treated arm's? The file does not say."
        either = {
            key: proposal.ask([name for arm in arms for name in arm.options[key]], question)
            for key in arms[0].options
        }
        proposal.keys |= {"control": either, "treated": dict(either)}
        return used
    for role, arm in (("control", arms[control]), ("treated", arms[1 - control])):
        proposal.keys[role] = keys = arm.keys(proposal)
        proposal.assumptions.append(f"The {role} arm has {described(keys)}.")
    return used


def described(keys: dict[str, str]) -> str:
    if "time" in keys:
        return f"'{keys['events']}' events in the time at risk '{keys['time']}'"
    return f"the mean '{keys['mean']}' and the standard deviation '{keys['sd']}', of '{keys['total']}' people"


def _without(column: Profile, vocabulary: str) -> list[str]:
    name = re.sub(r"\(.*?\)", "", column.name) or column.name  # a unit
    return [word for word in words.tokens(name) if not words.is_in(word, vocabulary)]


def _nearest(columns: list[Profile], tag: list[str], vocabulary: str) -> list[Profile]:
    """Those whose other words are all in the tag, and of them those that have most."""
    rests = {one: _without(one, vocabulary) for one in columns}
    inside = {one: len(rest) for one, rest in rests.items() if Counter(rest) <= Counter(tag)}
    return [one for one, length in inside.items() if length == max(inside.values())]
