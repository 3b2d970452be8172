"""The templates of an accuracy report, with the phrases that all of them may use."""

from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting import phrases
from ratepool.reporting.prose import Prose


def prose(name: str) -> Prose:
    return phrases.prose(__file__, name, MEASURES=MEASURES)
