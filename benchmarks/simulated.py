"""The simulated cases, the same on every run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

# The settings that go with each kind of table.
GROUPS = {"model": "rates", "formula": "events | trials(total) ~ x + (1 | unit)"}
YES_NO = {"model": "rates", "formula": "y ~ x + (1 | g1)"}
TRIALS = {"model": "meta", "study": "study"} | {
    arm: {"events": f"{arm}_events", "total": f"{arm}_total"} for arm in ("control", "treated")
}


def write_simulated(folder: Path) -> Path:
    """Write their data and config, and return the config's path."""
    two_predictors = GROUPS | {"formula": "events | trials(total) ~ x + treated + (1 | unit)"}
    cases: dict[str, tuple[pd.DataFrame, dict[str, Any]]] = {
        "large_groups": (groups(2000, mean_size=300), GROUPS),
        "small_groups": (groups(500, mean_size=8), GROUPS),
        "many_trials": (trials(200), TRIALS | {"pooling": "arms"}),
        "all_or_none": (yes_no_rows(2100, {300: 4.0}), YES_NO),
        "thirteen_rows": (groups(13, mean_size=60).assign(treated=np.arange(13) % 2), two_predictors),
        "crossed": (
            yes_no_rows(70_000, {1000: 0.7, 3000: 0.5}),
            YES_NO | {"formula": "y ~ x + (1 | g1) + (1 | g2)"},
        ),
    }
    folder.mkdir(parents=True, exist_ok=True)
    analyses = []
    for name, (table, settings) in cases.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        analyses.append({"name": name, "data": f"{name}.csv", **settings})
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump({"analyses": analyses}, sort_keys=False))
    return config


def groups(count: int, mean_size: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x = rng.normal(size=count).round(3)
    total = 1 + rng.poisson(mean_size - 1, count)
    events = rng.binomial(total, expit(-1 + 0.5 * x + rng.normal(0, 0.7, count)))
    return pd.DataFrame({"unit": np.arange(count), "x": x, "events": events, "total": total})


def trials(count: int, seed: int = 1) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    total = np.ceil(rng.lognormal(np.log(200), 0.8, count)).astype(int)
    control = rng.normal(-2, 0.6, count)
    treated = control + rng.normal(-0.3, 0.25, count)
    table = pd.DataFrame({"study": np.arange(count)})
    for arm, log_odds in (("control", control), ("treated", treated)):
        table[f"{arm}_events"], table[f"{arm}_total"] = rng.binomial(total, expit(log_odds)), total
    return table


def yes_no_rows(count: int, sds: dict[int, float]) -> pd.DataFrame:
    """`sds` has the SD of each crossed grouping, by its number of levels. Its groups are of one size."""
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.normal(size=count).round(6)})
    log_odds = -1 + 0.5 * table.x
    for number, (levels, sd) in enumerate(sds.items(), 1):
        table[f"g{number}"] = index = rng.permutation(count) % levels
        log_odds += rng.normal(0, sd, levels)[index]
    return table.assign(y=rng.binomial(1, expit(log_odds)))
