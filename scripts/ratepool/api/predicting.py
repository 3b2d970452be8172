"""New rows from Python, for the kinds that have a `predicting` module."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import pandas as pd
import xarray as xr
from pydantic import ValidationError

from ratepool.api.keywords import Data, as_file, as_typed
from ratepool.explaining import explain
from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.settings import Source

SHARED = {"missing", "decimal", "encoding", "dates", "suppressed"}  # as with a config's file to predict


def predictor(model: str) -> Any:
    modules = {name: f"ratepool.{kind.package}.predicting" for name, kind in KINDS.items()}
    able = [name for name, module in modules.items() if find_spec(module)]
    if model not in able:
        raise InputError(f"model: {model} predicts no new rows. That needs model: {' or '.join(able)}.")
    return import_module(modules[model])


def source_of(rows: Data, key: str, reading: dict[str, Any]) -> Source:
    typed = as_typed(reading) | {"data": as_file(rows, key)}
    try:
        return Source.model_validate(typed)
    except ValidationError as error:
        raise InputError(*(text for _, text in explain(error, Source, typed))) from None


def by_index(draws: xr.DataArray, rows: Data) -> xr.DataArray:
    """With a DataFrame's rows under its own index, so that they line up. Failing that, by position."""
    if not isinstance(rows, pd.DataFrame):
        return draws
    positions = draws["row_number"].to_numpy()
    can_name = rows.index.is_unique and rows.index.nlevels == 1
    return draws.assign_coords(row=rows.index[positions].to_numpy() if can_name else positions)
