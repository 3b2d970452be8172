"""Which columns count the events and the trials, in a file with one such pair."""

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ratepool.problems import quoted
from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile, opposites

MOST_SUMMED = 30  # columns among which one is sought that adds up two others
MOST_STATES = 5  # values in a column such as Dead, Alive, Unknown
BASES = {
    100_000: "hundred thousand",
    1_000_000: "million",
    1000: "thousand|mille",
    100: "%|pct|per ?c|hundred",
}
WHEN = "is has had any flag within by day d year yr hospital hosp inpatient"  # as in died_30d
IF_PEOPLE = " If each row is one person, name the yes or no column and delete | trials()."


@dataclass(frozen=True)
class Response:
    events: str  # as in a formula, or left open
    trials: str | None  # None for one yes or no per row
    used: list[Profile]


def find_response(columns: list[Profile], proposal: Proposal) -> Response | None:
    counts = [one for one in columns if one.is_count]
    answers = [one for one in columns if one.is_yes_no and one.levels > 1]
    totals = _totals(counts)
    # Rare events may all be 0 or 1, but a column called died, beside one of visits, is each person's answer.
    counted = [one for one in counts if one not in answers or (totals and one.name.lower().endswith("s"))]
    named_answers = [one for one in answers if one.says_events and one not in counted]
    has_named = any(one.says_events and not one.holds_both for one in counted)
    pairs = [(one, one) for one in counts if one.holds_both and (one.says_both or not has_named)]
    pairs += [(events, total) for total in totals for events in counted if _may_count(events, total)]
    rests = [no for _, no in opposites(counted)]
    named = [pair for pair in pairs if _says_counted(*pair) and pair[0] not in rests]
    if answers and _are_people(columns) and (named_answers or all(one in answers for one, _ in named)):
        return _answer(answers, columns, proposal, may_choose=not named)
    if named:
        return _counted(named, pairs, columns, proposal)
    if complements := _with_complements(counted, proposal):
        return complements
    if pairs and not named_answers:
        return _counted(pairs, pairs, columns, proposal)
    if named_answers and not any(total.says("total size") or _is_plain_count(total) for total in totals):
        return _answer(answers, columns, proposal, may_choose=True)
    return _unsure(columns, [one for one in counts if not one.holds_both], totals, answers, proposal)


def _are_people(columns: list[Profile]) -> bool:
    """Whether a column names a person on each row."""
    return any(
        words.says_only(one.name, words.PERSON, "id no number name code") and one.is_label for one in columns
    )


def _says_counted(events: Profile, total: Profile) -> bool:
    if events is total:
        return events.says_both
    is_numbered = events.says_non_events and not events.doubts(total)
    is_failure = words.says_only(events.name, words.FAILURE, f"{words.FILLER} {words.COUNT} treatment")
    return events.says_events or _is_plain_count(events) or is_numbered or is_failure or events.name == "xi"


def _is_plain_count(column: Profile) -> bool:
    return words.says_only(column.name, words.COUNT)


def _totals(counts: list[Profile]) -> list[Profile]:
    """The columns named as denominators, or which add up two others."""
    counts = [one for one in counts if not one.is_yes_no and not one.holds_both]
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
    return not events.holds_both and not is_denominator and events.fits_in(total)


def _counted(
    best: list[tuple[Profile, Profile]],
    every: list[tuple[Profile, Profile]],
    columns: list[Profile],
    proposal: Proposal,
) -> Response:
    """`best` are the pairs with most evidence, among `every` pair that the values allow."""
    events, total = best[0]
    fitting = list(dict.fromkeys(one for one, _ in every))
    answers = [one for one in columns if one.is_yes_no and one.levels > 1 and one not in fitting]
    # That a count fits in the trials is no evidence: so would a count of nurses.
    is_alone = events is total and "/" not in events.name and not answers
    is_sure = (_says_counted(events, total) or is_alone) and not events.doubts(total)
    if len(best) == 1 and is_sure:
        proposal.assumptions.append(
            f"Each cell of '{events.name}' gives the events and then the trials."
            if events is total
            else f"'{events.name}' counts the events, out of '{total.name}' trials."
        )
        return Response(events.term, total.term, [events, total])
    if is_sure and all(one is events for one, _ in best):
        chosen = events.term
    else:
        candidates = [term for one, whole in best + every for term in (one.term, *one.doubts(whole))]
        question = "Which column counts the events?"
        if answers and not _says_counted(events, total):
            candidates, question = candidates + [one.term for one in answers], question + IF_PEOPLE
        chosen = proposal.ask(candidates, question)
    totals = list(dict.fromkeys(total for _, total in best))
    out_of = proposal.one_of([one.term for one in totals], "Which column counts the trials, or participants?")
    return Response(chosen, out_of, [*fitting, *totals])


def _with_complements(counts: list[Profile], proposal: Proposal) -> Response | None:
    if len(pairs := opposites(counts)) != 1:
        return None
    [(yes, no)] = pairs
    # Of two unknown words, Stroke warfarin and Stroke no warfarin, it may be either that is negated.
    if (
        not yes.says_events
        and not no.says_non_events
        and words.tokens(no.name)[0] not in words.NEGATION.split()
    ):
        return None
    proposal.assumptions.append(f"'{yes.name}' counts the events, and '{no.name}' the trials without one.")
    return Response(yes.term, f"{yes.term} + {no.term}", [yes, no])


def _answer(answers: list[Profile], columns: list[Profile], proposal: Proposal, may_choose: bool) -> Response:
    """Died is chosen over other yes or no columns, and HIV positive only where there is none."""
    states = [
        f'I({one.term} == "{value}")'
        for one in columns
        if one.levels <= MOST_STATES and not one.is_numeric and not one.is_yes_no
        for value in one.column.distinct
        if words.says_only(value, words.EVENT)
    ]
    named = [one for one in answers if one.says_events]
    if may_choose and len(named) == 1 and not states:
        name = named[0].name
        is_plain = words.says_only(re.sub(r"\d+", " ", name), words.EVENT, f"{words.FILLER} {WHEN}")
        if is_plain or len(answers) == 1:
            proposal.assumptions.append(
                f"Each row is one individual, and '{name}' says if they had the event."
            )
            return Response(named[0].term, None, named)
    candidates = [*(one.term for one in named), *states, *(one.term for one in answers)]
    return Response(proposal.ask(candidates, "Which column says whether the event happened?"), None, answers)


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
        return _answer(answers, columns, proposal, may_choose=False)
    if len(counts) < 2 or not sizes:
        return _answer(answers, columns, proposal, may_choose=False) if answers else None
    question = (
        "Which columns count the events and the trials? The trials can be a sum, a + b, but not a length of "
        "time. Two arms side by side need model: meta."
    )
    if answers:
        question += IF_PEOPLE
    named = [one for one in sizes if one.says_events]
    if len(named) == 1 and not answers and not named[0].may_be_share:
        events, others = named[0].term, [one.term for one in sizes if one not in named]
        trials = [*others, f"{events} + {others[0]}"] if len(others) == 1 else others
        question = f"'{named[0].name}' counts the events. Out of how many: a column, or a sum, a + b?"
    else:
        events, trials = proposal.ask([one.term for one in counts], question), [one.term for one in sizes]
    return Response(events, proposal.ask(trials, question), counts)


def _from_shares(shares: list[Profile], totals: list[Profile], proposal: Proposal) -> Response:
    total = proposal.one_of([one.term for one in totals], "Which column counts the trials?")
    usable = [one for one in shares if not np.isnan(one.column.rough_numbers).all()]
    rebuilt = [
        f"round({one.term} * {whole.term}{f' / {base}' if base > 1 else ''})"
        for one in usable
        for whole in totals
        for base in _bases(one)
    ]
    question = (
        "No column is named as a count of events, but there is a percentage or rate in "
        f"{quoted(one.name for one in shares)}. Should counts be rebuilt from it? They are then "
        "only as exact as it was rounded."
    )
    if not usable:
        question = (
            f"Which column counts the events? The cells of {quoted(one.name for one in shares)} seem to "
            "start with a percentage. Put the counts in a column of their own."
        )
    return Response(proposal.ask(rebuilt, question), total, [*shares, *totals])


def _bases(share: Profile) -> list[int]:
    """What a rate is out of: as its name says, or else each usual base that its values allow."""
    name = share.name.casefold().replace("_", " ")
    if per := re.search(r"(?:per|/) ?(\d(?:[,. ]?\d)*) ?(k\b)?", name):
        return [int(re.sub(r"\D", "", per[1])) * (1000 if per[2] else 1)]
    for base, said in BASES.items():
        if re.search(said, name):
            return [base]
    largest = np.nanmax(share.values)
    return [1] if largest <= 1 else [base for base in (100, 1000) if base >= largest] + [100_000]
