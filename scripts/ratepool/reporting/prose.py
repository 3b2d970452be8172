"""The reports' paragraphs, which live in templates: a macro for each, in a `prose` folder beside the code."""

from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import jinja2

from ratepool.reporting import numbers

_in_use: list[Prose] = []


class Prose:
    """`Prose(__file__, "answer").opening(...)` calls that macro of prose/answer.jinja, and gives plain text.

    Line breaks and indents in a template are single spaces in the text. Templates can use `numbers`, and
    the `helpers` by their names.
    """

    def __init__(self, beside: str, name: str, /, **helpers: Any) -> None:
        self._folder, self._name = Path(beside).with_name("prose"), f"{name}.jinja"
        self._helpers = helpers
        _in_use.append(self)

    @cached_property
    def _macros(self) -> Any:
        return _environment(self._folder).get_template(self._name).make_module(self._helpers)

    def __getattr__(self, macro: str) -> Callable[..., str]:
        if macro.startswith("_"):
            raise AttributeError(macro)
        render = getattr(self._macros, macro)

        def paragraph(*values: Any, **named: Any) -> str:
            return " ".join(filter(None, (line.strip(" ") for line in render(*values, **named).split("\n"))))

        return paragraph


def compile_prose() -> None:
    """Of every module that has been imported. Otherwise each template is compiled on its first use."""
    for prose in _in_use:
        _environment(prose._folder).get_template(prose._name)


@cache
def _environment(folder: Path) -> jinja2.Environment:
    """Nothing is escaped here, since the page escapes all text."""
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(folder), undefined=jinja2.StrictUndefined)
    environment.globals["numbers"] = numbers
    return environment
