"""A copy of the results that are meant for readers, and of nothing else."""

import shutil
from pathlib import Path

from ratepool.problems import InputError
from ratepool.workflow.files import FOLDERS, PAGES, PARTS, RESULTS
from ratepool.workflow.manifest import read_manifest

FOR_READERS = {*PAGES, "report.html", "units", *FOLDERS}


def export(target: Path) -> int:
    """Copy the pages, tables and figures that the manifests list, and return how many they are."""
    require_unused(target)
    if read_manifest(RESULTS) is None:
        raise InputError(f"There is no {RESULTS / 'index.html'} to export. `ratepool run` makes it.")
    folders = [RESULTS, *RESULTS.iterdir(), *RESULTS.glob(f"*/{PARTS}/*")]
    files = [path for folder in folders for path in _for_readers(folder)]
    for path in files:
        copy = target / path.relative_to(RESULTS)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)
    return len(files)


def require_unused(target: Path) -> None:
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise InputError(f"{target} exists already, and is never overwritten. Name a new folder.")


def _for_readers(folder: Path) -> list[Path]:
    if (manifest := read_manifest(folder)) is None:
        return []
    names = [name for name in manifest.files if Path(name).parts[0] in FOR_READERS]
    for name in names:
        if not manifest.files[name].matches(folder / name):
            raise InputError(f"{folder / name} is not as ratepool wrote it. `ratepool run` makes it again.")
    return [folder / name for name in names]
