"""The `ratepool` command. Each subcommand imports what it needs, so that none slows another."""

import argparse
import json
import os
import runpy
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

from ratepool.fitting.machine import require_unix
from ratepool.problems import InputError
from ratepool.shipped import workflow_root

EXIT_CODES = """exit codes:
  0  success
  1  a failed job, a fit that failed its checks, or a file that could not be written
  2  a mistake in the command line, the config or the data; nothing was run"""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    try:
        if arguments[:1] == ["run"] and arguments[1:] not in (["-h"], ["--help"]):
            _run(arguments[1:])  # Snakemake's options are not ours to parse
        else:
            options = _parser().parse_args(arguments)
            print(options.action(options))
    except (InputError, OSError) as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    return 0


def _parser() -> argparse.ArgumentParser:
    from importlib.metadata import metadata

    package = metadata("ratepool")
    parser = argparse.ArgumentParser(
        prog="ratepool",
        description=package["Summary"],
        epilog=EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"ratepool {package['Version']}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, more: str = "") -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose}. {more}")

    init = command("init", "Start a project", "No file is ever overwritten.")
    init.add_argument("folder", metavar="DIR", type=Path, help="the project's folder, made if need be")
    init.add_argument("--data", metavar="FILE", type=Path, help="propose a config from this file's columns")
    init.add_argument("--sheet", metavar="NAME", help="the sheet to read, if FILE is a workbook with several")
    init.add_argument(
        "--source",
        metavar="URL",
        help="the git URL or wheel that CI installs ratepool from (default: where this one came from)",
    )
    init.set_defaults(action=_init)

    check = command("check", "Check the config and data, and say what was read", "Nothing is fitted.")
    check.add_argument("config", nargs="?", type=Path, default="config.yaml", help="default: %(default)s")
    check.add_argument(
        "--quiet",
        action="store_true",
        help="say only how many problems there are, for a log that others read",
    )
    check.set_defaults(action=_check)

    run = command(
        "run",
        "Bring results/ up to date with config.yaml and the data",
        "The reports start at results/index.html.",
    )
    run.add_argument(
        "ARGUMENT", nargs="*", help="passed to Snakemake, such as --dry-run, --cores 2 or --keep-going"
    )

    export = command(
        "export",
        "Copy the results that are meant for readers",
        "Those are the index, changes.md, the reports, and their tables and figures.",
    )
    export.add_argument("folder", metavar="DIR", type=Path, help="a new or empty folder")
    export.set_defaults(action=_export)

    command("schema", "Print the config's JSON schema, for editors").set_defaults(action=_schema)
    return parser


def _run(arguments: list[str]) -> None:
    from platformdirs import user_cache_path

    from ratepool.workflow.access import require_writable
    from ratepool.workflow.host import start_host
    from ratepool.workflow.process import prepare_for_imports

    require_unix()
    # Snakemake writes to its own cache before it reads the Snakefile, which checks the project's folders.
    require_writable([user_cache_path("snakemake")], "set XDG_CACHE_HOME to another folder")
    prepare_for_imports()
    start_host()  # which imports the libraries while Snakemake starts
    os.environ["PWD"] = str(Path.cwd())  # as a shell would: with --directory, profiles are found from it
    sys.argv[1:] = ["--snakefile", str(workflow_root() / "Snakefile"), *arguments]
    runpy.run_module("snakemake", run_name="__main__", alter_sys=True)


def _init(options: argparse.Namespace) -> str:
    from ratepool.project.scaffold import start_project

    if options.sheet and not options.data:
        raise InputError("--sheet names a sheet of the workbook given with --data.")
    return "\n".join(start_project(options.folder, options.data, options.sheet, options.source))


def _check(options: argparse.Namespace) -> str:
    from ratepool.project.check import check_project

    if not options.quiet:
        return "\n".join(check_project(options.config))
    advice = "Run `ratepool check` on your own computer to see"  # any message may quote a cell
    try:
        with warnings.catch_warnings(action="ignore"):
            list(check_project(options.config))
    except InputError as error:
        found = "1 problem" if len(error.problems) == 1 else f"{len(error.problems):,} problems"
        raise InputError(f"Found {found} in the config or the data. {advice} the details.") from None
    except Exception as error:
        raise OSError(f"The check stopped with {type(error).__name__}. {advice} why.") from None
    return "No problems found."


def _export(options: argparse.Namespace) -> str:
    from ratepool.workflow.export import export

    return f"Copied {export(options.folder):,} files. Open {options.folder / 'index.html'}"


def _schema(options: argparse.Namespace) -> str:
    from ratepool.config import json_schema

    return json.dumps(json_schema(), indent=2)
