"""The templates of an accuracy report, with the phrases that all of them may use."""

from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting.words import p_value, side, studies
from ratepool.reporting.prose import Prose


def prose(name: str) -> Prose:
    return Prose(__file__, name, MEASURES=MEASURES, p_value=p_value, side=side, studies=studies)
