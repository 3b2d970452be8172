"""`ratepool check`: what each analysis read, in figures that the user can compare with the file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ratepool.config import CONFIG, read_config
from ratepool.problems import Caution, InputError
from ratepool.settings import Analysis
from ratepool.workflow.loading import SplitEntry, load_entry
from ratepool.workflow.plan import for_each_entry

MOST_COLUMNS = 12
MOST_PARTS = 20  # of those with nothing to remark on


def check_project(config: Path) -> Iterator[str]:
    if config.is_dir():
        config /= CONFIG
    if not config.exists():
        raise InputError(f"There is no {config}. `ratepool init .` starts a project here.")
    left_out = 0
    for settings, found in for_each_entry(read_config([config]), lambda it: (it.settings(), load_entry(it))):
        if isinstance(found, SplitEntry):
            yield from _parts_lines(settings, found)
            left_out += len(_left_out(found))
        else:
            yield _heading(settings, _rows(found.data))
            yield from _data_lines(found.data)
    yield (
        f"No problems found, but {left_out:,} of the parts cannot be analysed."
        if left_out
        else "No problems found."
    )


def parts_summary(split: SplitEntry) -> str:
    analysed, left_out = sum(not slot.reason for slot, _ in split.analyses), len(_left_out(split))
    more = f" {left_out:,} more cannot be made, and `ratepool check` says why." if left_out else ""
    return f"It gives {analysed:,} {'analysis' if analysed == 1 else 'analyses'}.{more}"


def _left_out(split: SplitEntry) -> set[str]:
    """The parts with no estimate, but for one such as 7.1 whose own parts, 7.1.1 and so on, have theirs."""
    analysed = [slot for slot, _ in split.analyses if not slot.reason and not slot.values]
    divided = {slot.name.rpartition(".")[0] for slot in analysed if not slot.variant}
    return {slot.name for slot, _ in split.analyses if slot.reason and slot.main not in divided}


def _rows(data: Any) -> str:
    return "1 row" if len(data.rows) == 1 else f"{len(data.rows):,} rows"


def _heading(settings: Analysis, size: str) -> str:
    return f"{settings.name} ({settings.model}): {size}" + (f" from {settings.data}" if settings.data else "")


def _parts_lines(settings: Analysis, split: SplitEntry) -> Iterator[str]:
    yield _heading(settings, "1 part" if len(split.analyses) == 1 else f"{len(split.analyses):,} parts")
    usual, left_out = 0, _left_out(split)
    for slot, loaded in split.analyses:
        if slot.reason:
            state = "not analysed" if slot.name in left_out else "in parts"
            yield from (f"  {slot.name}: {state}. {problem}" for problem in loaded.problems)
            continue
        cautions = [note for note in loaded.data.notes if isinstance(note, Caution)]
        usual += not cautions
        if cautions or usual <= MOST_PARTS:
            yield " ".join([f"  {slot.name}: {_rows(loaded.data)}.", *cautions])
    if usual > MOST_PARTS:
        yield f"  And {usual - MOST_PARTS:,} more, with nothing to remark on."
    yield from (f"  Note: {note}" for note in split.notes)
    slot, first = next((slot, loaded) for slot, loaded in split.analyses if not slot.reason)
    yield f"  As read for {slot.name}:"
    yield from (f"  {line}" for line in _data_lines(first.data))


def _data_lines(data: Any) -> Iterator[str]:
    encoder = getattr(data, "encoder", None)
    for name, column in list(data.rows.items())[:MOST_COLUMNS]:
        if encoder and name in encoder.first_years:
            first, last = (encoder.written(name, value, 0) for value in (column.min(), column.max()))
            yield f"  {name}: {first} to {last}"
        elif column.dtype.kind in "iuf":
            total = f", {column.sum():,} in all" if column.dtype.kind != "f" else ""
            yield f"  {name}: {column.min():,.7g} to {column.max():,.7g}{total}"
        else:
            yield f"  {name}: {column.nunique():,} different values"
    yield from (f"  Note: {note}" for note in data.notes)
