"""Keeps the user's files in tables/ and figures/ from Snakemake.

It deletes a directory() before its job and after a failure, but of a link it deletes only the link.
So during a run `tables` is a link to a hidden folder.
"""

import os
from contextlib import suppress
from pathlib import Path

from ratepool.workflow.files import FOLDERS, RESULTS
from ratepool.workflow.manifest import read_manifest, set_aside

HIDDEN = ".sheltered"
TIMESTAMP = ".snakemake_timestamp"  # which Snakemake puts in a directory() that is no link


def shelter(folder: Path) -> None:
    for shown in (folder / name for name in FOLDERS):
        hidden = _hidden(shown)
        if _is_our_link(shown):
            continue
        if os.path.lexists(shown):
            _release(shown)
            shown.rename(hidden)
        hidden.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # on a disk without links, the job makes a new folder
            shown.symlink_to(hidden.name, target_is_directory=True)


def shelter_in_case(folder: Path) -> None:
    """For a report that is not due, which Snakemake may yet redo for reasons of its own."""
    if _holds_other_files(folder) and os.access(folder, os.W_OK):
        shelter(folder)
        for shown in (folder / name for name in FOLDERS):
            if not _is_our_link(shown):
                _release(shown)


def release_all() -> None:
    """Put every sheltered folder back in its place."""
    for name in FOLDERS:
        for hidden in list(RESULTS.glob(f"*/.{name}{HIDDEN}")):
            _release(hidden.with_name(name))


def _holds_other_files(folder: Path) -> bool:
    """Whether tables/ or figures/ is a link, or has anything that the manifest does not list."""
    manifest = read_manifest(folder)
    listed = {folder / name for name in manifest.files} if manifest else set()
    inner = [folder / name for name in FOLDERS]
    return any(path.is_symlink() or not listed.issuperset(path.glob("*")) for path in inner)


def _release(shown: Path) -> None:
    hidden = _hidden(shown)
    if _is_our_link(shown):
        shown.unlink()
    with suppress(OSError):  # unless it holds files
        (hidden / TIMESTAMP).unlink(missing_ok=True)
        hidden.rmdir()
    if hidden.exists():
        if os.path.lexists(shown):
            set_aside(hidden, beside=shown)
        else:
            hidden.rename(shown)


def _hidden(shown: Path) -> Path:
    return shown.with_name(f".{shown.name}{HIDDEN}")


def _is_our_link(shown: Path) -> bool:
    return shown.is_symlink() and shown.readlink() == Path(_hidden(shown).name)
