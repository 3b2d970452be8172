"""The analyses that an entry with parts or variants stands for, and the settings of each."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from ratepool.config import Entry
from ratepool.limits import MAX_ANALYSES
from ratepool.parts import MAIN, SPLITTING_KEYS, Part, folder_names, merged, spoken
from ratepool.problems import InputError, raise_if_any, suggestion
from ratepool.settings import Analysis
from ratepool.workflow.files import PARTS


@dataclass(frozen=True)
class Slot:
    """A part, or a variant of one. The entry's summary keeps these, so a current entry needs no reading."""

    name: str  # such as 1.2, or "1.2: low risk" for a variant
    main: str  # the name of its main analysis
    variant: str  # empty for a main analysis
    title: str
    values: dict[str, str]  # of the columns of `each`
    implied: dict[str, Any]  # the settings that the config does not state
    reason: str = ""  # why it is not analysed, for readers
    folder: str = ""  # under results/
    rows: int = 0
    fit_key: str = ""
    model_key: str = ""  # the same without the folder, so that a repeat of another part shows
    data_key: str = ""


def slots_of(entry: Entry, settings: Analysis, parts: dict[tuple[str, ...], Part]) -> list[Slot]:
    """Each part and then its variants. Parts are keyed by their values of `each`, or else by their name."""
    known = dict.fromkeys(name for values, part in parts.items() for name in (part.name, *values))
    raise_if_any(
        f"parts: there is no part '{name}'. {suggestion(name, known)}"
        for name in settings.parts
        if name not in known
    )
    slots, is_alone = [], [part.name for part in parts.values()] == [MAIN]
    for values, part in parts.items():
        by_column = dict(zip(settings.each_columns, values, strict=False))
        main = Slot(part.name, part.name, "", part.title, by_column, part.settings, part.reason)
        own = _own_settings(entry, main)
        main = replace(main, title=_last_title(own) or part.title)
        slots.append(main)
        for variant, changes in ({} if part.reason else _variants(entry, own)).items():
            name = variant if is_alone else f"{part.name}: {variant}"
            slots.append(replace(main, name=name, variant=variant, title=_last_title([changes])))
        if len(slots) > MAX_ANALYSES:
            raise InputError(f"Its parts and variants come to more than the limit of {MAX_ANALYSES:,}.")
    names = [slot.name for slot in slots]
    raise_if_any(
        f"Two of its parts would both be called '{name}'. Rename a value or a variant."
        for name, uses in Counter(names).items()
        if uses > 1
    )
    folders = [f"{settings.name}/{PARTS}/{folder}" for folder in folder_names(names)]
    return [replace(slot, folder=folder) for slot, folder in zip(slots, folders, strict=True)]


def entry_of(entry: Entry, slot: Slot) -> Entry:
    """The plain entry that makes this analysis."""
    own = _own_settings(entry, slot)
    changes = [slot.implied, *own, _variants(entry, own).get(slot.variant) or {}]
    shared = {key: value for key, value in entry.typed.items() if key not in SPLITTING_KEYS}
    typed = merged(shared, *changes, {"variants": None})
    if slot.values:
        rules = {column: {"exactly": value} for column, value in slot.values.items()}
        typed["select"] = typed.get("select", {}) | rules
    whole = entry.typed.get("title") or entry.typed["name"]
    typed["title"] = f"{whole}: {spoken(slot.name, slot.values)}" + (f" ({slot.title})" if slot.title else "")
    return replace(entry, typed=typed)


def _own_settings(entry: Entry, slot: Slot) -> list[dict[str, Any]]:
    """Those given for any of its values, and then those given for its whole name."""
    given = entry.typed.get("parts", {})
    return [given[name] for name in dict.fromkeys([*slot.values.values(), slot.main]) if name in given]


def _variants(entry: Entry, own: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The entry's and the part's own, which replace those of the same name. A null drops one."""
    variants = dict(entry.typed.get("variants", {}))
    for block in own:
        variants |= block.get("variants") or {}
    return {name: changes for name, changes in variants.items() if changes is not None}


def _last_title(blocks: list[dict[str, Any]]) -> str:
    return next((block["title"] for block in reversed(blocks) if block.get("title")), "")
