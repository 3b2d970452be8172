"""Snakemake's options: which would do harm or mislead here, and what the others ask for."""

import io
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from contextlib import chdir, redirect_stderr
from pathlib import Path
from types import ModuleType
from typing import Any

from ratepool.problems import raise_if_any

BY_CONTENT = "Results are stale or current by their content, whatever their dates."
SEE_DRY_RUN = "Snakemake's records do not show what is stale here. --dry-run does."
NO_TEMPORARIES = "Every output is a result that the index or the next run needs."
NOT_PORTABLE = "The jobs run only within this workflow, with the installed ratepool."
USE_TARGETS = "Use --until, --omit-from or targets such as results/NAME/report.html."
NO_NOTEBOOKS = "No rule is a notebook."
REFUSED = {
    "touch": f"{BY_CONTENT} Run without it.",
    "consider_ancient": BY_CONTENT,
    "trust_io_cache": BY_CONTENT,
    "immediate_submit": "A run must stay to hold the folder's lock and give the verdicts.",
    "allowed_rules": USE_TARGETS,
    "batch": USE_TARGETS,
    "cache": "Fits are reused within the project, by their content.",
    "all_temp": NO_TEMPORARIES,
    "unneeded_temp_files": NO_TEMPORARIES,
    "default_storage_provider": "The jobs read and write the project's own folder.",
    "list_changes": SEE_DRY_RUN,
    "list_input_changes": SEE_DRY_RUN,
    "list_params_changes": SEE_DRY_RUN,
    "containerize": NOT_PORTABLE,
    "export_cwl": NOT_PORTABLE,
    "generate_unit_tests": NOT_PORTABLE,
    "edit_notebook": NO_NOTEBOOKS,
    "draft_notebook": NO_NOTEBOOKS,
}
NARROWING = ("targets", "until", "omit_from")
NO_JOBS = (
    *("lint", "list_rules", "list_target_rules", "print_compilation", "summary", "detailed_summary"),
    *("dag", "rulegraph", "filegraph", "d3dag", "unlock", "cleanup_metadata", "cleanup_shadow"),
    *("delete_temp_output", "conda_cleanup_envs", "conda_create_envs_only", "list_conda_envs"),
    *("container_cleanup_images", "archive", "list_untracked"),
)


def read_flags(cli: ModuleType) -> Namespace:
    """The options as Snakemake read them, with abbreviations and profiles resolved.

    A Snakefile is told few of them, so Snakemake's parser reads them again.
    """
    arguments = sys.argv[1:] if _is_command_line(cli) else []
    with chdir(_started_in(cli, arguments)), redirect_stderr(io.StringIO()):  # it announces the profile
        return cli.parse_args(arguments)[1]


def given_config(
    cli: ModuleType, flags: Namespace, loaded: Sequence[Path], merged: Mapping[str, Any]
) -> tuple[Sequence[Path], Mapping[str, Any]]:
    """The files of --configfile and the keys of --config, out of what Snakemake loaded and merged."""
    if not _is_command_line(cli):
        return loaded, merged
    return loaded[: len(flags.configfile or ())], cli.parse_config(flags.config)  # not a `configfile:` line's


def refuse_harmful(flags: Namespace) -> None:
    given = vars(flags) | {"touch": flags.touch or flags.executor == "touch"}
    problems = [
        f"{_typed(name)} cannot be used with ratepool. {why}" for name, why in REFUSED.items() if given[name]
    ]
    if flags.delete_all_output and any(given[name] for name in (*NARROWING, *NO_JOBS)):
        problems.append("--delete-all-output deletes every analysis's results, so give it alone or with -n.")
    methods = {str(method) for method in flags.software_deployment_method}
    if (flags.use_conda or "conda" in methods) and not (flags.conda_base_path or shutil.which("conda")):
        problems.append(
            "--use-conda needs conda, which is not on the PATH. No rule needs it, so leave it out."
        )
    raise_if_any(problems)


def is_dry(flags: Namespace) -> bool:
    return flags.dryrun or flags.executor == "dryrun"


def is_forced(flags: Namespace) -> bool:
    return bool(flags.force or flags.forceall or flags.forcerun)


def forces_fit(flags: Namespace, posterior: Path) -> bool:
    return flags.forceall or not _forced(flags).isdisjoint({Path("fit"), posterior})


def forces_report(flags: Namespace, folder: Path) -> bool:
    """Whether the report in this folder is forced, or the fit before it."""
    return flags.forceall or any(
        name.parent == folder or name in (Path("fit"), Path("report")) for name in _forced(flags)
    )


def has_target_in(flags: Namespace, folder: Path) -> bool:
    return any(Path(os.path.relpath(file)).parent == folder for file in flags.targets)


def is_on_a_node(flags: Namespace) -> bool:
    """Whether a cluster's node is parsing the Snakefile again, to run the one job that it was sent."""
    return bool(flags.target_jobs)


def is_local(flags: Namespace) -> bool:
    return flags.executor in (None, "local", "dryrun")


def local_cores(flags: Namespace) -> int:
    """The cores that the jobs share. On a cluster they share none."""
    return (flags.cores or flags.jobs or 1) if is_local(flags) else 1


def only_reports(flags: Namespace) -> bool:
    """Whether Snakemake is to make its own report of the results as they are."""
    return bool(flags.report or flags.reporter) and not flags.report_after_run


def runs_jobs(flags: Namespace) -> bool:
    return not (is_dry(flags) or only_reports(flags) or any(getattr(flags, name) for name in NO_JOBS))


def _forced(flags: Namespace) -> set[Path]:
    """The rules and files that are forced by name."""
    named = [*(flags.forcerun or ()), *(flags.targets if flags.force else ())]
    return {Path(os.path.relpath(name)) for name in named}


def _is_command_line(cli: ModuleType) -> bool:
    return getattr(sys.modules["__main__"], "main", None) is cli.main


def _started_in(cli: ModuleType, arguments: list[str]) -> Path:
    """Profiles are found from there. Once Snakemake has moved to --directory, only the shell's PWD tells."""
    shells = Path(os.environ.get("PWD", "."))
    is_elsewhere = shells.is_dir() and not shells.samefile(".")
    return shells if is_elsewhere and cli.get_argument_parser().parse_args(arguments).directory else Path()


def _typed(name: str) -> str:
    return f"--{name.replace('_', '-')}"
