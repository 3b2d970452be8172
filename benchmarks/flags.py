"""How often the flags are right, on simulated audits: `python -m benchmarks.flags [TRUTH ...]`.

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
from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.model import FittedModel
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
    data_sets: int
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
    "identical_30": Truth(partial(hospitals, size=30), 150),
    "identical_300": Truth(partial(hospitals, size=300), 150),
    "identical_1500": Truth(partial(hospitals, size=1500), 150),
    "identical_50000": Truth(partial(hospitals, size=50_000), 60),
    "five_doubled": Truth(partial(hospitals, size=1500, bad=5), 300),
    "lone_outlier": Truth(lone_outlier, 40),
    "small_spread": Truth(partial(hospitals, size=100_000, sd=0.05), 40),
    "twenty_doubled": Truth(partial(hospitals, size=1500, bad=20), 60),
    "case_mix": Truth(case_mix, 60, "risk + (1 | hospital)"),
    "surgeons": Truth(surgeons, 60, "(1 | hospital/surgeon)"),
    "overdispersed": Truth(overdispersed, 60, family="beta_binomial"),
}


def outcome(truth: Truth, seed: int, folder: Path) -> dict[str, float]:
    """How the bad and the ordinary hospitals are flagged, in one data set."""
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
    model = FittedModel.of(
        data, sample(data.model_input, Sampler(chains=2, draws=500, retries=0), seed, threads=1)
    )
    rule, effects = (
        rule_for(model, FittedValues.of(model), 0, settings),
        rows.drop_duplicates("hospital")["effect"],
    )
    ordinary = np.flatnonzero(effects.abs() < SLIGHT)
    flags = rule.table()["flag"]
    return {
        "bad": (effects >= DOUBLED).sum(),
        "bad_with_alarm": (flags[effects.to_numpy() >= DOUBLED] == "alarm_high").sum(),
        "sets_with_false_alarm": flags[ordinary].str.startswith("alarm").any(),
        "ordinary": len(ordinary),
        "ordinary_with_flag": (flags[ordinary] != "none").sum(),
        "flags_stated_by_luck": rule.alerts_by_luck(ordinary),
    }


def measure(truth: Truth) -> pd.Series:
    """Totals over its data sets."""
    with TemporaryDirectory() as folder:
        found = pd.DataFrame(outcome(truth, seed, Path(folder)) for seed in range(truth.data_sets))
    return found.sum()


if __name__ == "__main__":
    for name in sys.argv[1:] or TRUTHS:
        totals = ", ".join(f"{key} {value:,.0f}" for key, value in measure(TRUTHS[name]).items())
        print(f"{name}, in {TRUTHS[name].data_sets} data sets: {totals}", flush=True)
