"""Parses a file once, however many parts read it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ratepool.settings import Source

_parsed: ContextVar[dict[tuple, Any] | None] = ContextVar("parsed", default=None)


@contextmanager
def reading_once() -> Iterator[None]:
    """Inside this, a file is parsed once for each set of wanted columns, however many parts read it."""
    token = _parsed.set({})
    try:
        yield
    finally:
        _parsed.reset(token)


def once[T](key: tuple, make: Callable[[], T]) -> T:
    """What `make` gives. Inside `reading_once`, it is called once for each key."""
    if (parsed := _parsed.get()) is None:
        return make()
    if key not in parsed:
        parsed[key] = make()
    return parsed[key]


def file_key(source: Source) -> tuple:
    """The settings on which a file's cells depend."""
    return source.data, source.sheet, source.encoding, source.header_row
