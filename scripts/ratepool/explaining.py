"""Pydantic's errors in the words of someone who typed a config."""

from collections.abc import Iterator
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from ratepool.problems import suggestion
from ratepool.yaml_text import Location

EXPECTED = {
    "dict_type": "Input should be a block of `key: value` settings",
    "model_type": "Input should be a block of `key: value` settings",
    "list_type": "Input should be a list, such as [a, b]",
    "tuple_type": "Input should be a list, such as [a, b]",
    "string_type": "Input should be one piece of text",
    "path_type": "Input should be a file's path",
    "int_parsing": "Input should be a whole number",
    "float_parsing": "Input should be a number",
    "bool_parsing": "Input should be true or false",
}


def explain(error: ValidationError, model: type[BaseModel], typed: Any) -> list[tuple[Location, str]]:
    """Pydantic's errors in the user's terms, with one message for a value that fits no arm of a union."""
    explained: dict[Location, str] = {}
    for detail in error.errors():
        location = _as_typed(detail, typed)
        explained.setdefault(location, _sentence(detail, location, model))
    inside = {location[:depth] for location in explained for depth in range(1, len(location))}
    return [(location, text) for location, text in explained.items() if location not in inside]


def _as_typed(detail: ErrorDetails, typed: Any) -> Location:
    """An error's location without the names of union arms that pydantic puts in it."""
    location: list[str | int] = []
    for step in detail["loc"]:
        is_a_position = isinstance(typed, list) and step in range(len(typed))
        if is_a_position or (isinstance(typed, dict) and step in typed):
            location.append(step)
            typed = typed[step]
    return (*location, detail["loc"][-1]) if detail["type"] == "missing" else tuple(location)


def _sentence(detail: ErrorDetails, location: Location, model: type[BaseModel]) -> str:
    key = ".".join(str(step + 1 if isinstance(step, int) else step) for step in location)
    value = detail["input"]
    if detail["type"] == "missing":
        return f"'{key}' is missing."
    if detail["type"] == "extra_forbidden":
        return f"'{key}' is not a setting. {suggestion(str(location[-1]), _keys_at(model, location[:-1]))}"
    if detail["type"] == "value_error":
        cause = str(detail["ctx"]["error"])
        return f"{key}: {cause}" if key else cause
    if value is None:
        advice = " Inside braces, quote text that holds a comma." if key.endswith(")") else ""
        return f"'{key}' has no value.{advice}"
    expected = EXPECTED.get(detail["type"], detail["msg"]).replace(" after validation", "")
    shown = f", not {value!r}" if isinstance(value, str) else ""
    return f"{key}: {expected.removeprefix('Input ')}{shown}."


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    blocks = [model]
    for step in location:
        fields = [block.model_fields[str(step)] for block in blocks if step in block.model_fields]
        blocks = [inner for field in fields for inner in _blocks_in(field.annotation)] or blocks
    return [field.alias or key for block in blocks for key, field in block.model_fields.items()]


def _blocks_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and not get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _blocks_in(argument)
