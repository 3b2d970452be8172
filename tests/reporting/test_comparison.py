"""Model comparison, against cross-validation on a grid and stacking by a search along a line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import optimize, stats
from scipy.special import expit, logsumexp

from ratepool.config import load_config
from ratepool.engine.crossvalidation import Method
from ratepool.kinds import KINDS
from ratepool.problems import InputError
from ratepool.reporting.comparison import compare

ROOT = Path(__file__).parents[2]


def stacking_weight(first, second):
    def loss(weight):
        return -np.logaddexp(np.log(weight) + first, np.log1p(-weight) + second).sum()

    return optimize.minimize_scalar(loss, bounds=(0, 1), method="bounded").x


def exact_elpds(log_likelihood, log_prior):
    """From values on a grid: points x units, and points."""
    joint = log_prior + log_likelihood.sum(axis=1)
    return logsumexp(joint) - logsumexp(joint[:, None] - log_likelihood, axis=0)


def bicycle_elpds():
    data = pd.read_csv(ROOT / "data" / "bicycles.csv")
    y, n = data["bikes"].to_numpy(), data["total"].to_numpy()

    def grid(low, high):
        return (
            axis.reshape(-1, 1) for axis in np.meshgrid(np.linspace(-4, -1, 60), np.linspace(low, high, 60))
        )

    mean, phi = grid(1, 40)
    likelihood = stats.betabinom.logpmf(y, n, expit(mean) * phi, expit(-mean) * phi)
    prior = stats.t.logpdf(mean, 3, scale=2.5) + stats.gamma.logpdf(phi, 0.01, scale=100)
    beta = exact_elpds(likelihood, prior.ravel())

    (mean, sd), (eta, step) = grid(0.4, 2.5), np.linspace(-14, 4, 1800, retstep=True)
    likelihood = np.log(step * stats.norm.pdf(eta, mean, sd) @ stats.binom.pmf(y, n, expit(eta)[:, None]))
    prior = stats.t.logpdf(mean, 3, scale=2.5) + stats.t.logpdf(sd, 3, scale=2.5)
    return pd.DataFrame({"beta": beta, "normal": exact_elpds(likelihood, prior.ravel())})


def test_the_example_in_the_docs_matches_exact_cross_validation(tmp_path, monkeypatch):
    text = (ROOT / "docs" / "checks.md").read_text("utf-8")
    text = text.partition("## Comparing models")[2].partition("\n## ")[0]
    config, code = (re.search(f"```{kind}\n(.*?)```", text, re.DOTALL)[1] for kind in ("yaml", "python"))
    monkeypatch.chdir(tmp_path)
    Path("data").symlink_to(ROOT / "data")
    Path("config.yaml").write_text(config)
    for settings in load_config(Path("config.yaml")):
        kind, folder = KINDS[settings.model], Path("results", settings.name)
        folder.mkdir(parents=True)
        tree = kind.fit(kind.load(settings).model_input, settings, 1)
        tree.to_netcdf(folder / "posterior.nc", engine="h5netcdf")
    exec(code, names := {})
    ranking, exact = names["ranking"], bicycle_elpds()

    best, other = exact.sum().sort_values(ascending=False).index
    gaps = exact[other] - exact[best]
    assert list(ranking.index) == [best, other]
    # The total log likelihood has a posterior SD near 1, so 0.1 is several Monte Carlo errors.
    assert ranking["elpd"].to_dict() == pytest.approx(exact.sum().to_dict(), abs=0.1)
    assert list(ranking["elpd_diff"]) == pytest.approx([0, gaps.sum()], abs=0.1)
    assert list(ranking["se_diff"]) == pytest.approx([0, np.sqrt(58) * gaps.std(ddof=0)], abs=0.1)
    assert set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (`[^|]+) \|", text, re.MULTILINE)))) == set(
        ranking
    )


def fitted(elpds, grouping="site", events=None, trials=10, methods=None):
    """As much of a fit as a comparison reads."""
    count = len(elpds)
    columns = {"elpd": elpds, "p_as_low": [0.5] * count, "p_as_high": [0.5] * count}
    columns["method"] = methods or [Method.WEIGHTED] * count
    notes = {"grouping": grouping, "methods": " ".join(each.name.lower() for each in Method)}
    groups = {
        "leave_one_out": xr.Dataset(
            {name: ("group", np.array(values)) for name, values in columns.items()},
            {"group": range(count)},
            notes,
        ),
        "observed_data": xr.Dataset({"events": ("row", events or [1, 2, 3])}),
        "constant_data": xr.Dataset({"trials": ("row", np.full(3, trials))}),
    }
    return xr.DataTree.from_dict(groups)


@pytest.mark.parametrize("level", [-5, -5000])
def test_weights_and_errors_for_small_and_for_huge_units(level):
    first, second = level + np.random.default_rng(0).normal([[0], [-0.3]], 1, (2, 200))
    ranking = compare({"worse": fitted(second), "better": fitted(first)})
    weight = stacking_weight(first, second)
    assert list(ranking.index) == ["better", "worse"]
    assert list(ranking["weight"]) == pytest.approx([weight, 1 - weight], abs=0.001)
    expected = [second.sum(), np.sqrt(200 * second.var()), (second - first).sum()]
    assert list(ranking.loc["worse", ["elpd", "se", "elpd_diff"]]) == pytest.approx(expected)
    assert ranking.loc["worse", "se_diff"] == pytest.approx(np.sqrt(200 * (second - first).var()))


def test_a_unit_that_one_fit_cannot_predict_is_skipped_in_all():
    methods = [Method.NOT_IDENTIFIED, Method.REFITTED, Method.NOT_REFITTED]
    ranking = compare({"a": fitted([np.nan, -2, -3], methods=methods), "b": fitted([-9.0, -1, -3])})
    assert ranking[["elpd", "units", "skipped", "unreliable"]].T.to_dict("list") == {
        "b": [-4, 2, 1, 0],
        "a": [-5, 2, 1, 1],
    }


def test_an_exposure_is_part_of_the_model():
    ranking = compare({"trials": fitted([-1.0, -2]), "exposure": fitted([-1.0, -1], trials=2.5)})
    assert list(ranking.index) == ["exposure", "trials"]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (fitted([-1.0, -2], ""), "'a' leaves out 2 levels of site and 'b' 2 rows.*leave_out"),
        (fitted([-1.0, -2], "ward"), "'b' 2 levels of ward.*leave_out"),
        (fitted([-1.0, -2, -3]), "'b' 3 levels of site.*leave_out"),
        (fitted([-1.0, -2], events=[1, 3, 2]), "different counts.*leave_out"),
        (fitted([-1.0, -2], trials=11), "different counts"),
        (fitted([np.nan, -2]), "Fewer than two units"),
        (xr.DataTree(), "'b' has no cross-validation"),
    ],
)
def test_fits_that_are_not_comparable_are_refused(other, message):
    with pytest.raises(InputError, match=message):
        compare({"a": fitted([-1.0, -2]), "b": other})


def test_one_fit_is_refused():
    with pytest.raises(InputError, match="at least two"):
        compare({"a": fitted([-1.0, -2])})
