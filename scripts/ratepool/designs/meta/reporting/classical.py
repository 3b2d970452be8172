"""The classical pooled odds ratios and tests of funnel asymmetry, with metafor's conventions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, ndtri, stdtr, stdtrit

from ratepool.arrays import Floats

COLUMNS = [
    *("method", "studies", "odds_ratio", "lower", "upper"),
    *("tau", "i_squared", "q", "q_p_value", "variance_factor"),
]
FEWEST_FOR_ASYMMETRY = 10
ROUNDING = 1e-12  # a smaller Q is what arithmetic leaves of zero
Row = dict[str, float]


@dataclass(frozen=True)
class Cells:
    """Each study's two-by-two table, in the usual letters."""

    a: Floats  # treated, with the event
    b: Floats  # treated, without
    c: Floats  # control, with
    d: Floats  # control, without

    @classmethod
    def of(cls, events: Floats, totals: Floats) -> Self:
        others = totals - events
        return cls(events[:, 1], others[:, 1], events[:, 0], others[:, 0])

    def only(self, kept: np.ndarray) -> Self:
        return type(self)(*(cell[kept] for cell in vars(self).values()))

    @property
    def total(self) -> Floats:
        return self.a + self.b + self.c + self.d

    @property
    def has_both_arms(self) -> np.ndarray:
        return (self.a + self.b > 0) & (self.c + self.d > 0)

    @property
    def has_zero(self) -> np.ndarray:
        return (self.a * self.b * self.c * self.d == 0) & self.has_both_arms

    @property
    def informative(self) -> np.ndarray:
        """False where nobody had the event, or everybody did."""
        return (self.a + self.c > 0) & (self.b + self.d > 0) & self.has_both_arms

    def log_odds_ratios(self) -> tuple[Floats, Floats]:
        """With their variances, after adding 0.5 to every cell of a study that has a zero cell."""
        added = np.where(self.has_both_arms, 0.5 * self.has_zero, np.nan)
        a, b, c, d = (cell + added for cell in vars(self).values())
        return np.log(a * d / (b * c)), 1 / a + 1 / b + 1 / c + 1 / d


def pooled(cells: Cells, design: Floats, interval: float) -> pd.DataFrame:
    """A row for each method, empty where it has no answer.

    `design` is an intercept, then the moderators' distances from their stated values.
    """
    design, cells = design[cells.informative], cells.only(cells.informative)
    rows = {
        "mantel_haenszel": _mantel_haenszel(cells, interval),
        "peto": _peto(cells, interval),
        "reml": _reml(cells, design[:, :1], interval),
    }
    if design.shape[1] > 1:
        rows["reml_moderators"] = _reml(cells, design, interval)
    listed = [{"method": name, "studies": len(design), **row} for name, row in rows.items()]
    return pd.DataFrame(listed, columns=COLUMNS)


def weights(cells: Cells, tau: float) -> pd.DataFrame:
    """Each study's share of the weight. It is empty for a study that is left out."""
    kept = cells.only(cells.informative)
    table = pd.DataFrame(
        {
            "weight_mantel_haenszel": kept.b * kept.c / kept.total,
            "weight_reml": 1 / (kept.log_odds_ratios()[1] + tau**2),
        },
        np.flatnonzero(cells.informative),
    )
    return table / table.sum()


def typical_variance(cells: Cells, design: Floats) -> float:
    """Higgins and Thompson's within-study variance, against which I² measures tau²."""
    effects, variances = cells.only(cells.informative).log_odds_ratios()
    design = design[cells.informative]
    if not _estimable(design):
        return np.nan
    fit = _Regression(effects, design, variances)
    return fit.df / np.sum((1 - fit.leverages) / variances)


def asymmetry(cells: Cells, design: Floats) -> pd.DataFrame:
    """Egger's and Peters's regression tests. Below ten studies they have too little power to be run."""
    design, cells = design[cells.informative], cells.only(cells.informative)
    effects, variances = cells.log_odds_ratios()
    rows = []
    for name, smallness, spread in (
        ("egger", np.sqrt(variances), variances),
        ("peters", 1 / cells.total, 1 / (cells.a + cells.c) + 1 / (cells.b + cells.d)),
    ):
        extended = np.column_stack([design, smallness])
        if len(design) >= FEWEST_FOR_ASYMMETRY and _estimable(extended):
            fit = _Regression(effects, extended, spread)
            if fit.q:
                t = fit.coefficients[-1] / fit.errors[-1]
                rows.append((name, t, fit.df, 2 * stdtr(fit.df, -abs(t))))
    return pd.DataFrame(rows, columns=["test", "t", "df", "p_value"])


def _mantel_haenszel(cells: Cells, interval: float) -> Row:
    """With the variance of Robins, Breslow and Greenland. The counts are not corrected."""
    r, s = cells.a * cells.d / cells.total, cells.b * cells.c / cells.total
    if not (r.any() and s.any()):
        return {}
    p = (cells.a + cells.d) / cells.total
    shares = r / r.sum(), s / s.sum()
    variance = np.sum((shares[0] + shares[1]) * (p / r.sum() + (1 - p) / s.sum())) / 2
    return _common_effect(np.log(r.sum() / s.sum()), variance, *cells.log_odds_ratios(), interval)


def _peto(cells: Cells, interval: float) -> Row:
    if not len(cells.a):
        return {}
    n, treated, events = cells.total, cells.a + cells.b, cells.a + cells.c
    excess = cells.a - treated * events / n
    information = treated * (n - treated) * events * (n - events) / (n**2 * (n - 1))
    estimate, variance = excess.sum() / information.sum(), 1 / information.sum()
    return _common_effect(estimate, variance, excess / information, 1 / information, interval)


def _common_effect(
    estimate: float, variance: float, effects: Floats, variances: Floats, interval: float
) -> Row:
    q, df = _total((effects - estimate) ** 2 / variances), len(effects) - 1
    row = _with_limits(estimate, ndtri((1 + interval) / 2) * np.sqrt(variance))
    return row | ({"i_squared": 1 - df / max(q, df), "q": q, "q_p_value": chdtrc(df, q)} if df else {})


def _reml(cells: Cells, design: Floats, interval: float) -> Row:
    """Random effects by restricted maximum likelihood, with Hartung and Knapp's interval."""
    if not _estimable(design):
        return {}
    effects, variances = cells.log_odds_ratios()

    def deviance(tau: float) -> float:
        return _Regression(effects, design, variances + tau**2).restricted_deviance

    # The likelihood can have two peaks, so a grid finds the higher before the search refines it.
    grid = np.append(0, np.geomspace(np.sqrt(variances.min()) / 20, 2 * np.ptp(effects) + 1, 60))
    best = int(np.argmin([deviance(tau) for tau in grid[:-1]]))
    bounds = grid[max(best - 1, 0)], grid[best + 1]
    tau = minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-10}).x
    tau = tau if deviance(tau) < deviance(0) - 1e-10 else 0.0
    fit, q = _Regression(effects, design, variances + tau**2), _Regression(effects, design, variances).q
    margin = stdtrit(fit.df, (1 + interval) / 2) * fit.errors[0]
    return _with_limits(fit.coefficients[0], margin) | {
        "tau": tau,
        "i_squared": tau**2 / (tau**2 + typical_variance(cells, design)),
        "q": q,
        "q_p_value": chdtrc(fit.df, q),
        "variance_factor": fit.q / fit.df,
    }


def _total(squares: Floats) -> float:
    total = float(squares.sum())
    return 0.0 if total < ROUNDING else total


def _with_limits(estimate: float, margin: float) -> Row:
    with np.errstate(over="ignore"):
        ratio, lower, upper = np.exp([estimate, estimate - margin, estimate + margin])
    return {"odds_ratio": ratio, "lower": lower, "upper": upper}


def _estimable(design: Floats) -> bool:
    rows, columns = design.shape
    norms = np.linalg.norm(design, axis=0)
    return bool(rows > columns and norms.all() and np.linalg.matrix_rank(design / norms) == columns)


class _Regression:
    """Weighted least squares. Its standard errors are scaled by the residuals, as Hartung and Knapp's are."""

    def __init__(self, effects: Floats, design: Floats, variances: Floats) -> None:
        scaled = effects / np.sqrt(variances)
        basis, triangle = np.linalg.qr(design / np.sqrt(variances)[:, None])
        inverse, projection = np.linalg.inv(triangle), basis.T @ scaled
        self.df = design.shape[0] - design.shape[1]
        self.coefficients = inverse @ projection
        self.q = _total((scaled - basis @ projection) ** 2)
        self.errors = np.sqrt(np.sum(inverse**2, axis=1) * self.q / self.df)
        self.leverages = np.sum(basis**2, axis=1)
        self.restricted_deviance = self.q + np.log(variances).sum() + np.log(np.diag(triangle) ** 2).sum()
