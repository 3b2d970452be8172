"""Hashes of what a result depends on. No timestamp, folder or other analysis enters them."""

import ast
import dataclasses
import hashlib
import json
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

import ratepool
from ratepool.fitting import cmdstan, toolchain
from ratepool.kinds import KINDS
from ratepool.settings import Analysis
from ratepool.workflow.files import file_hash

LIBRARY = Path(ratepool.__file__).parent
NO_PART_IN_RESULTS = ("api", "cli.py", "__main__.py", "project", "bundled")
NO_PART_IN_FITS = ("settings.py", "limits.py")  # settings count by their values, and limits only refuse
CODE_SUFFIXES = {".py", ".html", ".css", ".js", ".md", ".jinja"}
FIT_TOOLS = ("numpy", "scipy", "xarray")
REPORT_TOOLS = ("ratepool", "arviz-stats", "pandas", "matplotlib", "jinja2", "python-calamine", "chardet")


def digest(value: Any) -> str:
    """The SHA-256 of plain data, dataclasses and arrays."""
    return hashlib.sha256(json.dumps(value, default=_as_plain).encode()).hexdigest()


def input_files(*every: Analysis) -> list[Path]:
    paths = [path for settings in every for path in (settings.data, *settings.other_files())]
    return [path for path in dict.fromkeys(paths) if path]  # simulated data have none


def input_names(settings: Analysis) -> list[dict[str, str]]:
    return [{"file": _portable(path)} for path in input_files(settings)]


def input_hashes(*every: Analysis) -> list[dict[str, str | None]]:
    return [{"file": _portable(path), "sha256": file_hash(path)} for path in input_files(*every)]


def resolved_settings(settings: Analysis) -> dict[str, Any]:
    return _portable(settings.model_dump(by_alias=True))


@cache
def fit_software(model: str) -> dict[str, dict[str, str]]:
    kind = KINDS[model]
    code = {"fitting": _code_hash(fit_code(kind.fitter))}
    versions = {"python": "{}.{}".format(*sys.version_info), **{tool: version(tool) for tool in FIT_TOOLS}}
    if kind.programs:
        code |= {f"{program}.stan": digest(toolchain.sources(program)) for program in kind.programs}
        versions |= {"cmdstan": cmdstan.version(), "cmdstanpy": version("cmdstanpy")}
    return {"code": code, "versions": versions}


@cache
def report_software(model: str) -> dict[str, dict[str, str]]:
    """The fit's software, with all the rest of the library but the kinds that it does not use."""
    others = [kind.package for name, kind in KINDS.items() if name not in (model, *KINDS[model].builds_on)]
    skipped = {*map(LIBRARY.joinpath, NO_PART_IN_RESULTS), *map(_folder, others), LIBRARY / "designs"}
    parts = [*LIBRARY.iterdir(), *(LIBRARY / "designs").iterdir()]
    library = _code_hash([path for path in parts if path not in skipped])
    fit = fit_software(model)
    return {
        "code": fit["code"] | {"library": library},
        "versions": fit["versions"] | {tool: version(tool) for tool in REPORT_TOOLS},
    }


def fit_key(settings: Analysis, model_input: Any) -> str:
    return digest([model_input, settings.fit_settings(), settings.seed, fit_software(settings.model)])


def fit_code(package: str) -> list[Path]:
    """A fitting package and all of the library that it imports."""
    found, pending = set(), [_folder(package) / "__init__.py"]
    while pending:
        if (path := pending.pop()) not in found and path.name not in NO_PART_IN_FITS:
            found.add(path)
            pending += _imports(path)
    return sorted(found)


def _folder(package: str) -> Path:
    return LIBRARY.joinpath(*package.split("."))


@cache
def _imports(path: Path) -> list[Path]:
    """The library's files that a module imports, at its top or inside a function."""
    names = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names += [LIBRARY.parent / alias.name.replace(".", "/") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = path.parents[node.level - 1] if node.level else LIBRARY.parent
            module = start / (node.module or "").replace(".", "/")
            names += [module, *(module / alias.name for alias in node.names)]
    ours = [name for name in names if name.is_relative_to(LIBRARY)]
    return [
        file for name in ours for file in (name.with_suffix(".py"), name / "__init__.py") if file.exists()
    ]


def _code_hash(parts: list[Path]) -> str:
    files = [path for part in parts for path in (part, *part.rglob("*")) if path.suffix in CODE_SUFFIXES]
    return digest(sorted((path.relative_to(LIBRARY).as_posix(), file_hash(path)) for path in files))


def _as_plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if value.dtype.kind in "biuf":
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    return value.tolist()


def _portable(value: Any) -> Any:
    """Settings as JSON. A path outside the project may name a user, so only its last part stays."""
    if isinstance(value, Path):
        return value.name if value.is_absolute() or ".." in value.parts else value.as_posix()
    if isinstance(value, dict):
        return {str(key): _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_portable(item) for item in value]
    return to_jsonable_python(value)
