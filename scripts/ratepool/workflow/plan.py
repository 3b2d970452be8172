"""Checks a project and finds its stale results, by their content alone. It writes nothing."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ratepool.config import CONFIG, Config, Entry, read_config
from ratepool.kinds import KINDS
from ratepool.problems import InputError, raise_if_any
from ratepool.settings import Analysis, StanAnalysis
from ratepool.workflow import keys
from ratepool.workflow.dates import dated
from ratepool.workflow.files import RESULTS
from ratepool.workflow.history import read_runs, read_summary
from ratepool.workflow.inputs import inputs_of
from ratepool.workflow.job import POSTERIOR, Job, Orders
from ratepool.workflow.manifest import is_current
from ratepool.workflow.seal import sealed_key

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    orders: Orders
    stale_index: bool
    failed: list[str]  # current reports whose verdict is fail


def make_plan(config: Config) -> Plan:
    """An InputError has the problems of the config and of the data together."""
    stale_fits, stale_reports, failed = [], [], []

    def examine(entry: Entry, settings: Analysis) -> Job:
        name, folder = settings.name, RESULTS / settings.name
        provenance = _provenance(settings)
        summary = read_summary(folder, keys.digest(provenance))
        saved_fit = sealed_key(folder / POSTERIOR)
        if summary and saved_fit == summary["fit_key"]:  # then the data need not even be parsed
            if summary["verdict"]["level"] == "fail":
                failed.append(name)
            return _job(entry, settings, provenance, summary["fit_key"], summary["rows"])
        data = KINDS[settings.model].load(settings)
        job = _job(entry, settings, provenance, keys.fit_key(settings, data.model_input), len(data.rows))
        stale_reports.append(name)
        if saved_fit != job.fit_key:
            stale_fits.append(name)
        return job

    jobs = {job.name: job for job in _for_each(config, examine)}
    baseline = config.compare_with and read_runs(config.compare_with).current
    index_key = keys.digest([[job.key for job in jobs.values()], baseline])
    compare_with = str(config.compare_with) if config.compare_with else None
    orders = Orders(jobs, compare_with, index_key, stale_fits, stale_reports)
    stale_index = bool(stale_reports) or not (is_current(RESULTS, index_key) and read_runs().current)
    return Plan(orders, stale_index, failed)


def load_project(path: Path = CONFIG) -> list[tuple[Analysis, Any]]:
    """The settings and data of each analysis, or an InputError with all the problems of both."""
    return _for_each(
        read_config([path]), lambda _, settings: (settings, KINDS[settings.model].load(settings))
    )


def _provenance(settings: Analysis) -> dict[str, Any]:
    return {
        "name": settings.name,
        "seed": settings.seed,
        "settings": keys.resolved_settings(settings),
        "data": keys.input_hashes(settings),
        **keys.report_software(settings.model),
    }


def _job(entry: Entry, settings: Analysis, provenance: dict[str, Any], fit_key: str, rows: int) -> Job:
    sampler = settings.sampler if isinstance(settings, StanAnalysis) else None
    chains, draws = (sampler.chains, sampler.chains * sampler.draws) if sampler else (1, 0)
    files = zip(provenance["data"], keys.input_files(settings), strict=True)
    saved = {listed["file"]: dated(path.stat().st_mtime) for listed, path in files}
    key, inputs = keys.digest(provenance), inputs_of(settings)
    return Job(settings.name, entry, provenance, key, fit_key, rows, chains, draws, saved, inputs)


def _for_each(config: Config, work: Callable[[Entry, Analysis], T]) -> list[T]:
    """Work on every analysis before raising. Each problem comes once, though analyses may share a file."""
    results, problems = [], defaultdict[str, list[str]](list)
    for entry in config.entries:
        settings = entry.settings()
        try:
            results.append(work(entry, settings))
        except InputError as error:
            for problem in error.problems:
                problems[problem].append(settings.name)
    in_data = [
        f"analysis {first!r}{f' and {len(others)} more' if others else ''}: {problem}"
        for problem, (first, *others) in problems.items()
    ]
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
