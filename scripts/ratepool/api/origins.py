"""Finds the files that stored results were made from, and reads them only if they give the fitted model."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ratepool.config import CONFIG, Entry, read_config
from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.settings import Analysis
from ratepool.workflow import keys
from ratepool.workflow.files import file_hash, read_record

PROVENANCE = "provenance.json"
OTHER_MODEL = (
    "These data and settings do not give the model that was fitted: either they are other data, or another "
    "release of ratepool made the fit. Run the analysis again, or call ratepool.fit."
)


class Origins:
    """Of one entry, whose folder is in its project's results folder."""

    def __init__(self, folder: Path, data: Path | None) -> None:
        provenance = read_record(folder / PROVENANCE) or {}
        project = folder.parent.parent
        configured = _configured_files(project, provenance.get("name"))
        self.given = {"data": data} if data else {}
        self.found: dict[str, tuple[Path, str]] = {}  # by its name in the provenance, with its hash
        self.changes: list[str] = []
        for listed in provenance.get("data", []):
            name = listed["file"]
            places = [project / name, *(path for path in configured if path.name == Path(name).name)]
            hashes = {file_hash(path): path for path in dict.fromkeys(places) if path.is_file()}
            if path := hashes.get(listed.get("sha256")):
                self.found[name] = path, listed["sha256"]
            elif hashes:
                self.changes.append(f"{name} has changed since. These are the results of the earlier data.")

    def load(self, provenance: dict[str, Any], part_folder: str | None) -> tuple[Analysis, Any]:
        """The settings and data of the entry, or of one of its parts."""
        settings = self._settings(provenance)
        data = KINDS[settings.model].load(settings)
        # The fit's key, as if under the software of its day.
        software = {
            group: {name: provenance[group].get(name) for name in names}
            for group, names in keys.fit_software(settings.model).items()
        }
        key = keys.fit_key(settings, data.model_input, software)
        if provenance["fit_key"] != (keys.part_fit_key(part_folder, key) if part_folder else key):
            raise InputError(OTHER_MODEL)
        return settings, data

    def _settings(self, provenance: dict[str, Any]) -> Analysis:
        try:
            every = KINDS[provenance["settings"]["model"]].settings.model_validate(provenance["settings"])
        except KeyError, ValidationError:
            raise InputError(OTHER_MODEL) from None
        typed = every.model_dump(by_alias=True, exclude_defaults=True, exclude=set(self.given))
        return Entry(self._located(typed) | self.given, ".", provenance["seed"]).settings()

    def _located(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._located(inner) for key, inner in value.items()}
        if not isinstance(value, Path):
            return value
        path, checksum = self.found.get(value.as_posix(), (None, None))
        if not path or file_hash(path) != checksum:
            raise InputError(
                f"This needs {value} as it was fitted, and that file has changed or is gone. Put it back, "
                "give the data to ratepool.open as `data`, or run the analysis again."
            )
        return path


def _configured_files(project: Path, name: str | None) -> list[Path]:
    """The provenance has no folder for a file outside the project, and the config may."""
    with suppress(InputError):
        for entry in read_config([project / CONFIG]).entries:
            if entry.name == name:
                return keys.input_files(*entry.every_settings())
    return []
