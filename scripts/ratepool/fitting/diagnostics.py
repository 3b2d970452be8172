"""The verdict on a fit: can its draws be trusted, and if not, what would help?"""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtri

from ratepool.arrays import Floats
from ratepool.fitting.convergence import convergence
from ratepool.fitting.posterior import parameters, with_effects

Level = Literal["pass", "caution", "fail"]
Remedy = Literal["smaller steps", "deeper trees", "more draws"]
LEVELS: tuple[Level, ...] = ("pass", "caution", "fail")

LEAST_ESS = 400
MOST_DIVERGENT = 0.005  # as a share of draws
FALSE_ALARM = 0.001  # the chance that one of any number of well-mixed quantities is flagged


REMEDIES: dict[str, Remedy] = {
    "divergences": "smaller steps",
    "tree_depth": "deeper trees",
    "energy": "more draws",
    "mixing": "more draws",
}


@dataclass(frozen=True)
class Trouble:
    """Facts alone. The report words them, so that rewording refits nothing."""

    level: Level
    kind: str
    figures: dict[str, Any]

    def record(self) -> dict[str, Any]:
        """For the list of attempts, which names no group since groups may be people."""
        is_group = self.figures.get("quantity") == "group effect"
        return {"kind": self.kind, **self.figures, **({"name": None} if is_group else {})}


@dataclass(frozen=True)
class Diagnosis:
    findings: list[Trouble]  # the gravest first
    table: pd.DataFrame  # name, kind, draws, rhat, ess_bulk, ess_tail, level
    sampler: dict[str, float]  # divergences, max_treedepth_hits, ebfmi

    @property
    def level(self) -> Level:
        return self.findings[0].level if self.findings else "pass"

    @property
    def remedies(self) -> list[Remedy]:
        return list(dict.fromkeys(REMEDIES[finding.kind] for finding in self.findings))


def diagnose(tree: xr.DataTree, derived: Mapping[str, Floats] | None = None, threads: int = 1) -> Diagnosis:
    """Judge the sampler's behaviour and every parameter, group effect and `derived` quantity."""
    settings = json.loads(tree.attrs["attempts"])[-1]
    tables = [_judge_alike(parameters(tree), "parameter")]
    if "r" in (posterior := with_effects(tree)):
        effects = posterior["r"]
        names = [f"r_{unit}" for unit in effects["unit"].values]
        tables.append(_judge(names, "group effect", effects.values, threads))
    for shape in dict.fromkeys(draws.shape for draws in (derived or {}).values()):
        alike = {name: draws for name, draws in (derived or {}).items() if draws.shape == shape}
        tables.append(_judge_alike(alike, "estimate"))
    table = pd.concat(tables, ignore_index=True)

    stats = tree["sample_stats"].dataset
    energy = stats["energy"].to_numpy()
    sampler = {
        "divergences": int(stats["diverging"].sum()),
        "max_treedepth_hits": int((stats["tree_depth"] >= settings["max_treedepth"]).sum()),
        "ebfmi": float(((np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)).min()),
    }
    findings = [*_sampler_findings(sampler, energy.size), *_mixing_findings(table)]
    return Diagnosis(sorted(findings, key=lambda finding: -LEVELS.index(finding.level)), table, sampler)


def smaller_steps(adapt_delta: float) -> float:
    return round(1 - (1 - adapt_delta) / 5, 12)


def _judge_alike(draws: Mapping[str, Floats], kind: str) -> pd.DataFrame:
    return _judge(list(draws), kind, np.stack(list(draws.values()), axis=-1))


def _judge(names: list[str], kind: str, draws: Floats, threads: int = 1) -> pd.DataFrame:
    """Each quantity's level. Parameters have fixed limits. The others' allow for how many there are."""
    rhat, bulk, tail = convergence(draws, threads)
    halves, size = 2 * draws.shape[0], draws.shape[0] * draws.shape[1]
    if kind == "parameter":
        stuck = np.ptp(draws, axis=(0, 1)) == 0  # only a derived quantity can rightly be constant
        rhat[stuck], bulk[stuck], tail[stuck] = np.inf, 1, 1
        rhat_caution, rhat_fail = 1.01, 1.02
        sound = (bulk > LEAST_ESS) & (tail > LEAST_ESS / 4)
        ample = tail > LEAST_ESS
    else:
        # In well-mixed chains, R-hat^2 - 1 is at most about halves / ESS times chi-squared over its df.
        extreme = chdtri(halves - 1, FALSE_ALARM / (2 * len(names))) / (halves - 1)
        excess = np.sqrt(1 + extreme * halves / min(size, max(LEAST_ESS, size / 4))) - 1
        rhat_caution, rhat_fail = 1 + max(0.01, excess), 1 + max(0.05, 2 * excess)
        least = min(LEAST_ESS, size / 16)
        sound, ample = bulk > least / 4, np.minimum(bulk, tail) > least
    level = np.select(
        [~(sound & (rhat < rhat_fail)), ~(ample & (rhat < rhat_caution))], ["fail", "caution"], "pass"
    )
    columns = {"rhat": rhat, "ess_bulk": bulk, "ess_tail": tail, "level": level}
    return pd.DataFrame({"name": names, "kind": kind, "draws": size, **columns})


def _sampler_findings(sampler: Mapping[str, float], draws: int) -> Iterator[Trouble]:
    if count := sampler["divergences"]:
        level: Level = "fail" if count > MOST_DIVERGENT * draws else "caution"
        yield Trouble(level, "divergences", {"count": count, "draws": draws})
    if (count := sampler["max_treedepth_hits"]) > 0.01 * draws:
        yield Trouble("caution", "tree_depth", {"count": count, "draws": draws})
    if sampler["ebfmi"] < 0.3:
        yield Trouble("caution", "energy", {"ebfmi": sampler["ebfmi"]})


def _mixing_findings(table: pd.DataFrame) -> list[Trouble]:
    """The worst quantity of the gravest level."""
    for level in LEVELS[:0:-1]:
        if len(flagged := table[table["level"] == level]):
            worst = flagged.sort_values("ess_bulk", na_position="first", kind="stable").iloc[0]
            figures = {key: float(worst[key]) for key in ("rhat", "ess_bulk", "ess_tail")}
            about = {"name": worst["name"], "quantity": worst["kind"], "others": len(flagged) - 1}
            return [Trouble(level, "mixing", about | figures)]
    return []
