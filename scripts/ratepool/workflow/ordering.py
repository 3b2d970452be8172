"""An entry to its job: from its data or, so that none are parsed, from a summary that is current."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ratepool.config import Entry
from ratepool.settings import Analysis, StanAnalysis
from ratepool.workflow import keys
from ratepool.workflow.dates import dated
from ratepool.workflow.history import Summary
from ratepool.workflow.inputs import Inputs, inputs_of
from ratepool.workflow.job import Job
from ratepool.workflow.slots import Slot, entry_of


def entry_provenance(entry: Entry) -> dict[str, Any]:
    every = entry.every_settings()
    files = {path.name for path in keys.input_files(*every)}
    blocks = {key: _with_paths(getattr(every[0], key), files) for key in ("parts", "variants")}
    return _provenance(every[0].model_copy(update=blocks), keys.input_hashes(*every))


def job_from_summary(entry: Entry, provenance: dict[str, Any], summary: Summary) -> Job:
    slots = [Slot(**slot) for slot in summary.get("parts", [])]
    return _entry_job(entry, provenance, summary["fit_key"], summary["rows"], slots, summary.get("notes", []))


def job_from_data(entry: Entry, provenance: dict[str, Any]) -> Job:
    # These are slow to import.
    from ratepool.workflow.data_key import data_key
    from ratepool.workflow.loading import SplitEntry, load_entry

    found = load_entry(entry)
    if not isinstance(found, SplitEntry):
        fit_key = keys.fit_key(entry.settings(), found.data.model_input)
        return _entry_job(entry, provenance, fit_key, len(found.data.rows), [], [])
    slots = []
    for slot, loaded in found.analyses:
        if loaded.settings and not slot.reason:
            model_key = keys.fit_key(loaded.settings, loaded.data.model_input)
            fit_key = keys.part_fit_key(slot.folder, model_key)
            as_read = data_key(loaded.data) or keys.digest(provenance["data"])
            slot = replace(
                slot, rows=len(loaded.data.rows), fit_key=fit_key, model_key=model_key, data_key=as_read
            )
        slots.append(slot)
    fit_key = keys.digest([slot.fit_key for slot in slots if slot.fit_key])
    return _entry_job(entry, provenance, fit_key, sum(slot.rows for slot in slots), slots, found.notes)


def _with_paths(typed: Any, files: set[str]) -> Any:
    """Text that names an input file becomes a path, so that provenance drops its folders as for any other."""
    if isinstance(typed, dict):
        return {key: _with_paths(value, files) for key, value in typed.items()}
    return Path(typed) if isinstance(typed, str) and Path(typed).name in files else typed


def _provenance(settings: Analysis, files: Sequence[object]) -> dict[str, Any]:
    return {
        "name": settings.name,
        "seed": settings.seed,
        "settings": keys.resolved_settings(settings),
        "data": files,
        **keys.report_software(settings.model),
    }


def _entry_job(
    entry: Entry, provenance: dict[str, Any], fit_key: str, rows: int, slots: list[Slot], notes: list[str]
) -> Job:
    every = entry.every_settings()
    files = zip(provenance["data"], keys.input_files(*every), strict=True)
    return replace(
        _job(every[0].name, entry, every[0], provenance, fit_key, rows),
        saved={listed["file"]: dated(path.stat().st_mtime) for listed, path in files if path.exists()},
        inputs=inputs_of(*every),
        slots=slots,
        notes=notes,
        parts=[_part_job(entry_of(entry, slot), slot) for slot in slots if not slot.reason],
    )


def _part_job(entry: Entry, slot: Slot) -> Job:
    """A part's report depends on its data as they were read, and so not on the rows of other parts."""
    settings = entry.settings()
    provenance = _provenance(settings, keys.input_names(settings))
    provenance |= {"part": slot.name, "data_key": slot.data_key}
    return _job(slot.folder, entry, settings, provenance, slot.fit_key, slot.rows)


def _job(
    name: str, entry: Entry, settings: Analysis, provenance: dict[str, Any], fit_key: str, rows: int
) -> Job:
    sampler = settings.sampler if isinstance(settings, StanAnalysis) else None
    chains, draws = (sampler.chains, sampler.chains * sampler.draws) if sampler else (1, 0)
    key = keys.digest(provenance)
    return Job(name, entry, provenance, key, fit_key, rows, chains, draws, {}, Inputs([], [], []))
