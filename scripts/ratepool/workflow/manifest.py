"""A folder's manifest lists the files we wrote there and the key of their inputs. We delete no others."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError, field_validator

from ratepool.workflow.files import PARTS, file_hash, read_record, write_record

MANIFEST = "manifest.json"
STAGING = ".partial"


class Written(BaseModel):
    bytes: int
    sha256: str

    def matches(self, path: Path) -> bool:
        return file_hash(path) == self.sha256


class Manifest(BaseModel):
    folder: str
    key: str | None
    files: dict[str, Written] = Field(min_length=1)

    @field_validator("files")
    @classmethod
    def _inside_the_folder(cls, files: dict[str, Written]) -> dict[str, Written]:
        if any(not name.parts or name.is_absolute() or ".." in name.parts for name in map(Path, files)):
            raise ValueError("A file lies outside the folder.")
        return files


@dataclass
class Removal:
    """Files that must make way."""

    ours: list[Path] = field(default_factory=list)  # just as we wrote them
    others: list[Path] = field(default_factory=list)  # edited, damaged or of unknown origin

    def add(self, path: Path, *, is_ours: bool) -> None:
        if os.path.lexists(path):
            (self.ours if is_ours else self.others).append(path)

    def carry_out(self) -> None:
        for path in self.others:
            set_aside(path)
        for path in self.ours:
            path.unlink()


def read_manifest(folder: Path) -> Manifest | None:
    """The manifest, if it is whole and was written for this folder: a renamed copy is the user's."""
    try:
        manifest = Manifest.model_validate(read_record(folder / MANIFEST))
    except ValidationError:
        return None
    return manifest if manifest.folder == _own_name(folder) else None


def _own_name(folder: Path) -> str:
    """A part's includes its entry's, so that the parts in a renamed copy of an entry are the user's too."""
    return "/".join(folder.parts[-3:]) if folder.parent.name == PARTS else folder.name


def is_current(folder: Path, key: str) -> bool:
    manifest = read_manifest(folder)
    if manifest is None or manifest.key != key:
        return False
    return all(written.matches(folder / name) for name, written in manifest.files.items())


@contextmanager
def publishing(folder: Path, key: str | None) -> Iterator[Path]:
    """A hidden folder to write in. Once it is complete, its files replace those of the old manifest."""
    withdraw(folder)
    staging = folder / STAGING
    staging.mkdir(parents=True)
    try:
        yield staging
        files = [path for path in staging.rglob("*") if path.is_file()]
        files.sort(key=lambda path: (path.suffix == ".html", path))  # a page appears after what it links to
        written = {
            path.relative_to(staging).as_posix(): {"bytes": path.stat().st_size, "sha256": file_hash(path)}
            for path in files
        }
        for name in [MANIFEST, *written]:
            set_aside(folder / name)
        # The manifest goes first, so that it knows every file that an interruption may leave.
        write_record(folder / MANIFEST, {"folder": _own_name(folder), "key": key, "files": written})
        for name in written:
            (folder / name).parent.mkdir(exist_ok=True)
            (staging / name).replace(folder / name)
    finally:
        shutil.rmtree(staging)


def listed_files(folder: Path) -> Removal:
    """The files of the manifest, pages first, and then the manifest itself."""
    removal = Removal()
    if manifest := read_manifest(folder):
        for name, written in reversed(manifest.files.items()):
            removal.add(folder / name, is_ours=written.matches(folder / name))
        removal.add(folder / MANIFEST, is_ours=True)
    return removal


def withdraw(folder: Path) -> None:
    """Delete the files of the manifest. One that the user has edited is set aside."""
    if (folder / STAGING).is_dir():
        shutil.rmtree(folder / STAGING)
    removal = listed_files(folder)
    removal.carry_out()
    for inner in {path.parent for path in removal.ours} - {folder}:
        with suppress(OSError):  # it holds files of the user's
            inner.rmdir()


def set_aside(path: Path, *, beside: Path | None = None) -> None:
    """Rename a file or folder that is in our way and may be the user's."""
    if os.path.lexists(path):
        place = beside or path
        names = (place.with_stem(f"{place.stem}.kept-{n}") for n in count(1))
        kept = path.rename(next(name for name in names if not os.path.lexists(name)))
        logging.getLogger("ratepool").warning(
            f"{place} may not be as ratepool wrote it. It is now {kept.name}."
        )
