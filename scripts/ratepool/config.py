"""config.yaml to checked settings, with every problem found and placed on its line."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic.json_schema import models_json_schema

from ratepool.explaining import explain
from ratepool.kinds import KINDS
from ratepool.limits import MAX_NAME_BYTES
from ratepool.overrides import override_problems, overrides
from ratepool.parts import SPLITTING_KEYS
from ratepool.problems import InputError, raise_if_any, suggestion
from ratepool.settings import Analysis, Frame, Source, Strict
from ratepool.yaml_text import Document, Location, read_yaml

CONFIG = Path("config.yaml")
RESERVED_NAMES = {"index.html", "changes.md", "manifest.json", "readme.md", "history", "logs"}
UNSAFE_IN_NAMES = '/\\:*?"<>|{}'
OPEN = "CHOOSE"  # as CHOOSE(a or b), a choice that `init` leaves to the user
DEFAULT_SEED = 1


class TopLevel(Strict):
    """A ratepool project."""

    seed: int = Field(DEFAULT_SEED, ge=0)
    """The seed of each analysis that has none of its own."""
    compare_with: Path | None = None
    """A results folder for changes.md to compare with, in place of the run before."""
    analyses: list[Any] = Field(min_length=1)
    """The analyses, in the order of the index."""


@dataclass(frozen=True)
class Entry:
    """An analysis as typed, which is how it travels to its jobs."""

    typed: dict[str, Any]
    folder: str  # that of its config
    seed: int  # the config's

    def settings(self) -> Analysis:
        """A config's own entries are valid. The settings that come together in a part may not be."""
        model = KINDS[self.typed["model"]].settings
        try:
            settings = model.model_validate(self.typed)
        except ValidationError as error:
            raise InputError(*(text for _, text in explain(error, model, self.typed))) from None
        seed = self.seed if settings.seed is None else settings.seed
        return _resolve(settings, Path(self.folder)).model_copy(update={"seed": seed})

    def every_settings(self) -> list[Analysis]:
        """Its own, and those under each of its `parts` and `variants`, which may name other files."""
        changed = [replace(self, typed=typed) for _, _, typed in overrides(self.typed)]
        return [entry.settings() for entry in (self, *changed)]


@dataclass(frozen=True)
class Config:
    """Beside its problems it holds each analysis that can still be read, so its data can be checked too."""

    entries: list[Entry]
    compare_with: Path | None
    problems: list[str]


def load_config(path: Path = CONFIG) -> list[Analysis]:
    """The settings of each analysis, or an InputError."""
    config = read_config([path])
    raise_if_any(config.problems)
    return [entry.settings() for entry in config.entries]


def read_config(paths: Sequence[Path], given: Mapping[str, Any] | None = None) -> Config:
    """A top-level key comes from the last file that has it, and its paths are relative to that file."""
    documents = [read_yaml(path) for path in paths]
    for document in documents:
        if not isinstance(document.content, dict):
            raise InputError(f"{document.path} should hold `seed: 1` and a list, `analyses:`.")
    problems = [problem for document in documents for problem in document.problems]
    documents.append(Document(Path("--config"), dict(given or {})))
    origin = {key: document for document in documents for key in document.content}
    typed = {key: document.content[key] for key, document in origin.items()}
    try:
        top = TopLevel.model_validate(typed)
    except ValidationError as error:
        for location, text in explain(error, TopLevel, typed):
            problems.append(f"{origin.get(location[0], documents[-2]).where(location)}: {text}")
        listed = typed.get("analyses")
        top = TopLevel.model_construct(analyses=listed if isinstance(listed, list) else [])

    entries, taken = [], set[str]()
    for position, analysis in enumerate(top.analyses):
        document = origin["analyses"]
        usable, found = _check_analysis(analysis, taken)
        name = analysis.get("name") if isinstance(analysis, dict) else None
        owner = f"analysis {name!r}" if isinstance(name, str) else f"analysis {position + 1}"
        problems += [f"{document.where(('analyses', position, *at))}, {owner}: {text}" for at, text in found]
        if usable:
            entries.append(Entry(usable, str(document.path.parent), top.seed))
    compare_with = top.compare_with and _resolve(top.compare_with, origin["compare_with"].path.parent)
    return Config(entries, compare_with, problems)


def read_entry(typed: dict[str, Any]) -> Config:
    """An analysis that is in no file. Its paths are relative to the working folder."""
    usable, found = _check_analysis(typed, set())
    entries = [Entry(usable, ".", DEFAULT_SEED)] if usable else []
    return Config(entries, None, [text for _, text in found])


def json_schema() -> dict[str, Any]:
    """The config's schema, for editors."""
    models, definitions = models_json_schema([(kind.settings, "validation") for kind in KINDS.values()])
    schema = TopLevel.model_json_schema()
    schema["properties"]["analyses"]["items"] = {"oneOf": list(models.values())}
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "ratepool config"}
    return _allow_bare_labels(schema | definitions | header)


def _allow_bare_labels(schema: Any) -> Any:
    """An editor types the labels in `[1, 2]` as numbers, though we read them as text."""
    if isinstance(schema, list):
        return [_allow_bare_labels(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if schema.get("type") == "string" and not {"enum", "const"} & set(schema):
        return schema | {"type": ["string", "number", "boolean"]}
    return {key: _allow_bare_labels(value) for key, value in schema.items()}


def _check_analysis(typed: Any, taken: set[str]) -> tuple[dict[str, Any] | None, list[tuple[Location, str]]]:
    """What can be used of one entry, and its problems."""
    if not isinstance(typed, dict):
        return None, [((), "it should be a block of settings, starting with `- name: ...`.")]
    found: list[tuple[Location, str]] = []
    if isinstance(name := typed.get("name"), str) and (problem := _name_problem(name, taken)):
        found.append((("name",), problem))
    model = typed.get("model")
    if not isinstance(model, str) or model not in KINDS:
        wrong = "'model' is missing" if model is None else f"{model!r} is not a model"
        return None, [*found, (("model",), f"{wrong}. {suggestion(str(model or ''), KINDS)}")]
    if unchosen := list(_open_choices(typed)):
        return None, found + unchosen
    settings = KINDS[model].settings
    try:
        settings.model_validate(typed)
    except ValidationError as error:
        usable = None if set(typed) & set(SPLITTING_KEYS) else _salvage(typed, settings, error)
        return usable, [*found, *explain(error, settings, typed)]
    in_overrides = list(override_problems(typed, settings))
    return None if in_overrides else typed, found + in_overrides


def _open_choices(typed: Any, location: Location = ()) -> Iterator[tuple[Location, str]]:
    if isinstance(typed, dict):
        for key, value in typed.items():
            yield from _open_choices(value, (*location, key))
    elif isinstance(typed, str) and f"{OPEN}(" in typed:
        key = ".".join(map(str, location))
        yield location, f"{key} is still to be chosen. Put your choice in place of {OPEN}(...) in: {typed}"


def _name_problem(name: str, taken: set[str]) -> str | None:
    folded = unicodedata.normalize("NFC", name).casefold()  # as macOS compares folders
    if folded in taken:
        return "another analysis has this name, ignoring case. Each needs its own folder under results/."
    taken.add(folded)
    if folded in RESERVED_NAMES:
        return f"results/{name} has another use. Choose another name."
    unsafe = any(character in UNSAFE_IN_NAMES or not character.isprintable() for character in name)
    if unsafe or not name or name != name.strip(". ") or len(name.encode()) > MAX_NAME_BYTES:
        return (
            f"the name must be that of one folder inside results/: at most {MAX_NAME_BYTES} bytes, none of "
            f"{' '.join(UNSAFE_IN_NAMES)} and no dot or space at either end. `title` takes any text."
        )
    return None


def _salvage(
    typed: dict[str, Any], settings: type[Analysis], error: ValidationError
) -> dict[str, Any] | None:
    """The entry with misspelt keys mended and bad ones left out, if its data can then be read as meant."""
    wrong = {detail["loc"][0] for detail in error.errors() if detail["loc"]} & set(typed)
    if wrong & {*Source.model_fields, "factors"}:
        return None
    usable = {key: value for key, value in typed.items() if key not in wrong}
    for key in typed:
        if key not in settings.model_fields:
            for meant in get_close_matches(key.casefold(), set(settings.model_fields) - set(typed), n=1):
                usable[meant] = typed[key]
    try:
        settings.model_validate(usable)
    except ValidationError:
        return None
    return usable


def _resolve(value: Any, folder: Path) -> Any:
    """Settings with each path made relative to the config's folder."""
    if isinstance(value, Path) and not isinstance(value, Frame):
        return folder / value.expanduser() if value.parts[:1] == ("~",) else folder / value
    if isinstance(value, BaseModel):
        given = {key: _resolve(getattr(value, key), folder) for key in value.model_fields_set}
        return value.model_copy(update=given)
    return [_resolve(item, folder) for item in value] if isinstance(value, list) else value
