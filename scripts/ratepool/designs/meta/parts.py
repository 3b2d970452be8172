"""A RevMan export of a whole review, cut into its outcomes."""

from collections.abc import Iterator

from ratepool.designs.meta.revman.choice import choose, is_whole_review, selected
from ratepool.designs.meta.revman.exports import SUBGROUP
from ratepool.designs.meta.revman.outcomes import Outcome
from ratepool.designs.meta.revman.review import read_review
from ratepool.designs.meta.revman.studies import KEPT_APART
from ratepool.designs.meta.source import MetaSource
from ratepool.limits import MAX_SUBGROUPS
from ratepool.parts import Part


def split(settings: MetaSource) -> list[Part]:
    names_its_columns = settings.outcome and not settings.revman_outcome
    if names_its_columns or not (review := read_review(settings)):
        return []
    outcomes = selected(review, settings)
    if not is_whole_review(outcomes, settings):
        outcome, subgroup = choose(outcomes, settings)
        return list(_parts(outcome, settings)) if outcome.is_kept_apart and not subgroup else []
    return [part for outcome in outcomes for part in _parts(outcome, settings)]


def _parts(outcome: Outcome, settings: MetaSource) -> Iterator[Part]:
    """The outcome and then, if its own analysis cannot show them, each of its subgroups."""
    own, has_subgroups = {"revman_outcome": outcome.number}, len(outcome.subgroups) > 1
    if outcome.has_no_events:
        yield Part(outcome.number, outcome.name, own, "No study had an event in either arm.")
        return
    is_plain = has_subgroups and outcome.has_a_subgroup_for_each_study and not outcome.is_kept_apart
    is_plain = is_plain and len(outcome.subgroups) <= MAX_SUBGROUPS
    if is_plain and not settings.subgroups:
        own["subgroups"] = SUBGROUP
    yield Part(outcome.number, outcome.name, own, KEPT_APART if outcome.is_kept_apart else "")
    if has_subgroups and not is_plain:
        for number in outcome.subgroups:
            yield Part(number, outcome.title(number), {"revman_outcome": number})
