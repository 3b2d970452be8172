"""The meta-analysis's templates, with the phrases that all of them may use."""

from ratepool.designs.meta.reporting.words import chance, p_value, per_so_many, side, studies
from ratepool.reporting.prose import Prose


def prose(name: str) -> Prose:
    return Prose(
        __file__,
        name,
        chance=chance,
        p_value=p_value,
        per_so_many=per_so_many,
        side=side,
        studies=studies,
    )
