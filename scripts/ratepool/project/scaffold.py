"""`ratepool init`: the files of a new project."""

import json
import os
import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ratepool.config import CONFIG, OPEN, json_schema, read_config
from ratepool.problems import InputError
from ratepool.project.origin import Origin, find_origin
from ratepool.shipped import workflow_root

TEMPLATE = Path(__file__).with_name("template")
WORKFLOW = Path(".github/workflows/ratepool.yml")

Files = dict[Path, bytes]  # by path inside the project


def start_project(folder: Path, data: Path | None, sheet: str | None, source: str | None) -> list[str]:
    """Write the project and return what to tell the user. An InputError leaves the folder untouched."""
    if os.path.lexists(folder / CONFIG):
        raise InputError(f"{folder / CONFIG} exists already, and is never overwritten. Name a new folder.")
    origin = find_origin(source)
    analyses, data_files, said = _proposal(folder, data, sheet) if data else _example()
    for name, content in data_files.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            raise InputError(f"{folder / name} exists with other contents, and is never overwritten.")

    # The config comes last, so that a broken-off start can be repeated.
    config = (_template("config.yaml").decode() + analyses).encode()
    for name, content in (data_files | _support_files(origin) | {CONFIG: config}).items():
        if not os.path.lexists(path := folder / name):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        elif name not in data_files:
            said.append(f"Kept the {name} that was there.")

    if data and f"{OPEN}(" not in analyses:
        said += _first_check(folder / CONFIG)
    if origin.archive:
        said.append(f"Copied {origin.archive.name} to .github/. Commit it, and CI installs ratepool from it.")
    if origin.obstacle:
        said.append(
            f"CI could not reach the source of ratepool: {origin.obstacle}. "
            f"To use CI, set RATEPOOL_SOURCE in {WORKFLOW} to a git URL or a wheel."
        )
    steps = f"Read {CONFIG}, then run:\n  cd {shlex.quote(str(folder))}\n  ratepool run"
    return [f"Started a project in {folder}.", *said, steps]


def _example() -> tuple[str, Files, list[str]]:
    files = {Path("data", path.name): path.read_bytes() for path in TEMPLATE.glob("*.csv")}
    return _template("example.yaml").decode(), files, ["It has two example analyses of made-up data."]


def _proposal(folder: Path, data: Path, sheet: str | None) -> tuple[str, Files, list[str]]:
    from ratepool.project.propose import propose  # loads pandas

    proposal = propose(data, sheet)
    if data.resolve().is_relative_to(folder.resolve()):
        name, said = data.resolve().relative_to(folder.resolve()), []
    else:
        name = Path("data", data.name)
        said = [f"Copied the data to {folder / name}. The analysis reads that copy."]
    entry = [proposal.keys | {"data": name.as_posix()}]
    remarks = [*proposal.assumptions, *(f"To choose: {question}" for question in proposal.questions)]
    comments = [f"# {line}\n" for text in remarks for line in textwrap.wrap(_printable(text), 100)]
    text = "".join(comments) + yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=1000)
    text += (_template(_words_template(proposal.keys)) + _template("options.yaml")).decode()
    said += _listed("It assumes:", proposal.assumptions)
    heading = f"The config is not complete. The file does not settle these, so replace each {OPEN}(...):"
    said += _listed(heading, proposal.questions)
    return textwrap.indent(text, "  "), {name: data.read_bytes()}, said


def _words_template(keys: dict[str, Any]) -> str:
    """The labels that this analysis's report has a use for."""
    if keys["model"] == "accuracy":
        return "words_of_accuracy.yaml"
    if "mean" in keys.get("treated", keys.get("arms", {})):
        return "words_of_means.yaml"
    return "words_of_estimates.yaml" if "effect" in keys and "treated" not in keys else "words.yaml"


def _listed(heading: str, items: Sequence[str]) -> list[str]:
    return [heading, *(f"  - {item}" for item in items)] if items else []


def _first_check(config: Path) -> list[str]:
    """What `ratepool check` would say of a config that has no open choice."""
    from ratepool.project.check import parts_summary
    from ratepool.workflow.loading import SplitEntry, load_entry
    from ratepool.workflow.plan import for_each_entry

    try:
        [found] = for_each_entry(read_config([config]), load_entry)
    except InputError as error:
        return _listed("Before it can run, these must be settled:", error.problems)
    notes = [parts_summary(found)] if isinstance(found, SplitEntry) else found.data.notes
    return [*_listed("Reading the data:", notes), "The config is complete, and passes `ratepool check`."]


def _printable(text: str) -> str:
    """A column's name may hold a line break, which would end a comment."""
    return "".join(character if character.isprintable() else " " for character in text)


def _support_files(origin: Origin) -> Files:
    root = workflow_root()
    files = {path.relative_to(root): path.read_bytes() for path in sorted(root.glob("profiles/*/*.yaml"))}
    if origin.archive:
        files[Path(origin.requirement)] = origin.archive.read_bytes()
    return files | {
        Path("Snakefile"): _template("Snakefile"),
        Path("ratepool.lock"): _template("ratepool.lock"),
        Path(".gitignore"): _template("gitignore"),
        Path("config.schema.json"): json.dumps(json_schema(), indent=2).encode() + b"\n",
        WORKFLOW: _template("ratepool.yml").replace(b"THE_SOURCE", json.dumps(origin.requirement).encode()),
    }


def _template(name: str) -> bytes:
    return (TEMPLATE / name).read_bytes()
