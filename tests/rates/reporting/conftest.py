from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from ratepool.designs.rates.data import load
from ratepool.designs.rates.reporting.choices import choose
from ratepool.designs.rates.reporting.estimates import Estimands, evaluate
from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.privacy import Privacy
from ratepool.designs.rates.reporting.words import Words
from ratepool.designs.rates.settings import Settings


@pytest.fixture
def one_refit(monkeypatch):
    """Which is enough for a report to word the units that were refitted, and those that were not."""
    monkeypatch.setattr("ratepool.engine.crossvalidation.MOST_REFITS", 1)


@pytest.fixture
def visits():
    """Made-up rows of clinics crossed with doctors. Some rows repeat, and one clinic has no trials."""
    rng = np.random.default_rng(1)
    clinics, doctors = ["Zeta", "007", "Alpha", "Idle", "Mu"], ["p", "q", "r"]
    rows = pd.DataFrame([(c, d, s) for c in clinics for d in doctors for s in "FM"])
    rows.columns = ["clinic", "doctor", "sex"]
    rows["age"] = rng.integers(30, 80, len(rows))
    rows["years"] = rng.choice([0.5, 1, 2], len(rows))
    rows["urban"] = rows["clinic"].isin(["Zeta", "Mu"]).astype(int)
    rows = pd.concat([rows, rows.head(4)], ignore_index=True)
    rows["n"] = rng.integers(5, 90, len(rows)) * (rows["clinic"] != "Idle")
    rows["falls"] = rng.binomial(
        rows["n"], 0.15 + 0.15 * (rows["sex"] == "M") + 0.2 * (rows["clinic"] == "Mu")
    )
    return rows


@pytest.fixture
def configured(tmp_path):
    def configure(rows, formula, new_rows=None, **keys):
        rows.to_csv(tmp_path / "data.csv", index=False)
        if new_rows is not None:
            keys["predict"] = tmp_path / "new.csv"
            new_rows.to_csv(keys["predict"], index=False)
        settings = Settings(
            name="a", model="rates", data=tmp_path / "data.csv", formula=formula, seed=1, **keys
        )
        return load(settings), settings

    return configure


@pytest.fixture
def made_up(configured):
    """A model with made-up draws, which are also given plainly as `b`, `sd`, `cor`, `r` and `k`."""

    def make(rows, formula, **keys):
        data, settings = configured(rows, formula, **keys)
        counts, rng = data.model_input, np.random.default_rng(2)
        units = sum(grouping.size for grouping in counts.groupings)
        b = rng.normal(-0.4, 0.1, (400, len(counts.coefficients))) / np.abs(counts.design).max(axis=0)
        sd = rng.gamma(9, 0.08, (400, len(counts.names["sd"])))
        r = rng.normal(rng.normal(0, 0.6, units), 0.2, (400, units))
        arrays = {"b": ("coefficient", b)} | ({"sd": ("grouping", sd), "r": ("unit", r)} if units else {})
        cor, k = rng.uniform(-0.8, -0.4, (400, len(counts.names["cor"]))), rng.gamma(20, 0.2, 400)
        if cor.size:
            arrays["cor"] = ("pair", cor)
        posterior = xr.Dataset(
            {name: (("chain", "draw", dim), x.reshape(2, 200, -1)) for name, (dim, x) in arrays.items()}
        )
        if counts.family.parameter:
            posterior[counts.family.parameter] = (("chain", "draw"), k.reshape(2, 200))
        model = FittedModel.of(data, xr.DataTree.from_dict({"posterior": posterior}))
        choices, words = choose(data, settings, Privacy.of(data)), Words.of(data, settings)
        estimands = Estimands.of(model, choices, words)
        every = [*estimands.parameters.values(), *estimands.derived]
        return SimpleNamespace(
            **{"model": model, "choices": choices, "words": words, "data": data, "estimands": estimands},
            **{"settings": settings, "b": b, "sd": sd, "cor": cor, "r": r, "k": k},
            draws=evaluate(every, model.posterior),
        )

    return make
