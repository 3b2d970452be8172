"""Checks a project and finds its stale results, by their content alone. It writes nothing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ratepool.config import Config, Entry
from ratepool.problems import InputError, placed, raise_if_any
from ratepool.workflow import keys
from ratepool.workflow.files import RESULTS
from ratepool.workflow.history import read_runs, read_summary
from ratepool.workflow.job import Job, Orders
from ratepool.workflow.manifest import is_current
from ratepool.workflow.ordering import entry_provenance, job_from_data, job_from_summary
from ratepool.workflow.seal import sealed_key


@dataclass(frozen=True)
class Plan:
    orders: Orders
    stale_index: bool
    failed: list[str]  # current reports whose verdict is fail


def make_plan(config: Config) -> Plan:
    """An InputError has the problems of the config and of the data together."""
    stale_fits, stale_reports, failed = list[str](), list[str](), list[str]()

    def examine(entry: Entry) -> Job:
        provenance = entry_provenance(entry)
        summary = read_summary(RESULTS / provenance["name"], keys.digest(provenance))
        job = job_from_summary(entry, provenance, summary) if summary else job_from_data(entry, provenance)
        fits = [one.name for one in (job, *job.parts) if sealed_key(one.posterior) != one.fit_key]
        reports = [
            part.name for part in job.parts if part.name in fits or not is_current(part.folder, part.key)
        ]
        if fits:
            stale_fits.extend(dict.fromkeys([job.name, *fits]))
        if fits or reports or not summary:
            stale_reports.extend([job.name, *reports])
        elif summary["verdict"]["level"] == "fail":
            failed.append(job.name)
        return job

    jobs = {job.name: job for job in for_each_entry(config, examine)}
    baseline = config.compare_with and read_runs(config.compare_with).current
    index_key = keys.digest([[job.key for job in jobs.values()], baseline])
    compare_with = str(config.compare_with) if config.compare_with else None
    orders = Orders(jobs, compare_with, index_key, stale_fits, stale_reports)
    stale_index = bool(stale_reports) or not (is_current(RESULTS, index_key) and read_runs().current)
    return Plan(orders, stale_index, failed)


def for_each_entry[T](config: Config, work: Callable[[Entry], T]) -> list[T]:
    """Work on every entry before raising. Each problem comes once, though entries may share a file."""
    results, problems = [], defaultdict[str, list[str]](list)
    for entry in config.entries:
        try:
            results.append(work(entry))
        except InputError as error:
            for problem in error.problems:
                problems[problem].append(entry.name)
    in_data = placed("analysis", problems)
    raise_if_any([*config.problems, *in_data, *_comparison_problems(config.compare_with)])
    return results


def _comparison_problems(folder: Path | None) -> list[str]:
    if folder and folder.resolve() == RESULTS.resolve():
        return ["compare_with names this project's own results. Leave it out to compare with the run before."]
    if folder and not read_runs(folder).current:
        return [
            f"compare_with: {folder} is not the results folder of a finished run that this version reads."
        ]
    return []
