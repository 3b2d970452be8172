"""results/index.html and results/changes.md."""

import logging
import re
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

from ratepool.workflow.changes import STANDARD_ERRORS, without_telling_results
from ratepool.workflow.console import parts_to_show
from ratepool.workflow.dates import dated
from ratepool.workflow.files import PAGES, RESULTS
from ratepool.workflow.history import RUNS, Runs, read_runs, read_summary, save_runs
from ratepool.workflow.job import Orders
from ratepool.workflow.kept_rows import keep_only
from ratepool.workflow.manifest import publishing, set_aside
from ratepool.workflow.part_changes import compare

# An underscore inside a word is plain text in markdown, so names such as treated_events stay readable.
MARKUP = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])")
log = logging.getLogger("ratepool")


def write_index(orders: Orders) -> None:
    """Only a run in which every analysis has its report becomes the one that the next is compared with."""
    summaries = {name: read_summary(job.folder, job.key) for name, job in orders.every_job.items()}
    finished = {name: summary for name, summary in summaries.items() if summary}
    complete = len(finished) == len(summaries)
    earlier, folder = read_runs(), Path(orders.compare_with or RESULTS)
    if is_lost := (RESULTS / RUNS).exists() and not earlier.current:
        log.warning(f"{RESULTS / RUNS} is damaged, so this run cannot be compared with the one before.")
    runs = earlier.then(finished)
    before = read_runs(folder).current if orders.compare_with or not complete else runs.previous
    changes = compare(before, summaries, folder) if before else []
    if complete:
        if is_lost:
            set_aside(RESULTS / RUNS)
        save_runs(Runs(runs.current, without_telling_results(runs.previous, runs.current)))
        keep_only([*runs.summaries, *before.values()])
    changed = {change.name for change in changes}
    unfinished = [
        name
        for name, job in orders.jobs.items()
        if any(one.name not in finished for one in (job, *job.parts))
    ]
    context = {
        "title": "Results",
        "now": dated(),
        "saved": {name: job.saved for name, job in orders.jobs.items()},
        "summaries": {name: summaries[name] for name in orders.jobs},
        "parts": {name: parts_to_show(job, summaries) for name, job in orders.jobs.items()},
        "logs": {name: _last_log(name) for name in unfinished},
        "baseline": before and (f"the results in {folder.name}" if orders.compare_with else "the run before"),
        "is_lost": is_lost,
        "changes": changes,
        "unchanged": [name for name in orders.jobs if name not in changed],
        "standard_errors": STANDARD_ERRORS,
    }
    templates = _templates()
    with publishing(RESULTS, orders.index_key if complete else None) as staging:
        for name in PAGES:
            (staging / name).write_text(templates.get_template(name).render(context), encoding="utf-8")


def markdown_text(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _last_log(name: str) -> str | None:
    step = "report" if (RESULTS / name / "posterior.nc").exists() else "fit"
    log = f"logs/{name}.{step}.log"
    return log if (RESULTS / log).exists() else None


def _templates() -> Environment:
    templates = Environment(
        loader=ChoiceLoader([PackageLoader("ratepool.workflow"), PackageLoader("ratepool.reporting")]),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["text"] = markdown_text
    return templates
