"""`ratepool check`: what each analysis read, in figures that the user can compare with the file."""

from collections.abc import Iterator
from pathlib import Path

from ratepool.config import CONFIG
from ratepool.problems import InputError
from ratepool.workflow.plan import load_project

MOST_COLUMNS = 12


def check_project(config: Path) -> Iterator[str]:
    if config.is_dir():
        config /= CONFIG
    if not config.exists():
        raise InputError(f"There is no {config}. `ratepool init .` starts a project here.")
    for settings, data in load_project(config):
        source = f" from {settings.data}" if settings.data else ""
        yield f"{settings.name} ({settings.model}): {len(data.rows):,} rows{source}"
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
    yield "No problems found."
