"""The templates of an accuracy report, with the phrases that all of them may use."""

from collections.abc import Iterable

from ratepool.designs.accuracy.settings import MEASURES
from ratepool.designs.meta.reporting import phrases
from ratepool.reporting.numbers import listed
from ratepool.reporting.prose import Prose


def prose(name: str) -> Prose:
    return phrases.prose(__file__, name, MEASURES=MEASURES, quoted=_quoted)


def _quoted(names: Iterable[str]) -> str:
    return listed(f"“{name}”" for name in names)
