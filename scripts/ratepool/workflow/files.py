"""Where a run keeps things, and files that are either whole or absent."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

RESULTS = Path("results")
PAGES = ("index.html", "changes.md")  # at the top of the results
FOLDERS = ("tables", "figures")  # in each analysis's folder
PARTS = "parts"  # in the folder of an entry that has them
SCRATCH = Path(".snakemake/ratepool")  # nothing here outlives a run
FORMAT_VERSION = 1


def is_part(name: str) -> bool:
    """Whether a folder under results/ is that of a part. An entry's name has no stroke."""
    return "/" in name


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A hidden path to write to, which becomes `path` once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_record(path: Path, record: dict[str, Any]) -> None:
    with atomically(path) as partial:
        text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=1, ensure_ascii=False)
        partial.write_text(f"{text}\n", encoding="utf-8")


def read_record(path: Path) -> dict[str, Any] | None:
    """A record from `write_record`; None for a file that is absent, damaged, foreign or of a later format."""
    try:
        record = json.loads(path.read_bytes())
    except OSError, ValueError:
        return None
    ours = isinstance(record, dict) and record.pop("format_version", None) in range(1, FORMAT_VERSION + 1)
    return record if ours else None


def file_hash(path: Path) -> str | None:
    """The file's SHA-256, or None if it cannot be read."""
    if not path.is_file() or not os.access(path, os.R_OK):
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
