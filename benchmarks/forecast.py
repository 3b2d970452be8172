"""Hides the latest study of real meta-analyses, and scores each method's forecast of it.

    python -m benchmarks.forecast FOLDER

FOLDER holds Cochrane reviews' data rows, in RevMan Web's layout. docs/priors.md has the method.
"""

import argparse
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import gammaln, softmax

from ratepool.arrays import Floats
from ratepool.designs.meta.data import Data, load
from ratepool.designs.meta.reporting.regression import Regression, reml_tau
from ratepool.designs.meta.settings import Settings
from ratepool.designs.meta.trials import Trials
from ratepool.engine.sampling import sample
from ratepool.model.densities import log_density
from ratepool.problems import InputError
from ratepool.settings import Sampler

SIDES = {"control": "Control", "treated": "Experimental"}
COUNTS = {arm: {"events": f"{side} cases", "total": f"{side} N"} for arm, side in SIDES.items()}
MEANS = {
    arm: {"mean": f"{side} mean", "sd": f"{side} SD", "total": f"{side} N"} for arm, side in SIDES.items()
}
KEYS: dict[str, dict[str, Any]] = {
    "odds_ratio": COUNTS,
    "risk_ratio": COUNTS,
    "mean_difference": MEANS,
    "standardised_mean_difference": MEANS,
    "ratio": {"effect": {"log_estimate": "estimate", "se": "error"}},
    "difference": {"effect": {"estimate": "estimate", "se": "error"}},
}
FACTORS = (0.5, 2**-0.5, 2**0.5, 2)  # on the scale of tau's prior
SAMPLER = Sampler(chains=2, draws=2000)
POINTS = (np.arange(4000) + 0.5) / 4000


class Forecast(NamedTuple):
    """A new study's true effect, as a mixture of normals."""

    means: Floats
    sds: Floats
    weights: Floats


def analyses(file: Path, most: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Up to `most` of each measure, evenly spread over a review, with the studies in order of year."""
    rows = pd.read_csv(file)
    rows["year"] = pd.to_numeric(rows["Study year"], errors="coerce")
    rows = rows.sort_values("year", kind="stable")
    found: dict[str, list[pd.DataFrame]] = {measure: [] for measure in KEYS}
    for _, studies in rows.groupby(["Analysis group", "Analysis number"]):
        studies = studies[~studies["Study"].duplicated(keep=False) & (studies["year"] > 0)]
        for measure, usable in _measures(studies.fillna(dict.fromkeys(studies.select_dtypes("number"), 0))):
            if (usable["CI end"] > usable["CI start"]).sum() >= 3:
                found[measure].append(usable)
    for measure, tables in found.items():
        for at in np.unique(np.linspace(0, len(tables) - 1, min(most, len(tables))).astype(int)):
            yield measure, tables[at]


def _measures(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Counts serve both ratios. A mean difference also serves as a difference that is given alone."""
    shown = rows[rows["CI end"] > rows["CI start"]]
    is_ratio = np.allclose(shown["CI start"] * shown["CI end"], shown["Mean"] ** 2, rtol=0.01)
    ends = shown[["Mean", "CI start", "CI end"]]
    estimate, lower, upper = (np.log(ends.clip(lower=1e-300)) if is_ratio else ends).to_numpy().T
    given = shown.assign(estimate=estimate, error=(upper - lower) / 3.92)
    if rows["Experimental SD"].any():
        is_plain = np.allclose(shown["Mean"], shown["Experimental mean"] - shown["Control mean"], atol=1e-4)
        yield "mean_difference" if is_plain else "standardised_mean_difference", shown
        if is_plain:
            yield "difference", given
    elif rows["Experimental cases"].any() or rows["Control cases"].any():
        both_arms = rows[(rows["Control N"] > 0) & (rows["Experimental N"] > 0)]
        yield from (("odds_ratio", both_arms), ("risk_ratio", both_arms))
    else:
        yield "ratio" if is_ratio else "difference", given


def _loaded(measure: str, rows: pd.DataFrame) -> Data:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "studies.csv")
        rows.drop(columns="Analysis group").to_csv(file, index=False)
        keys = {"name": "a", "model": "meta", "data": file, "study": "Study", "distinct_rows": True}
        return load(Settings.model_validate(keys | KEYS[measure] | {"measure": measure}))


def forecasts(data: Data) -> tuple[dict[str, Forecast], str]:
    """By method, and the fit's verdict."""
    tree = sample(data.model_input, SAMPLER, seed=1, threads=1)
    effect, tau = (tree["posterior"][name].to_numpy().ravel() for name in ("b", "sd"))
    (prior,), even = data.model_input.priors_on("sd"), np.full(len(tau), 1 / len(tau))
    found = {"default": Forecast(effect, tau, even)}
    for factor in FACTORS:
        weights = softmax(log_density(prior.scaled(factor), tau, 0) - log_density(prior, tau, 0))
        found[f"tau's prior x {factor:.2g}"] = Forecast(effect, tau, weights)

    estimates, variances = data.trials.take(data.trials.informative).observed()
    ones = np.ones((len(estimates), 1))
    variances = variances + (between := reml_tau(estimates, ones, variances) ** 2)
    fit = Regression(estimates, ones, variances)
    spreads = {
        "REML": np.sqrt(between + 1 / np.sum(1 / variances)) * stats.norm.ppf(POINTS),
        "REML with Hartung-Knapp": np.sqrt(between + fit.errors[0] ** 2) * stats.t.ppf(POINTS, fit.df),
    }
    for method, spread in spreads.items():  # as metafor's predict() gives them
        found[method] = Forecast(
            fit.coefficients[0] + spread, 0 * POINTS, np.full(len(POINTS), 1 / len(POINTS))
        )
    return found, tree.attrs["verdict"]


def score(forecast: Forecast, study: Trials) -> tuple[float, float]:
    """The log probability or density of a study's result, and the forecast's share below that result."""
    if study.measure.name != "odds_ratio":
        (estimate,), (variance,) = study.observed()
        result = stats.norm(forecast.means, np.sqrt(forecast.sds**2 + variance))
        return np.log(forecast.weights @ result.pdf(estimate) + 1e-300), forecast.weights @ result.cdf(
            estimate
        )

    # Given all its events, the treated arm's have the noncentral hypergeometric distribution.
    (control, treated), total = study.totals[0], study.events.sum()
    counts = np.arange(max(0, total - control), min(total, treated) + 1)
    ways = -gammaln(1 + np.array([counts, treated - counts, total - counts, control - total + counts])).sum(
        axis=0
    )
    noise = np.random.default_rng(0).permutation(
        stats.norm.ppf((np.arange(len(forecast.means)) + 0.5) / len(forecast.means))
    )
    chances = forecast.weights @ softmax(
        ways + np.outer(forecast.means + forecast.sds * noise, counts), axis=1
    )
    seen = counts == study.events[0, 1]
    return np.log(chances[seen].item() + 1e-300), chances[counts < study.events[0, 1]].sum() + chances[
        seen
    ].item() / 2


def review_scores(file: Path, most: int) -> list[dict[str, Any]]:
    rows = []
    for number, (measure, studies) in enumerate(analyses(file, most)):
        try:
            every, earlier = _loaded(measure, studies).trials, _loaded(measure, studies.iloc[:-1])
        except InputError:
            continue
        latest = every.take(np.arange(len(every.studies)) == len(every.studies) - 1)
        if not latest.informative.all() or earlier.trials.informative.sum() < 2:
            continue
        found, verdict = forecasts(earlier)
        about = {"review": file.stem, "analysis": number, "measure": measure, "verdict": verdict}
        for method, forecast in found.items():
            value, below = score(forecast, latest)
            rows.append(about | {"method": method, "score": value, "covered": 0.025 < below < 0.975})
    return rows


def summary(scores: pd.DataFrame) -> pd.DataFrame:
    """Each method's score and coverage. Its gap to the default's has a standard error between reviews."""
    default = scores["score"].where(scores["method"] == "default")
    scores = scores.assign(
        gap=scores["score"] - default.groupby([scores["review"], scores["analysis"]]).transform("max")
    )

    def of_method(own: pd.DataFrame) -> pd.Series:
        by_review = (own["gap"] - own["gap"].mean()).groupby(own["review"]).sum()
        figures = {"analyses": len(own), "reviews": len(by_review), "score": own["score"].mean()}
        figures |= {"gap": own["gap"].mean(), "error": np.linalg.norm(by_review) / len(own)}
        return pd.Series(
            figures | {"coverage": own["covered"].mean(), "pass": (own["verdict"] == "pass").mean()}
        )

    return scores.groupby(["measure", "method"])[list(scores)].apply(of_method)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--per-review", type=int, default=3, help="analyses of each measure")
    parser.add_argument("--cores", type=int)
    parser.add_argument("--save", type=Path, help="a CSV file for every score")
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.csv"))
    with ProcessPoolExecutor(options.cores) as pool:
        found = pool.map(review_scores, files, [options.per_review] * len(files))
        scores = pd.DataFrame([row for rows in found for row in rows])
    if options.save:
        scores.to_csv(options.save, index=False)
    print(summary(scores).round(3).to_string())


if __name__ == "__main__":
    main()
