"""Which columns count the events and the trials, in a file with one such pair."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal, listed
from ratepool.project.roles import Profile

MOST_SUMMED = 30  # columns among which one is sought that adds up two others


@dataclass(frozen=True)
class Response:
    events: str  # as in a formula, or left open
    trials: str | None  # None for one yes or no per row
    used: list[Profile]


def find_response(columns: list[Profile], proposal: Proposal) -> Response | None:
    counts = [one for one in columns if one.is_count]
    if both := [one for one in counts if one.holds_both]:
        term = proposal.one_of([one.term for one in both], "Which column has the counts, as events/total?")
        if len(both) == 1:
            proposal.assumptions.append(
                f"Each cell of '{both[0].name}' gives the events and then the trials."
            )
        return Response(term, term, both)

    answers = [one for one in columns if one.is_yes_no and one.levels > 1]
    totals = _totals(counts)
    # Rare events may all be 0 or 1, but a column called died, beside one of visits, is each person's answer.
    counted = [one for one in counts if one not in answers or (totals and one.name.lower().endswith("s"))]
    named_answers = [one for one in answers if one.says_events and one not in counted]
    pairs = [(events, total) for total in totals for events in counted if _may_count(events, total)]
    named = [pair for pair in pairs if pair[0].says_events or _is_plain_count(pair[0])]
    if named or (pairs and not named_answers):
        return _counted(named or pairs, pairs, columns, proposal)
    if complements := _with_complements(counted, proposal):
        return complements
    if named_answers and not any(total.says("total size") or _is_plain_count(total) for total in totals):
        return _answer(named_answers, proposal, is_named=True)
    return _unsure(columns, counts, totals, answers, proposal)


def _is_plain_count(column: Profile) -> bool:
    return words.says_only(column.name, words.COUNT)


def _totals(counts: list[Profile]) -> list[Profile]:
    """The columns named as denominators, or which add up two others."""
    counts = [one for one in counts if not one.is_yes_no]
    has_n = any(one.name == "n" for one in counts)
    parts = list(combinations(counts, 2)) if len(counts) <= MOST_SUMMED else []
    return [
        one
        for one in counts
        if one.says_total
        or _is_plain_count(one)
        or (has_n and one.name == "d")
        or (not one.says_events and any(one not in pair and one.sums(*pair) for pair in parts))
    ]


def _may_count(events: Profile, total: Profile) -> bool:
    is_denominator = events.says_total and not _is_plain_count(events)
    return events is not total and not is_denominator and events.fits_in(total)


def _counted(
    best: list[tuple[Profile, Profile]],
    every: list[tuple[Profile, Profile]],
    columns: list[Profile],
    proposal: Proposal,
) -> Response:
    """`best` are the pairs with most evidence, among `every` pair that the values allow."""
    (events, total), shares = best[0], [one for one in columns if one.is_share]
    fitting = list(dict.fromkeys(one for one, _ in every))
    # Of two counts that only their values suggest, either may be the wrong one.
    is_sure = events.says_events or _is_plain_count(events) or not (events.says_non_events or shares)
    if len(best) == 1 and is_sure:
        proposal.assumptions.append(f"'{events.name}' counts the events, out of '{total.name}' trials.")
        return Response(events.term, total.term, [events, total])
    candidates, question = list(dict.fromkeys(one for one, _ in best)), "Which column counts the events?"
    if len(candidates) == 1 and is_sure:
        chosen = candidates[0].term
    else:
        chosen = proposal.ask([one.term for one in dict.fromkeys(candidates + fitting)], question)
    totals = list(dict.fromkeys(total for _, total in best))
    out_of = proposal.one_of([one.term for one in totals], "Which column counts the trials, or participants?")
    return Response(chosen, out_of, [*fitting, *totals])


def _with_complements(counts: list[Profile], proposal: Proposal) -> Response | None:
    events = [one for one in counts if one.says_events or _is_plain_count(one)]
    others = [one for one in counts if one.says_non_events and one not in events]
    if len(events) != 1 or len(others) != 1 or events[0].name.lower() == "n":
        return None
    yes, no = events[0], others[0]
    proposal.assumptions.append(f"'{yes.name}' counts the events, and '{no.name}' the trials without one.")
    return Response(yes.term, f"{yes.term} + {no.term}", [yes, no])


def _answer(answers: list[Profile], proposal: Proposal, is_named: bool) -> Response:
    terms, question = [one.term for one in answers], "Which yes or no column says whether the event happened?"
    if is_named and len(answers) == 1:
        proposal.assumptions.append(
            f"Each row is one trial, and '{answers[0].name}' says if it had the event."
        )
        return Response(terms[0], None, answers)
    return Response(proposal.ask(terms, question), None, answers)


def _unsure(
    columns: list[Profile],
    counts: list[Profile],
    totals: list[Profile],
    answers: list[Profile],
    proposal: Proposal,
) -> Response | None:
    """Every choice that the values allow, with none made."""
    shares = [one for one in columns if one.is_share and one.is_numeric]
    if shares and totals and not any(one.says_events for one in answers):
        return _from_shares(shares, totals, proposal)
    sizes = [one for one in counts if not one.is_yes_no]
    if answers and not totals and not any(one.says_events for one in sizes):
        return _answer(answers, proposal, is_named=False)
    if len(counts) < 2 or not sizes:
        return _answer(answers, proposal, is_named=False) if answers else None
    question = (
        "Which columns count the events and the trials? The trials can be a sum, a + b, but not a length of "
        "time. Two arms side by side need model: meta."
    )
    if answers:
        question += " If each row is one person, name the yes or no column and delete | trials()."
    named = [one for one in sizes if one.says_events]
    if len(named) == 1 and not answers:
        events, sizes = named[0].term, [one for one in sizes if one not in named]
    else:
        events = proposal.ask([one.term for one in counts], question)
    return Response(events, proposal.ask([one.term for one in sizes], question), counts)


def _from_shares(shares: list[Profile], totals: list[Profile], proposal: Proposal) -> Response:
    total = proposal.one_of([one.term for one in totals], "Which column counts the trials?")
    rebuilt = []
    for one in shares:
        is_proportion = np.nanmax(one.values) <= 1 and "%" not in one.name
        rebuilt.append(f"round({one.term} * {totals[0].term}{'' if is_proportion else ' / 100'})")
    question = (
        "No column is named as a count of events, but there is a percentage or rate in "
        f"{listed(one.name for one in shares)}. Should counts be rebuilt from a percentage? They are then "
        "only as exact as it was rounded."
    )
    return Response(proposal.ask(rebuilt, question), total, [*shares, *totals])
