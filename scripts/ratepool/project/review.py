"""The config proposed for a Cochrane review's file."""

from collections import Counter

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.revman.choice import EVERY_OUTCOME
from ratepool.designs.meta.revman.review import read_review
from ratepool.project.proposal import Proposal
from ratepool.settings import Source


def whole_review(source: Source) -> Proposal:
    review = read_review(source)
    assert review
    outcomes = review.outcomes
    measures = Counter(Measure(one.reading.layout.measure).words for one in outcomes if not one.has_no_events)
    counted = ", ".join(f"{words} ({count:,})" for words, count in measures.most_common())
    size = f"{len(outcomes):,} outcomes" if outcomes[1:] else "1 outcome"
    assumptions = [
        f"The file is a RevMan export with {size}. Each is a part, named by its number. For one alone, set "
        f"revman_outcome: {outcomes[0].number}",
        f"Each takes its authors' measure, as far as the file shows it: {counted or 'none'}.",
    ]
    if apart := sum(one.is_kept_apart and not one.has_no_events for one in outcomes):
        assumptions.append(
            f"In {apart:,} of them the authors kept the subgroups apart, so each subgroup is a part."
        )
    assumptions.append(
        f"An outcome can have settings of its own, as in parts: {{'{outcomes[0].number}': {{event_is: bad}}}}"
    )
    return Proposal({"model": "meta", "revman_outcome": EVERY_OUTCOME}, assumptions)
