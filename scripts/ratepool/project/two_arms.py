"""The columns of two arms that stand side by side, and which arm is the control."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import combinations, product

from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile, opposites

CELLS = (["a", "b", "c", "d"], ["ai", "bi", "ci", "di"])  # treated events and non-events, then control
SIZE = "n number total patient participant"  # these tell no arm from another


@dataclass(frozen=True)
class ArmColumns:
    """One arm: each possible column of events, with its total."""

    options: list[tuple[str, str]]
    tag: list[str]  # the words that tell its columns from the other arm's
    used: list[Profile]


def two_arms(columns: list[Profile], proposal: Proposal) -> list[Profile]:
    """Set the keys `control` and `treated`, and return the columns in use; or none, if there are no arms."""
    counts = [one for one in columns if one.is_count]
    sides = _two_by_two(columns, proposal) or _sides(counts)
    if not sides:
        return []
    used = [column for side in sides for column in side.used]
    control = find_control([side.tag for side in sides], used, columns, proposal) if len(sides) == 2 else None
    if control is None:
        either = [option for side in sides for option in side.options]
        pairs = "; ".join(dict.fromkeys(f"'{events}' out of '{total}'" for events, total in either))
        question = f"Which arm is the control, and which the treated? The file does not say. It has {pairs}."
        arm = {
            key: proposal.ask([option[at] for option in either], question)
            for at, key in enumerate(["events", "total"])
        }
        proposal.keys |= {"control": arm, "treated": dict(arm)}
    else:
        for role, side in (("control", sides[control]), ("treated", sides[1 - control])):
            events, total = (
                proposal.one_of(names, "Which events are to be pooled? Choose alike in both arms.")
                for names in zip(*side.options, strict=True)
            )
            proposal.keys[role] = {"events": events, "total": total}
            if len(side.options) == 1:
                out_of = "as events/total" if events == total else f"events out of '{total}'"
                proposal.assumptions.append(f"The {role} arm has '{events}' {out_of}.")
    return used


def _two_by_two(columns: list[Profile], proposal: Proposal) -> list[ArmColumns]:
    """The cells a, b, c and d, or metafor's ai, n1i, ci and n2i."""
    named = {one.name.lower(): one for one in columns if one.is_whole}
    for names in (*CELLS, ["ai", "n1i", "ci", "n2i"]):
        if all(name in named for name in names):
            cells, sides = [named[name] for name in names], []
            for (events, other), tag in zip((cells[:2], cells[2:]), ("treated", "control"), strict=True):
                summed = named.get(events.name.lower() + other.name.lower()) if names in CELLS else other
                given = [summed] if summed and (summed is other or summed.sums(events, other)) else []
                total = given[0].name if given else f"{events.term} + {other.term}"
                sides.append(ArmColumns([(events.name, total)], [tag], [events, other, *given]))
            proposal.assumptions.append(
                f"'{cells[0].name}' and '{cells[2].name}' are the events of the treated and the control arm, "
                "as is the convention for a two-by-two table."
            )
            return sides
    return []


def _sides(counts: list[Profile]) -> list[ArmColumns]:
    """Arms are found by cells such as 12/150, by their totals, or by their non-events."""
    both, plain = [one for one in counts if one.holds_both], [one for one in counts if not one.holds_both]
    sides = _by_cells([one for one in both if one.says_both]) or _by_totals(plain) or _by_non_events(plain)
    has_counts = any(one.says_events and (one.is_yes_no or any(map(one.fits_in, plain))) for one in plain)
    # A stroke in the heading that no total follows, as in Sex (M/F), parts two counts.
    both = [one for one in both if one.says_both or not re.search(r"\b\w/\w\b", one.name)]
    return sides or ([] if has_counts else _by_cells(both))


def _by_cells(both: list[Profile]) -> list[ArmColumns]:
    if len(both) < 2:
        return []
    return [
        ArmColumns([(one.name, one.name)], tag, [one]) for one, tag in zip(both, _tags(both), strict=True)
    ]


def _by_non_events(counts: list[Profile]) -> list[ArmColumns]:
    if len(pairs := opposites(counts)) < 2:
        return []
    tags = _tags([yes for yes, _ in pairs])
    return [
        ArmColumns([(yes.name, f"{yes.term} + {no.term}")], tag, [yes, no])
        for (yes, no), tag in zip(pairs, tags, strict=True)
    ]


def _by_totals(counts: list[Profile]) -> list[ArmColumns]:
    totals = [one for one in counts if _may_be_arm_size(one) and not one.is_yes_no]
    totals = [
        one
        for one in totals
        if not any(one.sums(*pair) for pair in combinations(totals[:20], 2) if one not in pair)
    ]
    # Of n_control and n_stroke_control, or Control N and Control n, only the first is a total.
    totals = [
        one for one in totals if not any(_extends(one, other) and one.fits_in(other) for other in totals)
    ]
    if len(totals) < 2:
        return []
    tags = [[word for word in tag if not words.is_in(word, SIZE)] for tag in _tags(totals)]
    if not any(tags):
        return []
    rests = [no for _, no in opposites(counts) if no.says_non_events or no.says(words.FAILURE)]
    others = [one for one in counts if one not in totals and one not in rests]
    found = [
        [one for one in others if Counter(tag) <= Counter(words.tokens(one.name)) and one.fits_in(total)]
        for total, tag in zip(totals, tags, strict=True)
    ]
    if len(totals) == 2:
        found = _alike(found, tags)
    if not all(found):
        return []
    return [
        ArmColumns(
            [(term, total.name) for one in events for term in (one.name, *one.doubts(total))],
            tag,
            [total, *events],
        )
        for total, tag, events in zip(totals, tags, found, strict=True)
    ]


def _may_be_arm_size(column: Profile) -> bool:
    said = column.says(f"n {words.TOTAL} {words.SUBJECT}")
    return said and not column.says_events and not column.says_non_events


def _extends(one: Profile, other: Profile) -> bool:
    own, others = words.tokens(one.name), words.tokens(other.name)
    # But n_no_warfarin is not a part of n_warfarin.
    is_negated = words.says_only(" ".join(Counter(own) - Counter(others)), words.NEGATION)
    return Counter(own) >= Counter(others) and len(others) > 1 and not is_negated


def _tags(columns: list[Profile]) -> list[list[str]]:
    each = [Counter(words.tokens(one.name)) for one in columns]
    shared = Counter({word: min(counted[word] for counted in each) for word in each[0]})
    return [list((counted - shared).elements()) for counted in each]


def _alike(found: list[list[Profile]], tags: list[list[str]]) -> list[list[Profile]]:
    """Of each arm's possible events, those named alike but for the arm, and dropouts only if alone."""

    def rest(column: Profile, tag: list[str]) -> Counter[str]:
        return Counter(words.tokens(column.name)) - Counter(tag)

    pairs = [(one, other) for one, other in product(*found) if one is not other]
    pairs = [pair for pair in pairs if rest(pair[0], tags[0]) == rest(pair[1], tags[1])] or pairs
    pairs = [
        pair for pair in pairs if not any(one.says("dropout withdrawal missing lost") for one in pair)
    ] or pairs
    return [list(dict.fromkeys(pair[at] for pair in pairs)) for at in (0, 1)]


def find_control(
    arms: list[list[str]], used: list[Profile], columns: list[Profile], proposal: Proposal
) -> int | None:
    """The arm that the names, or a column of each arm's treatments, show to be the control.

    Each of the two `arms` is the words that tell its columns from the other's.
    """
    tags = [" ".join(tag) for tag in arms]
    shared = set.intersection(*(set(words.tokens(one.name)) for one in used))
    # The c of event.c is for control, but not that of Vitamin C.
    are_initials = all(words.is_in(word, f"{words.EVENT} {words.COUNT}") for word in shared)
    found = {
        at
        for at in (0, 1)
        if words.is_control(tags[at])
        or (are_initials and tags[at] == "c" and tags[1 - at] in ("t", "e", "i"))
    }
    for at, tag in enumerate(arms):
        for one in columns:
            if tag and not one.is_numeric and set(tag) <= set(words.tokens(one.name)):
                is_control = one.column.where(words.is_control)
                if is_control.all():
                    found.add(at)
                elif is_control.any():
                    proposal.assumptions.append(
                        f"'{one.name}' names a control in some rows and not in others. Choose rows with "
                        "'select', so that the same arm is the control in all."
                    )
                    return None
    return found.pop() if len(found) == 1 else None
