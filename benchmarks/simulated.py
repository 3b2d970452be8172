"""The simulated cases, the same on every run."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from scipy.special import expit


def write_simulated(folder: Path) -> Path:
    """Write their data and config, and return the config's path."""
    rates = {"model": "rates", "formula": "events | trials(total) ~ x + (1 | unit)"}
    arms = {arm: {"events": f"{arm}_events", "total": f"{arm}_total"} for arm in ("control", "treated")}
    cases: dict[str, tuple[pd.DataFrame, dict[str, Any]]] = {
        "large_groups": (_groups(2000, mean_size=300), rates),
        "small_groups": (_groups(500, mean_size=8), rates),
        "many_trials": (_trials(200), {"model": "meta", "pooling": "arms", "study": "study", **arms}),
    }
    folder.mkdir(parents=True, exist_ok=True)
    analyses = []
    for name, (table, settings) in cases.items():
        table.to_csv(folder / f"{name}.csv", index=False)
        analyses.append({"name": name, "data": f"{name}.csv", **settings})
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump({"analyses": analyses}, sort_keys=False))
    return config


def _groups(count: int, mean_size: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    x = rng.normal(size=count).round(3)
    total = 1 + rng.poisson(mean_size - 1, count)
    events = rng.binomial(total, expit(-1 + 0.5 * x + rng.normal(0, 0.7, count)))
    return pd.DataFrame({"unit": np.arange(count), "x": x, "events": events, "total": total})


def _trials(count: int) -> pd.DataFrame:
    rng = np.random.default_rng(1)
    total = np.ceil(rng.lognormal(np.log(200), 0.8, count)).astype(int)
    control = rng.normal(-2, 0.6, count)
    treated = control + rng.normal(-0.3, 0.25, count)
    table = pd.DataFrame({"study": np.arange(count)})
    for arm, log_odds in (("control", control), ("treated", treated)):
        table[f"{arm}_events"], table[f"{arm}_total"] = rng.binomial(total, expit(log_odds)), total
    return table
