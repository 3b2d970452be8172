"""Python's values to what a config would have typed, so that one set of checks serves both."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ratepool.problems import InputError
from ratepool.reading.frames import cell_text
from ratepool.settings import FramePath

type Data = pd.DataFrame | str | os.PathLike[str]


def as_file(data: Data, key: str) -> Path:
    if isinstance(data, pd.DataFrame):
        key = key.removesuffix(".data")
        place = "DataFrame" if key == "data" else f"DataFrame for {key}"
        if not data.index.equals(pd.RangeIndex(len(data))):
            place += " (rows by position)"
        return FramePath(place, f"the {key} table", data.copy(deep=False))
    if not isinstance(data, str | os.PathLike):
        kind = f"{type(data).__module__.partition('.')[0]}.{type(data).__name__}".removeprefix("builtins.")
        raise InputError(f"{key}: should be a pandas DataFrame or a file's path, not a {kind}.")
    return Path(data).expanduser()


def require_whole(key: str, value: object, least: int) -> None:
    if value is not None and not (isinstance(value, int | np.integer) and value >= least):
        raise InputError(f"{key}: should be a whole number from {least} up, not {value!r}.")


def as_typed(settings: Mapping[Any, Any], inside: str = "") -> dict[str, Any]:
    return {cell_text(key): _typed(value, f"{inside}{key}") for key, value in settings.items()}


def _typed(value: Any, key: str) -> Any:
    if value is None or isinstance(value, Path):
        return value
    if isinstance(value, pd.DataFrame | os.PathLike):
        return as_file(value, key)
    if isinstance(value, Mapping):
        return as_typed(value, f"{key}.")
    if isinstance(value, np.ndarray) and not value.ndim:
        return cell_text(value[()])
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = [_typed(item, key) for item in value]
        return sorted(items, key=str) if isinstance(value, set | frozenset) else items
    return cell_text(value)
