"""The meta-analysis's templates, with the phrases that all of them may use."""

from ratepool.designs.meta.reporting import words
from ratepool.reporting.prose import Prose

PHRASES = (
    words.article,
    words.capitalised,
    words.chance,
    words.p_value,
    words.per_so_many,
    words.side,
    words.so_many,
    words.studies,
)


def prose(name: str) -> Prose:
    return Prose(__file__, name, **{phrase.__name__: phrase for phrase in PHRASES})
