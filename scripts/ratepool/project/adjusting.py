"""What a proposal for groups' rates gains from the spare columns: a period, and individuals' case mix."""

import re
from typing import Any

from ratepool.designs.rates.data import Data, load
from ratepool.designs.rates.periods import FEWEST_GUESSED, says_time
from ratepool.designs.rates.settings import Settings
from ratepool.problems import InputError, quoted
from ratepool.project import vocabulary as words
from ratepool.project.leftovers import unused
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile
from ratepool.reading.caching import reading_once
from ratepool.reading.dates import are_dates
from ratepool.settings import Source

FEWEST_ROWS = 50
MOST_LEVELS = 20  # of a factor
EVENTS_EACH = 5  # for each coefficient, and as many rows without one
WEAK_PRIOR = {"priors": {"b": "normal(0, 2.5)"}}
GROUP_TERM = " + (1 | "

Keys = dict[str, Any]


def adjust(proposal: Proposal, source: Source) -> None:
    """Nothing is added that would make a sound config fail its check."""
    used = []
    if GROUP_TERM in proposal.keys["formula"]:
        with reading_once():
            data = None if proposal.questions else _loaded(proposal.keys, source)
            trial = source if data else None
            used += _add_time(proposal, trial)
            if data.individuals if data else " | " not in proposal.keys["formula"].partition(" ~ ")[0]:
                used += _add_case_mix(proposal, trial)
    proposal.assumptions += unused(proposal.spare, used, "predictors")


def _loaded(keys: Keys, source: Source) -> Data | None:
    try:
        return load(Settings(name="proposed", data=source.data, sheet=source.sheet, **keys))
    except InputError:
        return None


def _add_time(proposal: Proposal, source: Source | None) -> list[Profile]:
    """With no `source`, the config cannot be tried yet."""
    for column in _periods(proposal.spare, proposal.group):
        keys = proposal.keys | {"time": column.name}
        if source is None or _loaded(keys, source):
            proposal.keys = keys
            proposal.assumptions.append(f"Each one's rate is followed over '{column.name}'.")
            return [column]
    return []


def _periods(columns: list[Profile], group: Profile | None) -> list[Profile]:
    """Those in which groups recur: labels with a year, then dates, then the only column of numbers."""
    named = [one for one in columns if says_time(one.name) and one.levels >= FEWEST_GUESSED]
    named = [one for one in named if not (one.column.missing.any() or (group and group.determines(one)))]
    named = [one for one in named if not one.says(f"{words.LATER} {words.EARLIER}")]
    numbers = [one for one in named if one.is_numeric]
    dates = [one for one in named if one not in numbers and are_dates(one.glimpse.column.distinct)]
    has_year = re.compile(r"(19|20)\d\d|\d\D+\d\d|\d\d\D+\d").search
    labels = [one for one in named if one not in numbers + dates and one.column.where(has_year).all()]
    return sorted(labels, key=lambda one: -one.levels) + dates + (numbers if len(numbers) == 1 else [])


def _add_case_mix(proposal: Proposal, source: Source | None) -> list[Profile]:
    named = [one for one in proposal.spare if one.levels > 1 and words.risk_factor(one.name)]
    chosen = _usable(named)
    keys = _with(proposal.keys, chosen)
    if source and chosen and not _is_sound(keys, source):
        chosen, keys = _those_that_fit(chosen, proposal.keys, source)
    proposal.keys = keys
    if chosen:
        proposal.assumptions.append(
            f"The comparison allows for case mix: {quoted(one.name for one in chosen)}, which by their names "
            "are known before treatment. Delete any that is not, and add any other that is."
        )
    else:
        proposal.assumptions.append(
            "The comparison allows for no case mix, so a group with sicker people may get an alarm. Add to "
            "the formula what is known before treatment, such as age, and nothing that may result from it."
        )
    if "priors" in keys:
        proposal.assumptions.append("The coefficients have a weak prior, as the data leave one unbounded.")
    kinds = {words.risk_factor(one.name) for one in chosen}
    if left := [one.name for one in named if words.risk_factor(one.name) not in kinds]:
        proposal.assumptions.append(
            f"Left out of the case mix, for gaps, too many levels or too little data: {quoted(left)}."
        )
    return chosen


def _usable(named: list[Profile]) -> list[Profile]:
    """The complete columns, and of those that say one thing, such as age and age band, the finest."""
    finest: dict[str, Profile] = {}
    for one in named:
        is_complete = not (one.column.missing.any() or one.has_markers)
        is_plain = one.levels <= MOST_LEVELS or one.is_all_numbers
        kind = words.risk_factor(one.name)
        if is_complete and is_plain and one.rows >= FEWEST_ROWS:
            finest[kind] = max(finest.get(kind, one), one, key=lambda column: column.levels)
    return list(finest.values())


def _those_that_fit(columns: list[Profile], start: Keys, source: Source) -> tuple[list[Profile], Keys]:
    """One by one. A level in which nobody had the event needs a prior, and is too telling to leave out."""
    chosen, keys = list[Profile](), start
    for column in columns:
        wider = keys | {"formula": _with(start, [*chosen, column])["formula"]}
        if sound := next((one for one in (wider, wider | WEAK_PRIOR) if _is_sound(one, source)), None):
            chosen, keys = [*chosen, column], sound
    return chosen, keys


def _with(keys: Keys, columns: list[Profile]) -> Keys:
    terms = " + ".join(_term(one) for one in columns) or "1"
    return keys | {"formula": keys["formula"].replace(f"~ 1{GROUP_TERM}", f"~ {terms}{GROUP_TERM}")}


def _term(column: Profile) -> str:
    """Numbers under a name such as sex or admission type are codes."""
    is_coded = column.is_all_numbers and column.levels > 2 and words.is_categorical(column.name)
    return f"factor({column.term})" if is_coded else column.term


def _is_sound(keys: Keys, source: Source) -> bool:
    if not (data := _loaded(keys, source)):
        return False
    events, (rows, coefficients) = data.model_input.events.sum(), data.model_input.design.shape
    return bool(min(events, rows - events) >= EVENTS_EACH * (coefficients - 1))
