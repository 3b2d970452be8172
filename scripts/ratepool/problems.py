"""Mistakes in a user's config or data, gathered so that one run reports them all."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches

MOST_NAMED = 12  # in one sentence


class InputError(Exception):
    """Problems that the user can mend. Each is a whole message, shown without a traceback."""

    def __init__(self, *problems: str) -> None:
        super().__init__("\n".join(problems))
        self.problems = problems

    def __reduce__(self) -> tuple[type[InputError], tuple[str, ...]]:
        return type(self), self.problems


class Caution(str):
    """A note on the data that qualifies the answer, and so stands beside it."""


class Mistake(str):
    """A problem that no more data would mend, such as a misspelt column. It stops an entry with parts too."""


class BadCell(str):
    """A problem with particular rows of a file."""


def raise_if_any(problems: Iterable[str]) -> None:
    if distinct := list(dict.fromkeys(problems)):
        raise InputError(*distinct)


def placed(noun: str, places: Mapping[str, Sequence[str]]) -> list[str]:
    """Each problem once, after the first of the analyses or parts that have it."""
    lines = []
    for problem, (first, *others) in places.items():
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"{noun} {first!r}{more}: {problem}")
    return lines


def quoted(names: Iterable[str], conjunction: str = "and") -> str:
    """As in "'a', 'b' and 'c'". Beyond a dozen, the rest are only counted."""
    words = [f"'{name}'" for name in names]
    if more := len(words[MOST_NAMED:]):
        words[MOST_NAMED:] = [f"{more:,} more"]
    *others, last = words or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest of `known`, or lists them where none is near."""
    by_folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(word.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    listed = [f"'{name}'" for name in by_folded.values()]
    if not listed:
        return "There is none to choose from."
    ending = ", ..." if len(listed) > MOST_NAMED else "."
    return f"The choices are {', '.join(listed[:MOST_NAMED])}{ending}"
