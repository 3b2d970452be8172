"""Snakemake's options: which would do harm or mislead here, and what the others ask for."""

import io
import shutil
import sys
from argparse import Namespace
from contextlib import chdir, redirect_stderr
from types import ModuleType

from ratepool.problems import raise_if_any

BY_CONTENT = "Results are stale or current by their content, whatever their dates."
SEE_DRY_RUN = "Snakemake's records do not show what is stale here. --dry-run does."
NO_TEMPORARIES = "Every output is a result that the index or the next run needs."
NOT_PORTABLE = "The jobs run only within this workflow, with the installed ratepool."
UNDECLARED = "The rules do not name the data or the tables, so Snakemake would miss them."
USE_TARGETS = "Use --until, --omit-from or targets such as results/NAME/report.html."
NO_NOTEBOOKS = "No rule is a notebook."
REFUSED = {
    "touch": f"{BY_CONTENT} Run without it.",
    "consider_ancient": BY_CONTENT,
    "no_hooks": "The hooks lock the folder and keep your edits safe.",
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
    "list_untracked": UNDECLARED,
    "archive": f"{UNDECLARED} Copy the project's folder.",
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
    "container_cleanup_images",
)


def read_flags(cli: ModuleType, started_in: str) -> Namespace:
    """The options as Snakemake read them, with abbreviations and profiles resolved.

    A Snakefile is told few of them, so Snakemake's parser reads them again.
    """
    from_command_line = getattr(sys.modules["__main__"], "main", None) is cli.main
    with chdir(started_in), redirect_stderr(io.StringIO()):  # it announces the profile
        return cli.parse_args(sys.argv[1:] if from_command_line else [])[1]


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


def only_reports(flags: Namespace) -> bool:
    """Whether Snakemake is to make its own report of the results as they are."""
    return bool(flags.report or flags.reporter) and not flags.report_after_run


def runs_jobs(flags: Namespace) -> bool:
    return not (is_dry(flags) or only_reports(flags) or any(getattr(flags, name) for name in NO_JOBS))


def _typed(name: str) -> str:
    return f"--{name.replace('_', '-')}"
