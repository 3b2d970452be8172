"""What the Snakefile asks of one run. This is the only module that sees Snakemake's `workflow` object."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ratepool.config import CONFIG, read_config
from ratepool.fitting import machine, toolchain
from ratepool.kinds import KINDS
from ratepool.problems import InputError, suggestion
from ratepool.workflow.access import lock_project, require_writable, require_writable_results
from ratepool.workflow.clearing import clear_all, clear_stale
from ratepool.workflow.dates import mark_index_out_of_date
from ratepool.workflow.files import RESULTS, SCRATCH
from ratepool.workflow.flags import is_dry, only_reports, read_flags, refuse_harmful, runs_jobs
from ratepool.workflow.history import Summary, read_summary
from ratepool.workflow.job import POSTERIOR, load_orders, save_orders
from ratepool.workflow.manifest import MANIFEST, read_manifest
from ratepool.workflow.plan import Plan, make_plan

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses
RULES = ("fit", "report", "index")
MOST_DRAWING_THREADS = 4
SMALL_FIT = 100  # rows


class Run:
    def __init__(self, workflow: Any, ancient: Callable[[list[str]], list[str]], cli: ModuleType) -> None:
        self._workflow, self._ancient = workflow, ancient
        with _exit_on_problems(BAD_INPUT):
            if workflow.is_main_process:
                self._plan = _plan_for(read_flags(cli, workflow.rundir), workflow.config_settings)
            else:  # a cluster node parses the Snakefile again, to run the one job that it was sent
                self._plan = Plan(load_orders(), [], [], False, [])
        self.jobs = self._plan.orders.jobs

    def inputs(self, rule: str, patterns: list[str]) -> Callable[[Any], list[str]]:
        """An input function that makes a job run if its output is stale, and keeps timestamps out of it.

        Snakemake's own triggers miss changes and see false ones. Its `forcerun` setting is made only after
        parsing, and would turn each stale output into a target.
        """

        def files_for(wildcards: Any) -> list[str]:
            dag, name = self._workflow.dag, wildcards.get("name")
            if name is not None and name not in self.jobs:
                print(f"The config has no analysis '{name}'. {suggestion(name, self.jobs)}", file=sys.stderr)
                sys.exit(BAD_INPUT)
            files = [pattern.format(name=name) for pattern in patterns]
            if not (self._follows_forced(rule, name) or self._is_stale(rule, name)):
                return self._ancient(files)
            outputs = self._workflow.get_rule(rule).output
            dag.forcefiles.update(output.apply_wildcards(wildcards) for output in outputs)
            return files  # not ancient, or Snakemake skips the job whenever the one before it runs

        return files_for

    def fit_threads(self, wildcards: Any) -> int:
        """A core for each chain, but a small fit is mostly serial work and leaves cores to the others."""
        job = self.jobs[wildcards.name]
        return job.chains if job.rows > SMALL_FIT else min(job.chains, self._share(self._plan.stale_fits))

    def drawing_threads(self, _wildcards: Any) -> int:
        return min(MOST_DRAWING_THREADS, self._share(self._plan.stale_reports))

    def _share(self, names: list[str]) -> int:
        """The cores for each of these jobs, if they all ran at once."""
        cores = self._workflow.cores if self._workflow.local_exec else 1
        return max(1, cores // max(1, len(names)))

    def start(self) -> None:
        """Lock the project, withdraw whatever is stale, and get the Stan programs ready."""
        with _exit_on_problems(FAILED):
            self._lock = lock_project()
            clear_stale(self._plan)
            save_orders(self._plan.orders)
            models = [self.jobs[name].entry.typed["model"] for name in self._plan.stale_fits]
            toolchain.prepare(program for model in models for program in KINDS[model].programs[:1])

    def finish(self) -> None:
        """Give the verdicts, and fail if any is a failure. A run cut short gets an index that says so."""
        with _exit_on_problems(FAILED):
            if not (RESULTS / "index.html").exists():
                from ratepool.workflow.index import write_index

                write_index(self._plan.orders)
        summaries = {name: read_summary(job.folder, job.key) for name, job in self.jobs.items()}
        lines = [_verdict_lines(name, summary) for name, summary in summaries.items()]
        print("", *lines, f"\nOpen {RESULTS / 'index.html'}", sep="\n", file=sys.stderr)
        if any(summary and summary["verdict"]["level"] == "fail" for summary in summaries.values()):
            sys.exit(FAILED)

    def _follows_forced(self, rule: str, name: str | None) -> bool:
        if any(forced.name in RULES[: RULES.index(rule)] for forced in self._workflow.dag.forcerules):
            return True
        forced = {Path(os.path.relpath(file)) for file in self._workflow.dag_settings.forcerun}
        return bool(forced) if name is None else RESULTS / name / POSTERIOR in forced

    def _is_stale(self, rule: str, name: str | None) -> bool:
        """A failed verdict always leaves a job to do, so that every later run ends in the failure too."""
        plan = self._plan
        if rule == "fit":
            return name in plan.stale_fits
        if rule == "report":
            is_target = str(RESULTS / str(name) / "report.html") in self._workflow.dag.targetfiles
            return name in plan.stale_reports or (name in plan.failed and is_target)
        return plan.stale_index or bool(plan.failed)


def _plan_for(flags: Namespace, config_settings: Any) -> Plan:
    """The plan, unless the flags are refused or leave Snakemake nothing to do."""
    machine.require_unix()
    refuse_harmful(flags)
    if flags.delete_all_output:
        _delete_all_output(dry_run=is_dry(flags))
    try:
        plan = make_plan(read_config(_config_files(config_settings), config_settings.config))
    except InputError:
        if runs_jobs(flags) and (RESULTS / MANIFEST).exists():
            with suppress(OSError), lock_project():  # the mistakes matter more than a read-only folder
                mark_index_out_of_date()
        raise
    if only_reports(flags) and plan.stale_index:
        raise InputError("--report would show results that are out of date. Add --report-after-run.")
    require_writable([SCRATCH.parent, *SCRATCH.parent.glob("*/")])  # written to even in a dry run
    forced = flags.force or flags.forceall or flags.forcerun
    if (runs_jobs(flags) or is_dry(flags)) and (forced or plan.stale_index or plan.failed):
        require_writable_results(plan.orders.jobs if forced else plan.stale_reports)
    return plan


def _delete_all_output(*, dry_run: bool) -> NoReturn:
    """Snakemake's own deletion would take the user's edits, and leave the tables and figures."""
    if not dry_run:
        require_writable_results(folder.name for folder in RESULTS.glob("*") if read_manifest(folder))
    with nullcontext() if dry_run else lock_project():
        print(*clear_all(dry_run=dry_run) or ["Nothing to delete."], sep="\n")
    sys.exit(0)


def _config_files(settings: Any) -> list[Path]:
    given = [Path(os.path.relpath(path)) for path in settings.configfiles]
    if not given and not CONFIG.exists():
        raise InputError(f"This folder has no {CONFIG}. `ratepool init .` starts a project here.")
    replaced = given and (settings.replace_workflow_config or CONFIG in given or not CONFIG.exists())
    return given if replaced else [CONFIG, *given]


def _verdict_lines(name: str, summary: Summary | None) -> str:
    if summary is None:
        return f"{'-':9}{name}: not finished"
    verdict = summary["verdict"]
    details = [f"{headline['label']}: {headline['text']}" for headline in summary["headlines"][:1]]
    if verdict["level"] != "pass":
        details.append(verdict["cause"])
    if verdict["advice"]:
        details.append(f"Try in the config: {verdict['advice']}")
    return f"\n{'':9}".join([f"{verdict['level'].upper():9}{name}", *details])


@contextmanager
def _exit_on_problems(status: int) -> Iterator[None]:
    """Snakemake would wrap an exception in a traceback and lose its exit status."""
    try:
        yield
    except InputError as error:
        lines = list(error.problems)
        if len(lines) > 1:
            lines = [f"{len(lines)} problems:", *(f"- {text}" for text in lines)]
        if status == BAD_INPUT and (RESULTS / MANIFEST).exists():
            lines.append(f"Nothing was run. {RESULTS}/ is still that of an earlier run.")
        print(*lines, sep="\n", file=sys.stderr)
        sys.exit(status)
    except OSError as error:
        print(error, file=sys.stderr)
        sys.exit(FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
