import io
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from ratepool.designs.network.data import load
from ratepool.designs.network.reporting import report
from ratepool.designs.network.settings import Settings
from ratepool.engine import fit

PAGE = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")
KEYS = {"events": ("events", "total"), "time": ("events", "time"), "mean": ("mean", "sd", "total")}


@pytest.fixture(scope="session")
def tutorial():
    return {
        language: re.findall(f"```{language}\n(.*?)```", PAGE, re.DOTALL)
        for language in ("csv", "yaml", "sh")
    }


@pytest.fixture(scope="session")
def smoking(tutorial):
    """Hasselblad 1998, with a row per arm."""
    wide = pd.read_csv(io.StringIO(tutorial["csv"][0]))
    long = (
        pd.wide_to_long(wide, ["treatment", "quit", "n"], "study", "arm").dropna().sort_index().reset_index()
    )
    return long.rename(columns={"quit": "events", "n": "total"}).astype({"events": int, "total": int})


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """From a frame, or from text with / between its lines, to the settings and the data."""
    path = tmp_path_factory.mktemp("network") / "arms.csv"

    def read(rows, **keys):
        path.write_text(rows.replace(" / ", "\n") if isinstance(rows, str) else rows.to_csv(index=False))
        header = path.read_text().partition("\n")[0].split(",")
        own = KEYS[next((key for key in ("mean", "time") if key in header), "events")]
        usual = {"study": "study", "arms": {key: key for key in ("treatment", *own)}, "seed": 1}
        settings = Settings(name="network", model="network", data=path, **usual | keys)
        return settings, load(settings)

    return read


@pytest.fixture(scope="session")
def analyse(read):
    def analyse(rows, tree=None, **keys):
        settings, data = read(rows, **{"sampler": {"chains": 2, "draws": 1200}} | keys)
        tree = tree or fit(data.model_input, settings, 2)
        made = report(data, tree, settings)
        estimates = made.tables["estimates"].set_index("name")
        return SimpleNamespace(data=data, tree=tree, report=made, tables=made.tables, estimates=estimates)

    return analyse


@pytest.fixture(scope="session")
def simulate():
    def simulate(
        rng, studies, treatments, tau=0.25, baseline=-1.5, sizes=(40, 400), means=False, conflict=0.0
    ):
        """Early treatments are studied most. Where t1 and t2 meet, `conflict` is added to t2."""
        effects, chances = rng.normal(0, 0.4, treatments), 1 / np.arange(1, treatments + 1)
        rows = []
        for study in range(studies):
            arms = rng.choice(
                treatments,
                min(treatments, rng.choice([2, 3, 4], p=[0.82, 0.15, 0.03])),
                False,
                chances / chances.sum(),
            )
            if study < treatments - 1:  # which joins them all
                arms = np.array([study + 1, rng.integers(study + 1)])
            eta = rng.normal(baseline, 0.7) + effects[arms] + rng.normal(0, tau / 2**0.5, len(arms))
            eta, size = eta + conflict * (arms == 2) * (1 in arms), rng.integers(*sizes)
            for arm, own in zip(arms, eta, strict=True):
                result = (
                    {"mean": rng.normal(own, size**-0.5), "sd": 1}
                    if means
                    else {"events": rng.binomial(size, expit(own))}
                )
                rows.append({"study": f"s{study}", "treatment": f"t{arm}", **result, "total": size})
        return pd.DataFrame(rows)

    return simulate
