"""One value of each predictor, and the rates that go with it."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.designs.rates.reporting.draws import variance
from ratepool.designs.rates.reporting.scales import SCALES
from ratepool.model.glmm import Model


@dataclass(frozen=True)
class PredictorProfile:
    """One case. Its methods give draws from any posterior, for a row whose groups are not known."""

    counts: Model
    design: Floats
    offset: float
    z: list[Floats]  # its row of each grouping's design

    def eta(self, posterior: xr.Dataset) -> Floats:
        """The linear predictor in a typical group."""
        return posterior.variables["b"].values @ self.design + self.offset

    def sds(self, posterior: xr.Dataset) -> list[Floats]:
        """The linear predictor's SD between the levels of each grouping."""
        return [np.sqrt(variance(*each)) for each in zip(self.z, self._factors(posterior), strict=True)]

    def loadings(self, posterior: xr.Dataset) -> Floats:
        """Effects x chains x draws: what one SD of each independent effect adds to the linear predictor."""
        parts = [np.tensordot(*each, 1) for each in zip(self.z, self._factors(posterior), strict=True)]
        return np.concatenate([np.zeros((0, *posterior["b"].shape[:-1])), *parts])

    def sd(self, posterior: xr.Dataset) -> Floats:
        """Where all of a row's groups are new."""
        return np.linalg.norm(self.loadings(posterior), axis=0)

    def rate(self, posterior: xr.Dataset, score: float = 0) -> Floats:
        """In a group that is `score` SDs above typical."""
        eta = self.eta(posterior)
        return self.counts.family.link.inverse(eta + score * self.sd(posterior) if score else eta)

    def averaged_rate(self, posterior: xr.Dataset) -> Floats:
        return SCALES[self.counts.family.link].averaged(self.eta(posterior), self.sd(posterior))

    def new_group(self, posterior: xr.Dataset) -> tuple[Floats, Floats]:
        """The centres and SDs of the normals whose mixture is a new group's linear predictor."""
        return self.eta(posterior).ravel(), self.sd(posterior).ravel()

    def _factors(self, posterior: xr.Dataset) -> list[Floats]:
        names = [name for name in ("b", "sd", "cor") if name in posterior]
        return self.counts.factors({name: posterior.variables[name].values for name in names})
