"""The results in a folder. A file is handed over only if it is as the run wrote it."""

import hashlib
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import xarray as xr
from pydantic import ValidationError

from ratepool.api.made import Made
from ratepool.api.origins import PROVENANCE, Origins
from ratepool.api.pages import without_trail
from ratepool.api.results import PAGE, AnalysisResults
from ratepool.problems import InputError, suggestion
from ratepool.settings import Analysis
from ratepool.workflow.export import FOR_READERS
from ratepool.workflow.files import PARTS, read_record
from ratepool.workflow.history import SUMMARY, read_runs
from ratepool.workflow.job import POSTERIOR
from ratepool.workflow.manifest import MANIFEST, Manifest, Written
from ratepool.workflow.seal import sealed_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

ALTERED = "is gone, or is not as it was written. Open the results again after `ratepool run`."


def open_results(folder: Path, data: Path | None) -> Stored:
    place = folder.expanduser().resolve()
    if place.exists():
        summary = read_record(place / SUMMARY)
    else:
        summary = read_runs(place.parent).current.get(place.name)
    if summary:
        entry = place.parents[1] if place.parent.name == PARTS else place
        return Stored(place, summary, Origins(entry, data))
    if (place / SUMMARY).exists():
        raise InputError(f"{folder / SUMMARY} is damaged, or was written by a later release of ratepool.")
    found = sorted(folder.glob(f"*/{SUMMARY}")) or sorted(folder.parent.glob(f"*/{SUMMARY}"))
    others = [str(path.parent) for path in found]
    hint = suggestion(str(folder), others) if others else "`ratepool run` makes one."
    raise InputError(f"{folder} holds no finished analysis. {hint}")


class Stored(AnalysisResults):
    """Where its folder is gone, it has only the summary that the history of the runs kept."""

    parts: dict[str, Stored]
    unfinished: dict[str, str]

    def __init__(self, folder: Path, summary: dict[str, Any], origins: Origins) -> None:
        self.folder, self.summary, self.origins = folder, summary, origins
        self.files = _listed_files(folder) if folder.exists() else {}
        self.provenance = read_record(folder / PROVENANCE) or {}
        for name in self.files.keys() & {SUMMARY, PROVENANCE}:
            self._read(name)
        self.notes = summary.get("notes") or self.provenance.get("notes", [])
        self.caveats = origins.changes if self.files else [self._summary_alone]
        self.table_names, self.figure_names = self._stems("tables", ".csv"), self._stems("figures", ".png")
        self.parts, self.unfinished = {}, {}
        for slot in summary.get("parts", []):
            self._add_part(slot)

    def tree(self) -> xr.DataTree:
        return self._tree

    def inputs(self) -> tuple[Analysis, Any]:
        return self._inputs

    def csv(self, name: str) -> str:
        return self._read(f"tables/{name}.csv").decode()

    def figure(self, name: str) -> Figure:
        from ratepool.api.figures import pictured

        if self._remade and name in self._remade.figure_names:
            return self._remade.figure(name)
        return pictured(self._read(f"figures/{name}.png"))

    def page(self) -> str:
        return self._read(PAGE).decode()

    def export(self, folder: Path) -> None:
        for part in self.parts.values():
            part.export(folder / PARTS / part.folder.name)
        for name in {PAGE, *(name for name in self.files if Path(name).parts[0] in FOR_READERS)}:
            content = without_trail(self.page()).encode() if name == PAGE else self._read(name)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    @cached_property
    def _tree(self) -> xr.DataTree:
        path, key = self._path(POSTERIOR), self.summary["fit_key"]
        with suppress(OSError):
            is_sealed = sealed_key(path) == key
            tree = xr.load_datatree(path, engine="h5netcdf")
            # The first release wrote no checksum.
            if is_sealed or ("checksum" not in tree.attrs and tree.attrs.get("fit_key") == key):
                return tree
        raise InputError(f"{path} {ALTERED}")

    @cached_property
    def _inputs(self) -> tuple[Analysis, Any]:
        return self.origins.load(self.provenance, self._tree.attrs.get("folder"))

    @cached_property
    def _remade(self) -> Made | None:
        """The report again, to draw from, if it comes to the stored tables byte for byte."""
        if "parts" in self.summary:
            return None
        try:
            made = Made(*self._inputs, self._tree)
        except InputError:
            return None
        is_alike = made.table_names == self.table_names and all(
            _matches(made.csv(name).encode(), self.files[f"tables/{name}.csv"]) for name in self.table_names
        )
        return made if is_alike else None

    @property
    def _summary_alone(self) -> str:
        return (
            f"{self.folder} is gone. The history of the runs has only its last verdict, answer, headlines "
            "and settings."
        )

    def _add_part(self, slot: dict[str, Any]) -> None:
        folder = self.folder / PARTS / Path(slot["folder"]).name
        summary = read_record(folder / SUMMARY)
        if not slot["reason"] and summary and summary["fit_key"] == slot["fit_key"]:
            self.parts[slot["name"]] = Stored(folder, summary, self.origins)
        else:
            self.unfinished[slot["name"]] = slot["reason"] or f"{folder} {ALTERED}"

    def _stems(self, folder: str, suffix: str) -> list[str]:
        paths = map(Path, self.files)
        return sorted(path.stem for path in paths if path.parent.name == folder and path.suffix == suffix)

    def _path(self, name: str) -> Path:
        if not self.files:
            raise InputError(self._summary_alone)
        return self.folder / name

    def _read(self, name: str) -> bytes:
        path = self._path(name)
        with suppress(OSError):
            if _matches(content := path.read_bytes(), self.files[name]):
                return content
        raise InputError(f"{path} {ALTERED}")


def _listed_files(folder: Path) -> dict[str, Written]:
    """Unlike a run, this trusts a renamed copy, since it deletes nothing."""
    try:
        return Manifest.model_validate(read_record(folder / MANIFEST)).files
    except ValidationError:
        raise InputError(f"{folder / MANIFEST} {ALTERED}") from None


def _matches(content: bytes, written: Written) -> bool:
    return hashlib.sha256(content).hexdigest() == written.sha256
