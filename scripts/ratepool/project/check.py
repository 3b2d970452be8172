"""`ratepool check`: what each analysis read, in figures that the user can compare with the file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ratepool.config import CONFIG, read_config
from ratepool.problems import Caution, InputError
from ratepool.settings import Analysis
from ratepool.workflow.loading import Split, load_entry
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
        if isinstance(found, Split):
            yield from _parts_lines(settings, found)
            left_out += sum(bool(slot.reason) for slot, _ in found.analyses)
        else:
            yield _heading(settings, f"{len(found.data.rows):,} rows")
            yield from _data_lines(found.data)
    yield (
        f"No problems found, but {left_out:,} of the parts cannot be analysed."
        if left_out
        else "No problems found."
    )


def _heading(settings: Analysis, size: str) -> str:
    return f"{settings.name} ({settings.model}): {size}" + (f" from {settings.data}" if settings.data else "")


def _parts_lines(settings: Analysis, split: Split) -> Iterator[str]:
    yield _heading(settings, "1 part" if len(split.analyses) == 1 else f"{len(split.analyses):,} parts")
    usual = 0
    for slot, loaded in split.analyses:
        if slot.reason:
            yield from (f"  {slot.name}: not analysed. {problem}" for problem in loaded.problems)
            continue
        cautions = [note for note in loaded.data.notes if isinstance(note, Caution)]
        usual += not cautions
        if cautions or usual <= MOST_PARTS:
            yield " ".join([f"  {slot.name}: {len(loaded.data.rows):,} rows.", *cautions])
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
