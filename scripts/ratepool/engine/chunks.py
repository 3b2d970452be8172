"""Working through large arrays a little at a time, and how many draws the checks use and keep."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.fitting.posterior import flat, thin

CHUNK = 50_000  # values worked on at once, which keeps them in the processor's cache
MOST_STORED = 20_000_000  # values in log_likelihood, and in posterior_predictive
DRAWS_BY_ROWS = {60: 10_000, 2_000: 1_000, 20_000: 300, 200_000: 100}  # more data vary less between draws


def affordable(posterior: xr.Dataset, rows: int) -> xr.Dataset:
    sizes, draws = np.log([list(DRAWS_BY_ROWS), list(DRAWS_BY_ROWS.values())])
    return thin(posterior, round(np.exp(np.interp(np.log(rows), sizes, draws))))


def chunks(posterior: xr.Dataset, cells: int) -> Iterator[dict[str, Floats]]:
    """The draws a few at a time, in order."""
    merged = {str(name): flat(values) for name, values in posterior.items()}
    for some in slices(len(merged["b"]), cells):
        yield {name: values[some].astype(float) for name, values in merged.items()}


def slices(count: int, cells: int, chunk: int | None = None) -> list[slice]:
    """Of so many things with so many values each, as many at a time as make a chunk."""
    step = max(1, (chunk or CHUNK) // cells)
    return [slice(start, start + step) for start in range(0, count, step)]


def in_threads[T](threads: int, function: Callable[..., T], *arguments: Iterable) -> list[T]:
    """As `map`, so the results do not depend on the number of threads."""
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, *arguments, buffersize=2 * threads))


def per_draw(values: np.ndarray, posterior: xr.Dataset, like: xr.DataArray) -> xr.DataArray:
    """Label an array whose first axis is the posterior's draws, and whose others are those of `like`."""
    shape = (posterior.sizes["chain"], posterior.sizes["draw"], *like.shape)
    coords = {"chain": posterior["chain"], "draw": posterior["draw"], **like.coords}
    return xr.DataArray(values.reshape(shape), coords, ("chain", "draw", *like.dims))


def stored(values: xr.DataArray) -> xr.Dataset:
    """A variable for each draw and row as ArviZ expects it, thinned to fit the limit on its size."""
    return thin(values.to_dataset(name="events"), MOST_STORED // values[0, 0].size)
