"""The two jobs of an analysis."""

import logging
import math
from dataclasses import asdict
from typing import Any

from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.settings import Analysis
from ratepool.workflow.files import FOLDERS, FORMAT_VERSION, atomically, write_record
from ratepool.workflow.history import SUMMARY
from ratepool.workflow.job import Job
from ratepool.workflow.kept_rows import save_rows
from ratepool.workflow.keys import input_hashes
from ratepool.workflow.manifest import publishing
from ratepool.workflow.seal import NOTE, seal, sealed_key
from ratepool.workflow.shelter import shelter

log = logging.getLogger("ratepool")


def fit(job: Job, threads: int) -> None:
    log.debug(f"fitting with {threads} threads")
    settings, data = _load(job)
    tree = KINDS[settings.model].fit(data.model_input, settings, threads)
    tree.attrs.update(fit_key=job.fit_key, format_version=FORMAT_VERSION, checksum=NOTE)
    with atomically(job.posterior) as partial:
        tree.to_netcdf(partial, engine="h5netcdf")
        seal(partial, job.fit_key)


def report(job: Job, threads: int) -> None:
    shelter(job.folder)  # Snakemake has just deleted the links
    # Imported here since they are slow, and must follow the job's choice of BLAS threads.
    import xarray

    from ratepool.reporting.checks.verdict import attempts
    from ratepool.reporting.write import write_report

    log.debug(f"writing the report with {threads} threads")
    settings, data = _load(job)
    if sealed_key(job.posterior) != job.fit_key:
        raise InputError(f"{job.posterior} is not the whole fit of these inputs. Run again.")
    tree = xarray.load_datatree(job.posterior, engine="h5netcdf")
    made = KINDS[settings.model].report(data, tree, settings)
    title = settings.title or settings.name
    provenance = job.provenance | {
        "fit_key": job.fit_key,
        "fit_seconds": float(tree.attrs["fit_seconds"]),
        "attempts": attempts(tree),
    }
    summary = {
        "title": title,
        "settings": job.provenance["settings"],
        "software": {part: job.provenance[part] for part in ("code", "versions")},
        "fit_key": job.fit_key,
        "rows": len(data.rows),
        "rows_file": save_rows(data.rows, job.name),
        "verdict": asdict(made.verdict),
        "answer": made.answer,
        "headlines": [
            asdict(headline) | {"value": _finite(headline.value), "mcse": _finite(headline.mcse)}
            for headline in made.headlines
        ],
        "conclusions": made.conclusions,
    }
    with publishing(job.folder, job.key) as folder:
        write_report(made, title, data.notes, folder, threads)
        write_record(folder / "provenance.json", provenance)
        write_record(folder / SUMMARY, summary)
    for name in FOLDERS:  # Snakemake expects both, though a report may have no figure
        (job.folder / name).mkdir(exist_ok=True)


def _load(job: Job) -> tuple[Analysis, Any]:
    settings = job.entry.settings()
    data = KINDS[settings.model].load(settings)
    if input_hashes(settings) != job.provenance["data"]:
        raise InputError("Its data changed during this run. Run again.")
    return settings, data


def _finite(value: float) -> float | None:
    """JSON has no infinity."""
    return float(value) if math.isfinite(value) else None
