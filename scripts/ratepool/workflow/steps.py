"""The two jobs of an entry. An analysis takes the same steps whether it is a whole entry or a part."""

import logging
import math
from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial
from typing import Any

from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.reading.caching import reading_once
from ratepool.settings import Analysis
from ratepool.workflow.dates import fitted_on, today
from ratepool.workflow.files import FOLDERS, FORMAT_VERSION, atomically, is_part, write_record
from ratepool.workflow.history import SUMMARY
from ratepool.workflow.job import Job
from ratepool.workflow.kept_rows import save_rows
from ratepool.workflow.keys import input_hashes
from ratepool.workflow.manifest import is_current, publishing
from ratepool.workflow.seal import NOTE, seal, sealed_key
from ratepool.workflow.shelter import shelter
from ratepool.workflow.workers import do_parts

# The slow imports are inside the functions, since they must follow the job's choice of BLAS threads.
Step = Callable[[Job, Analysis, Any, int], None]
log = logging.getLogger("ratepool")


def fit(job: Job, threads: int, forced: Collection[str]) -> None:
    log.debug(f"fitting with {threads} threads")
    job.entry.kind.import_fitter()
    due = [part for part in job.parts if part.name in forced or sealed_key(part.posterior) != part.fit_key]
    _take(_fit_one, job, due, threads, "fitted")
    if job.slots:
        from ratepool.workflow.overview import list_of_fits

        _save_fit(job, list_of_fits(job))


def report(job: Job, threads: int, forced: Collection[str]) -> None:
    shelter(job.folder)  # Snakemake has just deleted the links
    log.debug(f"writing the report with {threads} threads")
    job.entry.kind.import_reporting()
    due = [part for part in job.parts if part.name in forced or not is_current(part.folder, part.key)]
    _take(_report_one, job, [part for part in due if part.posterior.exists()], threads, "reported")
    if job.slots:
        from ratepool.workflow.overview import write_overview

        with publishing(job.folder, job.key) as folder:
            made, outline = write_overview(job, folder)
            write_record(folder / "provenance.json", job.provenance | {"fit_key": job.fit_key})
            write_record(folder / SUMMARY, _summary(job, job.entry.settings(), made, "") | outline)
    for name in FOLDERS:  # Snakemake expects both, though a report may have no figure
        (job.folder / name).mkdir(exist_ok=True)


def _take(step: Step, job: Job, due_parts: list[Job], threads: int, verb: str) -> None:
    """The step for the entry itself or, if it has parts, for those that are due."""
    tasks = {}
    with reading_once():
        for one in due_parts if job.slots else [job]:
            settings = one.entry.settings()
            task = partial(step, one, settings, KINDS[settings.model].load(settings))
            tasks[one.provenance.get("part", one.name)] = task
    if input_hashes(*job.entry.every_settings()) != job.provenance["data"]:
        raise InputError("Its data changed during this run. Run again.")
    if job.slots:
        do_parts(tasks, threads, verb)
    else:
        tasks[job.name](threads)


def _fit_one(job: Job, settings: Analysis, data: Any, threads: int) -> None:
    _save_fit(job, KINDS[settings.model].fit(data.model_input, settings, threads))


def _save_fit(job: Job, tree: Any) -> None:
    tree.attrs.update(fit_key=job.fit_key, format_version=FORMAT_VERSION, checksum=NOTE, fitted_on=today())
    if is_part(job.name):
        tree.attrs["folder"] = job.name  # which tells it from a user's copy, once the part is gone
    with atomically(job.posterior) as unfinished:
        # Through memory, since HDF5 crashes if the disk fills while it compresses.
        unfinished.write_bytes(tree.to_netcdf(engine="h5netcdf", encoding=_compression(tree)))
        seal(unfinished, job.fit_key)


def _compression(tree: Any) -> dict[str, dict[str, Any]]:
    """Small arrays would gain nothing, and large ones take too long."""
    return {
        group.path: {
            name: {"zlib": True, "complevel": 1, "shuffle": True, "chunksizes": values.shape}
            for name, values in group.to_dataset(inherit=False).variables.items()
            if 1000 <= values.size <= 1_000_000 and values.dtype.kind in "biuf"
        }
        for group in tree.subtree
    }


def _report_one(job: Job, settings: Analysis, data: Any, threads: int) -> None:
    import xarray

    from ratepool.reporting.checks.verdict import attempts
    from ratepool.reporting.page import Frame
    from ratepool.reporting.write import write_report

    if sealed_key(job.posterior) != job.fit_key:
        raise InputError(f"{job.posterior} is not the whole fit of these inputs. Run again.")
    tree = xarray.load_datatree(job.posterior, engine="h5netcdf")
    made = KINDS[settings.model].report(data, tree, settings)
    provenance = job.provenance | {
        "fit_key": job.fit_key,
        "fit_seconds": float(tree.attrs["fit_seconds"]),
        "attempts": attempts(tree),
        "notes": data.notes,
    }
    summary = _summary(job, settings, made, save_rows(data.rows, job.name))
    with publishing(job.folder, job.key) as folder:
        frame = Frame(fitted_on(tree), job.name, settings.interval)
        write_report(made, summary["title"], data.notes, folder, threads, frame)
        write_record(folder / "provenance.json", provenance)
        write_record(folder / SUMMARY, summary)


def _summary(job: Job, settings: Analysis, made: Any, rows_file: str) -> dict[str, Any]:
    return {
        "title": settings.title or settings.name,
        "settings": job.provenance["settings"],
        "software": {part: job.provenance[part] for part in ("code", "versions")},
        "fit_key": job.fit_key,
        "rows": job.rows,
        "rows_file": rows_file,
        **findings(made),
    }


def findings(made: Any) -> dict[str, Any]:
    """What a summary keeps of a report."""
    return {
        "verdict": asdict(made.verdict),
        "answer": made.answer,
        "alarms": made.alarms,
        "misfits": made.misfits,
        "headlines": [
            asdict(headline) | {"value": _finite(headline.value), "mcse": _finite(headline.mcse)}
            for headline in made.headlines
        ],
        "conclusions": made.conclusions,
    }


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if math.isfinite(value) else None
