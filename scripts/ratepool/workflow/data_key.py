"""A hash of all that a kind's `load` returned, which is all that a report can know of the data."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ratepool.workflow.keys import digest


def data_key(data: Any) -> str | None:
    """None if the data hold something whose contents cannot be told, such as a function."""
    try:
        return digest(_contents(data))
    except TypeError, RecursionError:
        return None


def _contents(value: Any) -> Any:
    """In the types that `digest` takes."""
    if value is None or isinstance(value, str | int | float | np.generic | np.ndarray):
        return value
    if isinstance(value, Path):
        return value.name
    if isinstance(value, list | tuple):
        return [_contents(item) for item in value]
    if isinstance(value, dict):
        return _contents(list(value.items()))
    if isinstance(value, set | frozenset):
        return sorted(digest(_contents(item)) for item in value)
    if isinstance(value, pd.DataFrame):
        return [value.index.to_numpy(), value.attrs, [_column(cells) for _, cells in value.items()]]
    if isinstance(value, pd.Series | pd.Categorical):
        return _contents(pd.Series(value).to_frame())
    if type(value).__module__.startswith("ratepool."):
        return [type(value).__name__, _contents(vars(value))]
    raise TypeError(f"no contents for {type(value)}")


def _column(cells: pd.Series) -> list[Any]:
    levels = cells.cat.categories.tolist() if cells.dtype == "category" else []
    return [cells.name, str(cells.dtype), levels, cells.to_numpy()]
