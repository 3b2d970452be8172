"""Weighted least squares on the studies' estimates, and its restricted maximum likelihood."""

import numpy as np
from scipy.optimize import minimize_scalar

from ratepool.arrays import Floats

ROUNDING = 1e-12  # a smaller Q is what arithmetic leaves of zero


class Regression:
    """Its standard errors are scaled by the residuals, as Hartung and Knapp's are."""

    def __init__(self, effects: Floats, design: Floats, variances: Floats) -> None:
        scaled = effects / np.sqrt(variances)
        basis, triangle = np.linalg.qr(design / np.sqrt(variances)[:, None])
        inverse, projection = np.linalg.inv(triangle), basis.T @ scaled
        self.df = design.shape[0] - design.shape[1]
        self.coefficients = inverse @ projection
        self.q = total((scaled - basis @ projection) ** 2)
        self.errors = np.sqrt(np.sum(inverse**2, axis=1) * self.q / self.df)
        self.leverages = np.sum(basis**2, axis=1)
        self.restricted_deviance = self.q + np.log(variances).sum() + np.log(np.diag(triangle) ** 2).sum()


def reml_tau(effects: Floats, design: Floats, variances: Floats) -> float:
    def deviance(tau: float) -> float:
        return Regression(effects, design, variances + tau**2).restricted_deviance

    # The likelihood can have two peaks, so a grid finds the higher before the search refines it.
    least = np.sqrt(variances.min())
    grid = np.append(0, np.geomspace(least / 20, 2 * np.ptp(effects) + least, 60))
    best = int(np.argmin([deviance(tau) for tau in grid[:-1]]))
    bounds = grid[max(best - 1, 0)], grid[best + 1]
    tau = minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-9 * least}).x
    return float(tau) if deviance(tau) < deviance(0) - 1e-10 else 0.0


def is_estimable(design: Floats) -> bool:
    rows, columns = design.shape
    norms = np.linalg.norm(design, axis=0)
    return bool(rows > columns and norms.all() and np.linalg.matrix_rank(design / norms) == columns)


def total(squares: Floats) -> float:
    summed = float(squares.sum())
    return 0.0 if summed < ROUNDING else summed
