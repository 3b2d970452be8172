"""The blocks of settings under an entry's `parts` and `variants`, and the mistakes in them."""

from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from ratepool.explaining import explain
from ratepool.parts import MAIN, SPLITTING_KEYS, merged
from ratepool.settings import Analysis, as_list
from ratepool.yaml_text import Location

SHARED_KEYS = ("name", "model", "each", "parts")  # by all that one entry stands for


def overrides(typed: dict[str, Any]) -> Iterator[tuple[Location, dict[str, Any], dict[str, Any]]]:
    """Each block's place in the entry, the block, and the settings that it makes of the entry's."""
    shared = {key: value for key, value in typed.items() if key not in SPLITTING_KEYS}
    for name, block in typed.get("variants", {}).items():
        yield ("variants", name), block, merged(shared, block)
    for part, block in typed.get("parts", {}).items():
        own = merged(shared, block)
        yield ("parts", part), block, own
        variants = block.get("variants")
        for name, inner in variants.items() if isinstance(variants, dict) else ():
            if isinstance(inner, dict):
                yield ("parts", part, "variants", name), inner, merged(own, inner)


def override_problems(typed: dict[str, Any], settings: type[Analysis]) -> Iterator[tuple[Location, str]]:
    """Of an entry that is otherwise valid."""
    faulty: list[Location] = []
    for place, block, changed in overrides(typed):
        if place[:2] in faulty:  # its variants would only repeat a part's mistakes
            continue
        problems = list(_misplaced(place, block, as_list(typed.get("each") or [])))
        try:
            settings.model_validate(changed)
        except ValidationError as error:
            problems = problems or explain(error, settings, changed)
        faulty += [place] if problems else []
        owner = ".".join(map(str, place))
        yield from (((*place, *at), f"in {owner}, {text}") for at, text in problems)


def _misplaced(place: Location, block: dict[str, Any], each: list[str]) -> Iterator[tuple[Location, str]]:
    is_variant = place[-2] == "variants"
    for key in (*SHARED_KEYS, "variants") if is_variant else SHARED_KEYS:
        if key in block:
            yield (key,), f"'{key}' cannot be set. It belongs to the whole analysis."
    if is_variant and str(place[-1]).strip() in (MAIN, ""):
        yield (), f"the variant needs another name: '{MAIN}' is the analysis that it varies."
    if isinstance(block.get("select"), dict):
        for column in block["select"].keys() & each:
            yield ("select", column), f"select cannot use '{column}', since `each` sets it for every part."
