"""An entry to the data of each of its analyses. A part that cannot be analysed stops no other."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from ratepool.config import Entry
from ratepool.kinds import KINDS
from ratepool.parts import MAIN, RIVAL_KEYS, Part
from ratepool.problems import BadCell, InputError, Mistake, placed, raise_if_any
from ratepool.reading.caching import reading_once
from ratepool.reading.each import read_values
from ratepool.settings import Analysis
from ratepool.workflow.disclosure import FEWEST_PEOPLE, UNDOES_WITHHOLDING, why_disclosive
from ratepool.workflow.keys import input_files
from ratepool.workflow.slots import Slot, entry_of, slots_of

REASON_WITHHELD = "Rows are individuals, so the reason is not published. `ratepool check` gives it."


@dataclass(frozen=True)
class Loaded:
    """One analysis: its data, or else its problems in full."""

    settings: Analysis | None
    data: Any = None
    problems: tuple[str, ...] = ()

    @property
    def is_private(self) -> bool:
        return self.data is not None and bool(self.data.rows.attrs.get("private"))


@dataclass(frozen=True)
class SplitEntry:
    """An entry in parts."""

    analyses: list[tuple[Slot, Loaded]]
    notes: list[str] = field(default_factory=list)


def load_entry(entry: Entry) -> Loaded | SplitEntry:
    settings = entry.settings()
    kind, sizes, notes = KINDS[settings.model], dict[tuple[str, ...], int](), list[str]()
    with reading_once():
        if settings.each:
            sizes, notes = read_values(settings, settings.each_columns)
            parts = {values: Part(", ".join(values)) for values in sizes}
        else:
            parts = {(part.name,): part for part in kind.split(settings)}
        if not parts and not settings.variants:
            if settings.parts:
                raise InputError(
                    "parts: this analysis has no parts. Add `each`, to say which column has them."
                )
            return Loaded(settings, kind.load(settings))
        slots = slots_of(entry, settings, parts or {(MAIN,): Part(MAIN)})
        analyses = _load_all(entry, slots)
    _raise_mistakes(analyses, cells_are_the_users=bool(settings.each) or not parts)
    split = _for_readers(SplitEntry(analyses, notes), settings, sizes)
    if all(slot.reason for slot, _ in split.analyses):
        raise InputError(f"None of its parts can be analysed. {split.analyses[0][0].reason}")
    return split


def _load_all(entry: Entry, slots: list[Slot]) -> list[tuple[Slot, Loaded]]:
    analyses, main = [], Loaded(None)
    for slot in slots:
        loaded = _load(entry, slot)
        if not slot.variant:
            main = loaded
        elif unit := _unit_to_share(main, loaded):
            alike = replace(slot, implied=slot.implied | {"leave_out": unit})
            if (again := _load(entry, alike)).data is not None:
                slot, loaded = alike, again
        analyses.append((slot, loaded))
    return analyses


def _load(entry: Entry, slot: Slot) -> Loaded:
    if slot.reason:
        return Loaded(None, problems=(slot.reason,))
    settings = None
    try:
        settings = entry_of(entry, slot).settings()
        return Loaded(settings, KINDS[settings.model].load(settings))
    except InputError as error:
        return Loaded(settings, problems=error.problems)


def _unit_to_share(main: Loaded, variant: Loaded) -> str | None:
    """The `leave_out` that a rival needs, where by default it would not leave out what the main one does."""
    if main.data is None or variant.data is None or getattr(variant.settings, "leave_out", "") is not None:
        return None
    if all(getattr(main.settings, key, None) == getattr(variant.settings, key, None) for key in RIVAL_KEYS):
        return None
    wanted, own = (getattr(one.data.model_input.units, "name", "") or "rows" for one in (main, variant))
    return None if own == wanted else wanted


def _raise_mistakes(analyses: list[tuple[Slot, Loaded]], *, cells_are_the_users: bool) -> None:
    """What the user should mend stops the run, as in any entry. Too little data does not."""
    fatal = (Mistake, BadCell) if cells_are_the_users else (Mistake,)
    mains = {slot.name: loaded for slot, loaded in analyses if not slot.variant}
    working = {slot.variant for slot, loaded in analyses if loaded.data is not None}
    places = defaultdict[str, list[str]](list)
    for slot, loaded in analyses:
        own, main = loaded.settings, mains[slot.main]
        # If a variant keeps the rows of a sound analysis and works in no part, its settings are at fault.
        keeps_rows = not (own and main.settings) or own.select == main.settings.select
        is_at_fault = slot.variant not in working and main.data is not None and keeps_rows
        is_hopeless = is_at_fault or "" not in working  # the latter if no main analysis works
        for problem in loaded.problems:
            if is_hopeless or isinstance(problem, fatal):
                places[problem].append(slot.name)
    raise_if_any(placed("part", places))


def _for_readers(split: SplitEntry, settings: Analysis, sizes: dict[tuple[str, ...], int]) -> SplitEntry:
    """With each reason as it may be published, and no part that could name an individual."""
    has_people = any(loaded.is_private for _, loaded in split.analyses)
    analyses, unnamed = [], set()
    published: list[Loaded] = []  # a part and its variants so far
    for slot, loaded in split.analyses:
        may_be_people = loaded.is_private or (has_people and loaded.data is None)
        if not slot.variant:
            published = []
            if may_be_people and sizes.get(tuple(slot.values.values()), FEWEST_PEOPLE) < FEWEST_PEOPLE:
                unnamed.add(slot.name)
        if slot.main in unnamed:
            continue
        if loaded.data is None:
            reason = REASON_WITHHELD if may_be_people else _reason(loaded, settings)
            slot = replace(slot, reason=slot.reason or reason)
        elif reason := _why_unpublishable(loaded, published, settings):
            slot, loaded = replace(slot, reason=reason), Loaded(loaded.settings, problems=(reason,))
        else:
            published.append(loaded)
        analyses.append((slot, loaded))
    if not unnamed:
        return SplitEntry(analyses, split.notes)
    if 2 * len(unnamed) > len(sizes):
        raise InputError(
            f"each: rows are individuals, and most values of {' and '.join(settings.each_columns)} have "
            f"fewer than {FEWEST_PEOPLE}, so they may name people. Name a column with larger groups."
        )
    note = f"Parts with fewer than {FEWEST_PEOPLE} individuals ({len(unnamed):,}) are not analysed or named."
    return SplitEntry(analyses, [*split.notes, note])


def _why_unpublishable(loaded: Loaded, published: list[Loaded], entry: Analysis) -> str:
    if loaded.is_private and (
        reason := why_disclosive(loaded.data.rows, [one.data.rows for one in published])
    ):
        return reason
    together = [*published, loaded]
    if not published or not any(one.is_private for one in together):
        return ""
    return UNDOES_WITHHOLDING if KINDS[entry.model].gives_away([one.data for one in together]) else ""


def _reason(loaded: Loaded, entry: Analysis) -> str:
    """Its first problem, without the folders of any file."""
    reason, *others = loaded.problems
    for path in input_files(loaded.settings or entry):
        reason = reason.replace(str(path), path.name)
    return f"{reason} `ratepool check` lists {len(others):,} more." if others else reason
