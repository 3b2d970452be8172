"""Whether a run may change this project."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from ratepool.workflow.files import FOLDERS, RESULTS, SCRATCH


def lock_project() -> AbstractContextManager[object]:
    """Take the lock, until a `with` block or the process ends."""
    from filelock import FileLock, Timeout  # slow to import

    try:
        return FileLock(SCRATCH / "lock", blocking=False).acquire()
    except Timeout:
        raise BlockingIOError("Another run is at work in this folder. Wait for it, or stop it.") from None


def require_writable_results(names: Iterable[str]) -> None:
    """Checked at the start, so that a run never stops with half of a report withdrawn."""
    inner = [RESULTS / name / part for name in names for part in ("", *FOLDERS)]
    require_writable([RESULTS, RESULTS / "logs", RESULTS / "history", *inner])


def require_writable(folders: Iterable[Path], remedy: str = "work in a copy of the project") -> None:
    """Each folder, or the one that it would be made in."""
    for folder in folders:
        nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        if not nearest.is_dir():
            raise NotADirectoryError(f"A run needs a folder where the file {nearest} is. Rename the file.")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise PermissionError(
                f"{nearest.absolute()} is read-only, and a run must write there. "
                f"Change its permissions, or {remedy}."
            )
