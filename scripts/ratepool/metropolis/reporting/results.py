"""Each run's chains beside its exact posterior, as tables."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.fitting.convergence import convergence
from ratepool.metropolis.fitting.exact import ExactMarginal, exact_posterior
from ratepool.metropolis.fitting.lesson import LessonRun
from ratepool.metropolis.fitting.regression import LeastSquares
from ratepool.metropolis.fitting.tuning import MULTIPLES
from ratepool.metropolis.settings import PARAMETERS
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.summary import end_probabilities, histogram, summarise

LABELS = {"slope": "Slope", "intercept": "Intercept", "error": "Error SD"}
MOST_SUMMARISED, MOST_DRAWN = 10_000, 400  # steps per chain

# A run must meet all three limits to earn the word: the least ESS, the most R-hat, and the most that the
# chain's probability of being below any value may differ from the exact one.
LIMITS = {"good": (400, 1.01, 0.1), "rough": (100, 1.05, 0.2)}


@dataclass(frozen=True)
class Result:
    run: LessonRun
    overall: dict[str, Any]  # its row of runs.csv
    parameters: pd.DataFrame  # from the chains, indexed by name
    exact: pd.DataFrame  # from integration, indexed by name
    traces: pd.DataFrame
    histograms: pd.DataFrame
    densities: pd.DataFrame


def result(run: LessonRun, chains: xr.Dataset, line: LeastSquares, interval: float) -> Result:
    kept = chains.isel(draw=slice(run.burn_in, None))
    marginals = dict(zip(PARAMETERS, exact_posterior(line, run.priors, run.prior_only), strict=True))
    draws = _thinned(kept)

    parameters = summarise(draws, LABELS, interval).set_index("name")
    if not _moves(kept):  # one point, repeated
        parameters["ess_bulk"] = parameters["ess_tail"] = 1.0
        parameters[[column for column in parameters if column.startswith("mcse")]] = np.nan
    exact = pd.DataFrame([_exact_row(*item, interval) for item in marginals.items()]).set_index("name")
    parameters["exact_mean"], parameters["exact_sd"] = exact["mean"], exact["sd"]
    parameters["miss_in_sds"] = (parameters["mean"] - exact["mean"]) / exact["sd"]
    parameters["cdf_gap"] = [_cdf_gap(draws[name], marginals[name]) for name in PARAMETERS]
    parameters["step_in_sds"] = np.array(run.step_size) / exact["sd"]
    best, errors = np.array(line.estimates), np.array(line.standard_errors)
    exact["least_squares"], exact["sd_over_se"] = best, exact["sd"] / errors
    exact["from_least_squares_in_ses"] = (exact["median"] - best) / errors

    ess, rhat, gap = parameters["ess_bulk"].min(), parameters["rhat"].max(), parameters["cdf_gap"].max()
    overall = {
        "run": run.name,
        "quality": _quality(ess, rhat, gap),
        "acceptance_rate": _acceptance_rate(kept),
        "ess": ess,
        "rhat": rhat,
        "cdf_gap": gap,
        "moves": _moves(kept),
        "chains": len(run.starts),
        "steps": run.steps,
        "burn_in": run.burn_in,
        "prior_only": run.prior_only,
        **_by_parameter("prior", map(str, run.priors)),
        **_by_parameter("step_size", run.step_size),
        **_by_parameter("start", run.starts[0]),
        "pivot": run.pivot,
        "typical_miss": line.typical_miss(*exact["mean"].iloc[:2]),
    }
    shapes = [_shapes(name, kept[name].to_numpy(), marginals[name]) for name in PARAMETERS]
    histograms, densities = (pd.concat(tables) for tables in zip(*shapes, strict=True))
    return Result(run, overall, parameters, exact, _traces(kept, run.burn_in), histograms, densities)


def sweep_table(runs: list[LessonRun], chains: list[xr.Dataset]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "multiple": multiple,
            **_by_parameter("step_size", run.step_size),
            "steps": run.steps,
            "acceptance_rate": _acceptance_rate(steps),
            "ess": _least_ess(steps),
        }
        for multiple, run, steps in zip(MULTIPLES, runs, chains, strict=True)
    )


def least_squares_table(line: LeastSquares) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "name": PARAMETERS,
            "estimate": line.estimates,
            "standard_error": line.standard_errors,
            "points": line.n,
        }
    )


def line_estimates(posterior: xr.Dataset, rows: pd.DataFrame, interval: float) -> pd.DataFrame:
    """The height of the line at the ends and the middle of the data."""
    x, (x_name, y_name) = rows.iloc[:, 0], rows.columns
    places = {"line_at_lowest_x": x.min(), "line_at_mean_x": x.mean(), "line_at_highest_x": x.max()}
    draws = {
        name: (posterior["intercept"] + at * posterior["slope"]).to_numpy() for name, at in places.items()
    }
    labels = {name: f"Expected {y_name} where {x_name} is {at:.6g}" for name, at in places.items()}
    return summarise(draws, labels, interval)


def _quality(ess: float, rhat: float, gap: float) -> str:
    for word, (least_ess, most_rhat, most_gap) in LIMITS.items():
        if ess > least_ess and rhat < most_rhat and gap < most_gap:
            return word
    return "bad"


def _moves(steps: xr.Dataset) -> int:
    return int(np.any([np.diff(steps[name].to_numpy()) != 0 for name in PARAMETERS], axis=0).sum())


def _acceptance_rate(steps: xr.Dataset) -> float:
    return _moves(steps) / (steps.sizes["chain"] * (steps.sizes["draw"] - 1))


def _thinned(steps: xr.Dataset) -> dict[str, Floats]:
    """Evenly spaced steps. A chain that seldom moves loses nothing by being thinned further."""
    every = math.ceil(steps.sizes["draw"] / np.clip(2 * _moves(steps), 500, MOST_SUMMARISED))
    return {name: steps[name].to_numpy()[:, ::every] for name in PARAMETERS}


def _least_ess(steps: xr.Dataset) -> float:
    _, bulk, _ = convergence(np.stack(list(_thinned(steps).values()), axis=-1))
    return float(bulk.min()) if _moves(steps) else 1.0


def _cdf_gap(draws: Floats, exact: ExactMarginal) -> float:
    """The Kolmogorov distance, to the nearest 200th of the draws."""
    probabilities = np.linspace(0, 1, 201)
    return float(np.abs(exact.cdf(np.quantile(draws, probabilities)) - probabilities).max())


def _exact_row(name: str, exact: ExactMarginal, interval: float) -> dict[str, Any]:
    ends = dict(zip(ENDS, exact.quantiles(end_probabilities(interval).tolist()), strict=True))
    return {"name": name, "mean": exact.mean, "sd": exact.sd, **ends}


def _shapes(name: str, draws: Floats, exact: ExactMarginal) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The histogram and the exact density, over a range that holds nearly all of both."""
    ends = exact.quantiles([0.001, 0.999])
    both = [*ends, *np.quantile(draws, [0.001, 0.999])]
    margin = 0.03 * np.ptp(ends)
    values = np.linspace(ends[0] - margin, ends[1] + margin, 150)
    return (
        histogram(draws, 36, (min(both), max(both))).assign(name=name),
        pd.DataFrame({"name": name, "value": values, "density": exact.density(values)}),
    )


def _traces(kept: xr.Dataset, burn_in: int) -> pd.DataFrame:
    chains, size = kept.sizes["chain"], kept.sizes["draw"]
    drawn = np.unique(np.linspace(0, size - 1, MOST_DRAWN if chains == 1 else MOST_DRAWN // 2).astype(int))
    labelled = kept.isel(draw=drawn).assign_coords(chain=np.arange(chains) + 1, draw=burn_in + drawn + 1)
    return labelled.to_dataframe().reset_index().rename(columns={"draw": "step"})


def _by_parameter(prefix: str, values: Any) -> dict[str, Any]:
    return {f"{prefix}_{name}": value for name, value in zip(PARAMETERS, values, strict=True)}
