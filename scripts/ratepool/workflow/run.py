"""What the Snakefile asks of one run."""

import atexit
import gc
import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

from ratepool.config import CONFIG, read_config
from ratepool.fitting import machine
from ratepool.problems import InputError, suggestion
from ratepool.workflow.access import lock_project, require_writable, require_writable_results
from ratepool.workflow.clearing import clear_all
from ratepool.workflow.console import verdict_lines
from ratepool.workflow.dates import mark_index_out_of_date
from ratepool.workflow.files import PARTS, RESULTS, SCRATCH
from ratepool.workflow.flags import (
    forces_fit,
    forces_report,
    given_config,
    has_target_in,
    is_dry,
    is_forced,
    is_local,
    is_on_a_node,
    local_cores,
    only_reports,
    read_flags,
    refuse_harmful,
    runs_jobs,
)
from ratepool.workflow.history import read_summary
from ratepool.workflow.host import ADDRESS, start_host
from ratepool.workflow.inputs import nameable
from ratepool.workflow.job import MOST_WORKERS, Job, Orders, load_orders, save_orders
from ratepool.workflow.manifest import MANIFEST, read_manifest
from ratepool.workflow.plan import Plan, make_plan
from ratepool.workflow.process import prepare_for_imports
from ratepool.workflow.shelter import release_all, shelter_in_case
from ratepool.workflow.trigger import set_trigger

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130  # exit statuses
MOST_DRAWING_THREADS = 4
SMALL_FIT = 100  # rows


class Run:
    def __init__(self, cli: ModuleType, configfiles: Sequence[Path], config: Mapping[str, Any]) -> None:
        """`cli` is Snakemake's command line. The others are what it made of --configfile and --config."""
        gc.freeze()  # spares every collection, the exit's included, a walk through all of Snakemake
        prepare_for_imports()
        self.has_work, self.config_files = False, list[str]()
        with _exit_on_problems(BAD_INPUT):
            self._flags = flags = read_flags(cli)
            if is_on_a_node(flags):
                self._orders = replace(load_orders(), stale_fits=[], stale_reports=[])
            else:
                self._start(*given_config(cli, flags, configfiles, config))
        self.names = list(self._orders.jobs)
        inputs = [job.inputs for job in self._orders.jobs.values()]
        self.data_files = sorted({file for each in inputs for file in (*each.data, *each.others)})
        self.stan_files = sorted({file for each in inputs for file in each.stan})

    def job(self, wildcards: Any) -> Job:
        if (name := wildcards.name) not in self._orders.jobs:
            print(f"The config has no analysis '{name}'. {suggestion(name, self.names)}", file=sys.stderr)
            sys.exit(BAD_INPUT)
        return self._orders.jobs[name]

    def needs_fit(self, wildcards: Any) -> bool:
        return self.job(wildcards).name in (*self._orders.stale_fits, *self._orders.forced_fits)

    def needs_report(self, wildcards: Any) -> bool:
        return wildcards.name in self._orders.due_reports

    def fit_threads(self, wildcards: Any) -> int:
        """A core for each chain, but a small fit is mostly serial work and leaves cores to the others."""
        job = self.job(wildcards)
        if job.parts:
            return min(MOST_WORKERS, job.chains * len(job.parts))
        return job.chains if job.rows > SMALL_FIT else min(job.chains, self._share(self._orders.stale_fits))

    def drawing_threads(self, wildcards: Any) -> int:
        if parts := self.job(wildcards).parts:
            return min(MOST_WORKERS, max(MOST_DRAWING_THREADS, len(parts)))
        return min(MOST_DRAWING_THREADS, self._share(self._orders.stale_reports))

    def finish(self) -> None:
        """Give the verdicts, and fail if any is a failure. A run cut short gets an index that says so."""
        with _exit_on_problems(FAILED):
            release_all()
            if not (RESULTS / "index.html").exists():
                from ratepool.workflow.index import write_index

                write_index(self._orders)
        summaries = {name: read_summary(job.folder, job.key) for name, job in self._orders.every_job.items()}
        lines = [verdict_lines(job, summaries) for job in self._orders.jobs.values()]
        print("", *lines, f"\nOpen {RESULTS / 'index.html'}", sep="\n", file=sys.stderr)
        if any(summary and summary["verdict"]["level"] == "fail" for summary in summaries.values()):
            sys.exit(FAILED)

    def _start(self, configfiles: Sequence[Path], overrides: Mapping[str, Any]) -> None:
        flags = self._flags
        machine.require_unix()
        refuse_harmful(flags)
        require_writable([SCRATCH.parent, *SCRATCH.parent.glob("*/")])  # written to even in a dry run
        if runs_jobs(flags):
            self._lock = lock_project()
            release_all()  # after a run that was killed
            os.environ[ADDRESS] = start_host() if is_local(flags) else ""
        if flags.delete_all_output:
            _delete_all_output(dry_run=is_dry(flags))
        files = _config_files(configfiles, flags)
        plan = _plan_for(flags, files, overrides)
        # A failed verdict always leaves work, so that every later run ends in the failure too.
        self.has_work = plan.stale_index or bool(plan.failed) or is_forced(flags)
        self._orders, self.config_files = _with_forced(plan, flags), nameable(files)
        if self.has_work and (runs_jobs(flags) or is_dry(flags)):
            require_writable_results(sorted(self._orders.due_reports))
        set_trigger()
        if runs_jobs(flags):
            save_orders(self._orders)
            atexit.register(self._at_exit, Path.cwd())
            for name in self._orders.jobs.keys() - self._orders.due_reports:
                shelter_in_case(RESULTS / name)

    def _at_exit(self, project: Path) -> None:
        """The hooks are skipped when there is nothing to do, and on request."""
        with chdir(project):
            release_all()
            if self.has_work and self._flags.no_hooks:
                try:
                    self.finish()
                except SystemExit:
                    sys.stdout.flush()
                    os._exit(FAILED)  # by now nothing else can set the status

    def _share(self, names: list[str]) -> int:
        """The cores for each of the entries among these, if they all ran at once."""
        return max(1, local_cores(self._flags) // max(1, len(self._orders.jobs.keys() & names)))


def _plan_for(flags: Namespace, files: list[Path], overrides: Mapping[str, Any]) -> Plan:
    """The plan, unless the input has mistakes or the flags would pass stale results for current."""
    try:
        if files == [CONFIG] and not CONFIG.exists():
            raise InputError(f"This folder has no {CONFIG}. `ratepool init .` starts a project here.")
        plan = make_plan(read_config(files, overrides))
    except InputError:
        if runs_jobs(flags) and (RESULTS / MANIFEST).exists():
            with suppress(OSError):  # the mistakes matter more than a read-only folder
                mark_index_out_of_date()
        raise
    if only_reports(flags) and plan.stale_index:
        raise InputError("--report would show results that are out of date. Add --report-after-run.")
    return plan


def _with_forced(plan: Plan, flags: Namespace) -> Orders:
    """Forcing an entry forces its parts. A target whose verdict is fail is made again, to fail the run."""
    fits, reports = [], []
    for name, job in plan.orders.jobs.items():
        with_parts = [name, *(part.name for part in job.parts)]
        if forces_fit(flags, job.posterior):
            fits += with_parts
        if forces_report(flags, job.folder):
            reports += with_parts
        elif name in plan.failed and has_target_in(flags, job.folder):
            reports.append(name)
    return replace(plan.orders, forced_fits=fits, forced_reports=reports)


def _delete_all_output(*, dry_run: bool) -> NoReturn:
    """Snakemake's own deletion would take the user's files and edits."""
    if not dry_run:
        folders = [*RESULTS.glob("*"), *RESULTS.glob(f"*/{PARTS}/*")]
        require_writable_results(
            str(folder.relative_to(RESULTS)) for folder in folders if read_manifest(folder)
        )
    print(*clear_all(dry_run=dry_run) or ["Nothing to delete."], sep="\n")
    sys.exit(0)


def _config_files(configfiles: Sequence[Path], flags: Namespace) -> list[Path]:
    given = [Path(os.path.relpath(path)) for path in configfiles]
    replaced = given and (flags.replace_workflow_config or CONFIG in given or not CONFIG.exists())
    return given if replaced else [CONFIG, *given]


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
