"""The analyses from Python. See docs/python.md."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ratepool.api.analysing import analyse
from ratepool.api.fits import Fit
from ratepool.api.keywords import Data, as_file, require_whole
from ratepool.api.session import session
from ratepool.api.stored import open_results
from ratepool.problems import InputError, raise_if_any

__all__ = ["Fit", "compare", "fit", "open"]


def fit(
    data: Data | None = None, *, threads: int | None = None, progress: bool = True, **settings: Any
) -> Fit:
    """Check the data, fit a model and check the fit. Nothing is written.

    Args:
        data: A DataFrame, or the path of any file that a config's `data` takes.
        threads: How many cores to use; by default all. It changes no result.
        progress: Whether work that takes over a few seconds shows a line of progress.
        **settings: The keys of a config entry, such as `model`, `formula`, `priors` and `seed`.
            One that takes a file takes a DataFrame too.

    Raises:
        InputError: With every problem in the settings and the data.
    """
    with session(progress):
        require_whole("threads", threads, least=1)
        settings["data"] = None if data is None else as_file(data, "data")
        return Fit(analyse(settings, threads or os.process_cpu_count() or 1), progress)


def open(folder: str | os.PathLike[str], data: Data | None = None) -> Fit:
    """A finished analysis, such as "results/NAME", or one of its parts. Nothing is refitted or written.

    Args:
        folder: Its folder of results.
        data: The data that it was fitted to, if they are no longer where the project had them.
            Predictions need them.

    Raises:
        InputError: If the folder holds no finished analysis.
    """
    with session():
        results = open_results(Path(folder), None if data is None else as_file(data, "data"))
    for caveat in results.caveats:
        warnings.warn(caveat, stacklevel=2)
    return Fit(results)


def compare(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """Rank fits of the same data by how well they predict the units that were left out, best first.

    Raises:
        InputError: If a fit failed, or two have different data or leave out different units.
    """
    from ratepool.reporting import comparison  # ArviZ is slow to import

    with session():
        if not isinstance(fits, Mapping) or not all(isinstance(one, Fit) for one in fits.values()):
            raise InputError('compare takes fits by their names, as in compare({"a": fit_a, "b": fit_b}).')
        raise_if_any(f"'{name}': {one._obstacle}" for name, one in fits.items() if one._obstacle)
        return comparison.compare({name: one._results.tree() for name, one in fits.items()})
