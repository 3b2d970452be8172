"""The layout of posterior.nc: building it from draws, and getting at them again."""

import math

import numpy as np
import xarray as xr

from ratepool.arrays import Floats

SAMPLE = ("chain", "draw")
VARIABLES = ("b", "sd", "cor", "shape", "phi")
MOST_EFFECTS_IN_FULL = 400


def effect_stride(effects: int, chains: int, draws: int) -> int:
    """Group effects are stored at every so-manyth draw: 2,500 draws at most if many, and 400 at least."""
    if effects <= MOST_EFFECTS_IN_FULL:
        return 1
    return max(1, round(chains * draws / min(2500, max(400, 20_000_000 // effects))))


def assemble(posterior: xr.Dataset, effects: xr.DataArray | None, log_prior: Floats) -> xr.DataTree:
    """A tree from the parameters' draws, and the group effects at `effect_stride`."""
    coords = {name: np.arange(posterior.sizes[name]) for name in SAMPLE}
    groups = {
        "posterior": posterior.assign_coords(coords),
        "log_prior": xr.Dataset({"lprior": (SAMPLE, log_prior)}, coords),
    }
    if effects is not None:
        stride = effect_stride(effects[0, 0].size, *log_prior.shape)
        effects = effects.assign_coords(chain=coords["chain"], draw=coords["draw"][::stride])
        if stride == 1:
            groups["posterior"]["r"] = effects
        else:
            groups["group_effects"] = xr.Dataset({"r": effects.astype(np.float32, copy=False)})
    return xr.DataTree.from_dict(groups)


def parameters(tree: xr.DataTree) -> dict[str, Floats]:
    """The draws (chain, draw) of each parameter but the group effects, by its brms name."""
    posterior, named = tree["posterior"].dataset, dict[str, Floats]()
    for variable in VARIABLES:
        if variable in posterior and (draws := posterior[variable].to_numpy()).size:
            names = np.atleast_1d(posterior[variable].attrs["brms_names"])  # netCDF unwraps a list of one
            columns = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
            named.update(zip(names.tolist(), columns, strict=True))
    return named


def with_effects(tree: xr.DataTree) -> xr.Dataset:
    """The parameters and the group effects `r`, at the draws where those are stored."""
    posterior = tree["posterior"].to_dataset()
    if "group_effects" not in tree.children:
        return posterior
    effects = tree["group_effects"].dataset["r"]
    return posterior.sel(draw=effects.draw).assign(r=effects)


def without_effects(tree: xr.DataTree) -> xr.Dataset:
    """The parameters alone, at every draw."""
    return tree["posterior"].to_dataset().drop_dims("unit", errors="ignore")


def thin(draws: xr.Dataset, most_draws: int) -> xr.Dataset:
    """Evenly spaced draws from every chain, about `most_draws` in all or fewer."""
    stride = math.ceil(draws.sizes["chain"] * draws.sizes["draw"] / most_draws)
    return draws.isel(draw=slice(None, None, stride))


def flat(draws: xr.DataArray) -> Floats:
    """The values with chain and draw merged into the first axis."""
    values = draws.transpose(*SAMPLE, ...).to_numpy()
    return values.reshape(values.shape[0] * values.shape[1], *values.shape[2:])
