"""A quantity that a report estimates. Its tables, figures and checks all start from this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import xarray as xr

from ratepool.arrays import Floats


@dataclass(frozen=True)
class Estimand:
    name: str  # its row in estimates.csv
    label: str
    of: Callable[[xr.Dataset], Floats]  # its draws (chain, draw), from any posterior's parameters
    scale: Literal["plain", "ratio", "rate"] = "plain"  # a ratio gets a log axis, a rate is a percentage
    null: float | None = None  # the value that means no effect
