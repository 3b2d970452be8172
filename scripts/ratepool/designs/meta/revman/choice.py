"""Which of a review's outcomes a config asks for."""

import numpy as np

from ratepool.designs.meta.revman.outcomes import Outcome
from ratepool.designs.meta.revman.review import Review
from ratepool.designs.meta.source import MetaSource
from ratepool.problems import InputError, Mistake
from ratepool.reading.spelling import fold
from ratepool.reading.table import file_key, once

EVERY_OUTCOME = "all"
MOST_NAMED = 12


def selected(review: Review, source: MetaSource) -> list[Outcome]:
    """The outcomes in which `select` keeps a row. Its values may be anywhere in the review."""

    def select() -> list[Outcome]:
        table = review.table.copy_for(source)
        table.select(source.select)
        table.raise_problems()
        is_kept = np.zeros(review.table.row_numbers.max() + 1, dtype=bool)
        is_kept[table.row_numbers] = True
        outcomes = [outcome.among(is_kept[outcome.table.row_numbers]) for outcome in review.outcomes]
        return [outcome for outcome in outcomes if outcome.selected.any()]

    rules = source.model_dump_json(include={"select", "missing", "suppressed", "decimal"})
    return once(("selected", file_key(source), rules), select) if source.select else review.outcomes


def is_whole_review(outcomes: list[Outcome], source: MetaSource) -> bool:
    if source.revman_outcome is None:
        return len(_without_a_choice(outcomes)) > 1
    return fold(source.revman_outcome) == EVERY_OUTCOME


def choose(outcomes: list[Outcome], source: MetaSource) -> tuple[Outcome, str | None]:
    """The outcome, and the number of its subgroup if the choice is of one."""
    place, choice = outcomes[0].table.place, fold(source.revman_outcome or EVERY_OUTCOME)
    if choice == EVERY_OUTCOME:
        named = outcomes if source.revman_outcome else _without_a_choice(outcomes)
    else:
        named = [one for one in outcomes if f"{choice}.".startswith(f"{one.number}.")]
        if named and choice in named[0].subgroups:
            return named[0], choice
        named = [one for one in named or outcomes if choice in (one.number, fold(one.name))]
    if not named:
        lacking = f"studies for the outcome '{source.revman_outcome}'."
        if source.select:  # no mistake, since a variant may leave an outcome no study
            raise InputError(f"revman_outcome: {place} has no selected {lacking}")
        raise InputError(Mistake(f"revman_outcome: {place} has no {lacking} It has {_listed(outcomes)}."))
    if len(named) > 1:
        raise InputError(
            f"{place} has the outcomes {_listed(named)}. Choose one, as in revman_outcome: {named[0].number}"
        )
    return named[0], None


def _without_a_choice(outcomes: list[Outcome]) -> list[Outcome]:
    """A file's only dichotomous outcome needs no naming."""
    counted = [one for one in outcomes if one.reading.layout.outcome == "counts"]
    return counted if len(counted) == 1 else outcomes


def _listed(outcomes: list[Outcome]) -> str:
    more = len(outcomes) - MOST_NAMED
    return ", ".join(map(str, outcomes[:MOST_NAMED])) + (f" and {more:,} more" if more > 0 else "")
