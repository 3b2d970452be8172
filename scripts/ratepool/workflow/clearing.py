"""Takes results away: the stale ones before a run, or all of them. What may be the user's is only renamed."""

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from ratepool.workflow.files import FOLDERS, PAGES, PARTS, RESULTS
from ratepool.workflow.history import RUNS, SUMMARY, read_runs
from ratepool.workflow.job import POSTERIOR, Orders
from ratepool.workflow.kept_rows import kept_files, move_private_rows
from ratepool.workflow.manifest import MANIFEST, Removal, listed_files, read_manifest, withdraw
from ratepool.workflow.seal import sealed_key, written_for
from ratepool.workflow.unsealed import has_first_layout

REPORT_FILES = ("report.html", "provenance.json", SUMMARY, MANIFEST)
SIGNS_OF_A_REPORT = (*REPORT_FILES, "tables/parameters.csv", "tables/diagnostics.csv")
LOGS = RESULTS / "logs"


def clear_stale(orders: Orders) -> None:
    move_private_rows(read_runs().summaries)
    _clear(RESULTS)
    planned = orders.every_job.keys()
    # An entry sorts before its parts, so an overview never outlasts a page that it links to.
    for name in sorted({*(_reported() - planned), *orders.stale_reports}):
        _clear(RESULTS / name)
    for name in orders.stale_fits:
        _fit(RESULTS / name).carry_out()
    for entry in orders.jobs:
        for name in _fitted_parts(entry, other_than=planned):
            _fit(RESULTS / name).carry_out()
            _remove_if_empty([RESULTS / name, RESULTS / entry / PARTS])


def clear_all(*, dry_run: bool) -> list[str]:
    """Delete all that ratepool wrote, and say what that is."""
    fitted = {log.name.removesuffix(".fit.log") for log in LOGS.glob("?*.fit.log")}
    fitted_parts = {name for entry in RESULTS.glob("*") for name in _fitted_parts(entry.name)}
    names = sorted(_reported() | fitted | fitted_parts)
    folders = [RESULTS / name for name in names]
    rest = [_records(names), *map(_fit, folders)]
    every = [*(part(folder) for folder in [RESULTS, *folders] for part in (listed_files, _unlisted)), *rest]
    deleted = [path for removal in every for path in removal.ours]
    if dry_run:
        renamed = [path for removal in every for path in removal.others]
        return [
            *(f"Would delete {path}" for path in deleted),
            *(f"Would set aside {path}" for path in renamed),
        ]
    for folder in [RESULTS, *folders]:
        _clear(folder)
    for removal in rest:
        removal.carry_out()
    inner_first = [path for folder in reversed(folders) for path in (folder / PARTS, folder)]
    _remove_if_empty([*inner_first, LOGS, (RESULTS / RUNS).parent])
    return [f"Deleted {path}" for path in deleted]


def _clear(folder: Path) -> None:
    _unlisted(folder).carry_out()
    withdraw(folder)


def _reported() -> set[str]:
    """The analyses and parts that may have a report here, in the config or not."""
    folders = [folder for folder in [*RESULTS.glob("*"), *RESULTS.glob(f"*/{PARTS}/*")] if folder.is_dir()]
    names, last_run = [folder.relative_to(RESULTS).as_posix() for folder in folders], read_runs().current
    return {name for name in names if name in last_run or read_manifest(RESULTS / name)}


def _fitted_parts(entry: str, other_than: Container[str] = ()) -> list[str]:
    """The parts whose fit we wrote just where it is. A copy elsewhere is the user's."""
    names = [f"{entry}/{PARTS}/{folder.name}" for folder in (RESULTS / entry / PARTS).glob("*")]
    return [
        name for name in names if name not in other_than and written_for(RESULTS / name / POSTERIOR) == name
    ]


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in folders:
        with suppress(OSError):  # it holds other files
            folder.rmdir()


def _unlisted(folder: Path) -> Removal:
    """With no manifest, nothing tells old results from the user's files, so all in our places is kept."""
    removal = Removal()
    names: tuple[str, ...] = ()
    if folder == RESULTS:
        names = (*PAGES, MANIFEST)
    elif any(os.path.lexists(folder / name) for name in SIGNS_OF_A_REPORT):
        names = (*FOLDERS, *REPORT_FILES)
    if read_manifest(folder) is None:
        for name in names:
            removal.add(folder / name, is_ours=False)
    return removal


def _fit(folder: Path) -> Removal:
    removal, posterior = Removal(), folder / POSTERIOR
    if os.path.lexists(posterior):
        removal.add(posterior, is_ours=bool(sealed_key(posterior)) or has_first_layout(posterior))
    removal.add(folder / f".{POSTERIOR}.partial", is_ours=True)
    return removal


def _records(names: list[str]) -> Removal:
    """The history and the logs."""
    logs = [LOGS / f"{name}.{step}.log" for name in names for step in ("fit", "report")]
    return Removal(
        [path for path in [RESULTS / RUNS, *kept_files(), *logs, LOGS / "index.log"] if path.is_file()]
    )
