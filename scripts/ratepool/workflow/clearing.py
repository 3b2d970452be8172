"""Takes results away: the stale ones before a run, or all of them. What may be the user's is only renamed."""

import os
from contextlib import suppress
from pathlib import Path

from ratepool.workflow.files import FOLDERS, PAGES, RESULTS
from ratepool.workflow.history import RUNS, SUMMARY, read_runs
from ratepool.workflow.job import POSTERIOR, Orders
from ratepool.workflow.kept_rows import kept_files, move_private_rows
from ratepool.workflow.manifest import MANIFEST, Removal, listed_files, read_manifest, withdraw
from ratepool.workflow.seal import sealed_key
from ratepool.workflow.unsealed import has_first_layout

REPORT_FILES = ("report.html", "provenance.json", SUMMARY, MANIFEST)
SIGNS_OF_A_REPORT = (*REPORT_FILES, "tables/parameters.csv", "tables/diagnostics.csv")
LOGS = RESULTS / "logs"


def clear_stale(orders: Orders) -> None:
    move_private_rows(read_runs().summaries)
    _clear(RESULTS)
    for name in [*sorted(_reported() - set(orders.jobs)), *orders.stale_reports]:
        _clear(RESULTS / name)
    for name in orders.stale_fits:
        _fit(RESULTS / name).carry_out()


def clear_all(*, dry_run: bool) -> list[str]:
    """Delete all that ratepool wrote, and say what that is."""
    fitted = {log.name.removesuffix(".fit.log") for log in LOGS.glob("?*.fit.log")}
    names = sorted(_reported() | fitted)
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
    for folder in [*folders, LOGS, (RESULTS / RUNS).parent]:
        with suppress(OSError):  # it holds files of the user's
            folder.rmdir()
    return [f"Deleted {path}" for path in deleted]


def _clear(folder: Path) -> None:
    _unlisted(folder).carry_out()
    withdraw(folder)


def _reported() -> set[str]:
    """The analyses that may have a report here, in the config or not."""
    folders = [folder for folder in RESULTS.glob("*") if folder.is_dir()]
    last_run = read_runs().current
    return {folder.name for folder in folders if folder.name in last_run or read_manifest(folder)}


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
