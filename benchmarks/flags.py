"""How often the flags are right, on simulated audits: `python -m benchmarks.flags [DATA_SETS] [TRUTH ...]`.

Each data set is written to a file, read, fitted by Stan and flagged, as in a run with the default settings.
Only the chains are shorter, and the checks and figures are left out.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit, logit

from ratepool.designs.rates.data import load
from ratepool.designs.rates.reporting.comparison import rule_for
from ratepool.designs.rates.reporting.fitted import Fitted
from ratepool.designs.rates.reporting.model import Model
from ratepool.designs.rates.settings import Settings
from ratepool.engine.sampling import sample
from ratepool.settings import Sampler

RATE = 0.03
DOUBLED = np.log(2)
SLIGHT = 0.1  # on the log-odds scale. A hospital within this of typical is ordinary


@dataclass(frozen=True)
class Truth:
    """`rows` gives a data set, with each hospital's true log odds ratio as `effect`."""

    rows: Callable[[Generator], pd.DataFrame]
    terms: str = "(1 | hospital)"
    family: str = "binomial"


def hospitals(rng: Generator, size: float, bad: int = 0, sd: float = 0, count: int = 100) -> pd.DataFrame:
    """Sizes run from half to one and a half times `size`."""
    effect = rng.normal(0, sd, count) + DOUBLED * (np.arange(count) < bad)
    rows = pd.DataFrame({"hospital": [f"H{at}" for at in range(count)], "effect": effect})
    return _with_deaths(rng, rows.assign(operations=np.ceil(size * rng.uniform(0.5, 1.5, count))))


def lone_outlier(rng: Generator) -> pd.DataFrame:
    rows = hospitals(rng, 400)
    rows.loc[0, ["operations", "deaths", "effect"]] = 150, 16, logit(16 / 150) - logit(RATE)
    return rows


def case_mix(rng: Generator) -> pd.DataFrame:
    """A tenth to six tenths of each hospital's patients have five times the odds."""
    rows, share = hospitals(rng, 1500, bad=5), rng.uniform(0.1, 0.6, 100)
    bands = [
        rows.assign(risk=risk, operations=np.ceil(rows["operations"] * part))
        for risk, part in ((0, 1 - share), (1, share))
    ]
    rows = pd.concat(bands, ignore_index=True)
    return _with_deaths(rng, rows, np.log(5) * rows["risk"] - 0.8)


def surgeons(rng: Generator) -> pd.DataFrame:
    """Thirty identical hospitals of four surgeons, who vary with an SD of 0.3."""
    rows = hospitals(rng, 400, count=30).merge(pd.DataFrame({"surgeon": list("abcd")}), how="cross")
    return _with_deaths(rng, rows, rng.normal(0, 0.3, len(rows)))


def overdispersed(rng: Generator) -> pd.DataFrame:
    """Thirty identical hospitals of four wards, whose rates are beta with a precision of 200."""
    rows = hospitals(rng, 400, count=30).merge(pd.DataFrame({"ward": list("abcd")}), how="cross")
    return _with_deaths(rng, rows, logit(rng.beta(200 * RATE, 200 * (1 - RATE), len(rows))) - logit(RATE))


def _with_deaths(rng: Generator, rows: pd.DataFrame, more: np.ndarray | float = 0) -> pd.DataFrame:
    operations = rows["operations"].astype(int)
    deaths = rng.binomial(operations, expit(logit(RATE) + rows["effect"] + more))
    return rows.assign(operations=operations, deaths=deaths)


TRUTHS = {
    "identical_30": Truth(partial(hospitals, size=30)),
    "identical_300": Truth(partial(hospitals, size=300)),
    "identical_1500": Truth(partial(hospitals, size=1500)),
    "identical_50000": Truth(partial(hospitals, size=50_000)),
    "five_doubled": Truth(partial(hospitals, size=1500, bad=5)),
    "lone_outlier": Truth(lone_outlier),
    "small_spread": Truth(partial(hospitals, size=100_000, sd=0.05)),
    "twenty_doubled": Truth(partial(hospitals, size=1500, bad=20)),
    "one_of_five_doubled": Truth(partial(hospitals, size=1500, bad=1, count=5)),
    "case_mix": Truth(case_mix, "risk + (1 | hospital)"),
    "surgeons": Truth(surgeons, "(1 | hospital/surgeon)"),
    "overdispersed": Truth(overdispersed, family="beta_binomial"),
}


def flagged(truth: Truth, seed: int, folder: Path) -> pd.DataFrame:
    """Each hospital's true effect and its flag, in one data set."""
    rows = truth.rows(np.random.default_rng(seed))
    rows.to_csv(folder / "audit.csv", index=False)
    settings = Settings.model_validate(
        {
            "name": "audit",
            "model": "rates",
            "data": folder / "audit.csv",
            "formula": f"deaths | trials(operations) ~ {truth.terms}",
            "family": truth.family,
            "distinct_rows": True,
        }
    )
    data = load(settings)
    model = Model.of(data, sample(data.model_input, Sampler(chains=2, draws=500, retries=0), seed, threads=1))
    flags = rule_for(model, Fitted.of(model), 0, settings).table()["flag"]
    return pd.DataFrame(
        {"seed": seed, "effect": rows.drop_duplicates("hospital")["effect"].to_numpy(), "flag": flags}
    )


def measure(truth: Truth, data_sets: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        found = pd.concat(flagged(truth, seed, Path(folder)) for seed in range(data_sets))
    bad, ordinary = found[found["effect"] >= DOUBLED], found[found["effect"].abs() < SLIGHT]
    false_alarms = ordinary[ordinary["flag"].str.startswith("alarm")]
    return {
        "bad_with_alarm": (bad["flag"] == "alarm_high").mean(),
        "sets_with_false_alarm": false_alarms["seed"].nunique() / data_sets,
        "ordinary_with_flag": (ordinary["flag"] != "none").mean(),
    }


if __name__ == "__main__":
    size, *chosen = sys.argv[1:] or ["300"]
    for name in chosen or TRUTHS:
        print(
            name,
            *(f"{key} {value:.2%}" for key, value in measure(TRUTHS[name], int(size)).items()),
            flush=True,
        )
