"""What an entry with parts has in place of a fit and a report."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr

from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.settings import Analysis
from ratepool.workflow.history import read_summary
from ratepool.workflow.job import Job
from ratepool.workflow.manifest import read_manifest
from ratepool.workflow.slots import Slot, entry_of

if TYPE_CHECKING:
    from ratepool.reporting.report import Report


def list_of_fits(job: Job) -> xr.DataTree:
    """The entry's own posterior.nc holds no draws. It says where they are."""
    slots = [slot for slot in job.slots if not slot.reason]
    columns = {key: ("part", [getattr(slot, key) for slot in slots]) for key in ("folder", "fit_key")}
    return xr.DataTree.from_dict({"parts": xr.Dataset(columns, {"part": [slot.name for slot in slots]})})


def write_overview(job: Job, folder: Path) -> tuple[Report, dict[str, Any]]:
    """Write its files, and return it with what the entry's summary keeps of the parts."""
    # Imported here, since the fit has no use for them.
    from ratepool.reporting.overview import Finished, Unfinished
    from ratepool.reporting.overview.general import overview
    from ratepool.reporting.overview.write import write_page

    settings, jobs = job.entry.settings(), {part.name: part for part in job.parts}
    parts: list[Finished | Unfinished] = []
    for slot in job.slots:
        names = (slot.name, slot.title, slot.main, slot.variant, slot.values)
        part = jobs.get(slot.folder)
        if part and (summary := read_summary(part.folder, part.key)):
            link = f"{part.folder.relative_to(job.folder).as_posix()}/report.html"
            summary |= {"model_key": slot.model_key}
            parts.append(Finished(*names, part.entry.settings(), summary, part.folder, _tables(part), link))
        else:
            parts.append(Unfinished(*names, slot.reason, _settings_if_sound(job, slot)))
    made = overview(parts, KINDS[settings.model].overview(parts, settings))
    write_page(made, settings.title or settings.name, job.notes, folder)
    return made, {"parts": [asdict(slot) for slot in job.slots], "notes": job.notes}


def _settings_if_sound(job: Job, slot: Slot) -> Analysis | None:
    try:
        return entry_of(job.entry, slot).settings()
    except InputError:
        return None


def _tables(part: Job) -> list[str]:
    """By its manifest, since the folder may hold the user's tables too."""
    manifest = read_manifest(part.folder)
    files = map(Path, manifest.files if manifest else ())
    return [file.stem for file in files if file.parent.name == "tables"]
