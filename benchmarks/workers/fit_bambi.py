"""Fits a case with bambi and nutpie, with nutpie's own short warm-up. description.py describes the case.

Priors and likelihoods go in by bambi's `dist` hooks, as it has no known errors, rate() or shared SD itself.
"""

import json
import os
import sys
import time
from functools import cache, partial
from pathlib import Path
from typing import Any

import bambi
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
from protocol import serve

DISTRIBUTIONS = {
    "flat": (pm.Flat, ()),
    "normal": (pm.Normal, ("mu", "sigma")),
    "student_t": (pm.StudentT, ("nu", "mu", "sigma")),
    "cauchy": (pm.Cauchy, ("alpha", "beta")),
    "exponential": (pm.Exponential, ("lam",)),
    "lognormal": (pm.LogNormal, ("mu", "sigma")),
    "gamma": (pm.Gamma, ("alpha", "beta")),
    "inv_gamma": (pm.InverseGamma, ("alpha", "beta")),
}

form = sys.argv[1]
case = json.loads(Path("model.json").read_text())
run, parameters = case.pop("run"), case["parameters"]
data = pd.read_csv("data.csv")
n = data["n"].to_numpy() if "n" in data else 1


@cache
def variable(at: int) -> Any:
    """A parameter with its prior. Terms that ask for the same one share it."""
    parameter = parameters[at]
    distribution, keys = DISTRIBUTIONS[parameter["family"]]
    arguments = dict(zip(keys, parameter["arguments"], strict=True))
    if parameter["class"] not in ("Intercept", "b"):  # on the positive numbers alone, which truncates it
        arguments |= {"default_transform": pm.distributions.transforms.log, "initval": 1.0}
    return distribution(f"p{at}", **arguments)


def likelihood(name: str, mu: Any, k: Any = None, base: Any = None, **rows: Any) -> Any:
    """`mu` is the linear predictor, less any baseline, and `k` the family's own parameter."""
    if case["family"] == "risk_ratio":
        mu = mu + pt.arcsinh(pt.exp(base) * pt.sinh(mu))
    eta = mu if base is None else base + mu
    match case["family"]:
        case "bernoulli":
            return pm.Bernoulli(name, logit_p=eta, **rows)
        case "beta_binomial":
            return pm.BetaBinomial(name, n=n, alpha=k * pt.sigmoid(eta), beta=k * pt.sigmoid(-eta), **rows)
        case "poisson":
            return pm.Poisson(name, pt.exp(eta), **rows)
        case "negbinomial":
            return pm.NegativeBinomial(name, mu=n * pt.exp(eta), alpha=n * k, **rows)
        case "gaussian":
            return pm.Normal(name, eta, n if k is None else pt.sqrt(n**2 + k**2), **rows)
    return pm.Binomial(name, n=n, logit_p=eta, **rows)


def given(make: Any) -> bambi.Prior:
    return bambi.Prior("Given", dist=lambda label, dims=None: make())


terms, own = ["0"], []
priors: dict[str, Any] = {}
for at, parameter in enumerate(parameters):
    prior, column = given(partial(variable, at)), parameter["column"]
    if parameter["class"] == "Intercept":
        terms[0], priors[column] = "1", prior
    elif parameter["class"] == "b":
        if data[column].any():  # bambi refuses a column of zeros
            terms.append(column)
            priors[column] = prior
    elif parameter["class"] == "sd":
        shared = case["terms"][-1]
        effects = (
            [(column, parameter["group"])]
            if column
            else zip(shared["columns"], shared["groups"], strict=True)
        )
        for effect, group in effects:
            term = f"1|{group}" if effect == "Intercept" else f"{effect}|{group}"
            terms.append(f"({term})" if effect == "Intercept" else f"(0 + {term})")
            priors[term] = bambi.Prior("Normal", mu=0, sigma=prior)
    else:
        own, priors["k"] = ["k"], prior
if "shift" in data:
    terms.append("offset(shift)")
formulas = [f"y ~ {' + '.join(terms)}"]
if baseline := case["baseline"]:
    own.append("base")
    formulas.append("base ~ 0 + (1|study)")
    fixed = given(lambda: baseline["arguments"][1])
    priors["base"] = {"1|study": bambi.Prior("Normal", mu=0, sigma=fixed)}

start = sum(os.times()[:4])
family = bambi.Family(
    "given",
    bambi.Likelihood("Given", ["mu", *own], "mu", likelihood),
    dict.fromkeys(["mu", *own], "identity"),
)
model = bambi.Model(
    bambi.Formula(*formulas),
    data,
    family=family,
    priors=priors,
    categorical=list(data.filter(regex="^g|^study")),
    auto_scale=False,
    noncentered=form == "non-centred",
    center_predictors=False,
)
model.build()
with model.backend.model:
    reported = [variable(at).name for at in range(len(parameters))]
compiled = nutpie.compile_pymc_model(model.backend.model, var_names=reported)
compile_seconds = sum(os.times()[:4]) - start


def fit(seed: int) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    trace = nutpie.sample(compiled, seed=seed, save_warmup=False, progress_bar=False, **run)
    return time.perf_counter() - start, [np.asarray(trace["posterior"][name]) for name in reported]


code = json.dumps([form, case, data.shape])
serve(["bambi", "nutpie", "pymc"], fit, code=code, compile_seconds=compile_seconds)
