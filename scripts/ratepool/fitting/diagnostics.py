"""The verdict on a fit: can its draws be trusted, and if not, what would help?"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtri

from ratepool.arrays import Floats
from ratepool.fitting.convergence import convergence
from ratepool.fitting.posterior import parameters, with_effects
from ratepool.settings import Sampler

Level = Literal["pass", "caution", "fail"]
Remedy = Literal["smaller steps", "deeper trees", "more draws"]
LEVELS: tuple[Level, ...] = ("pass", "caution", "fail")

LEAST_ESS = 400
MOST_DIVERGENT = 0.005  # as a share of draws
FALSE_ALARM = 0.001  # the chance that one of any number of well-mixed quantities is flagged


@dataclass(frozen=True)
class Finding:
    level: Level
    cause: str
    remedy: Remedy


@dataclass(frozen=True)
class Diagnosis:
    level: Level
    cause: str
    advice: str  # the config line most likely to help
    table: pd.DataFrame  # name, kind, draws, rhat, ess_bulk, ess_tail, level
    sampler: dict[str, float]  # divergences, max_treedepth_hits, ebfmi
    remedies: frozenset[Remedy]


def diagnose(
    tree: xr.DataTree, derived: Mapping[str, Floats] | None = None, *, names_groups: bool = True
) -> Diagnosis:
    """Judge the sampler's behaviour and every parameter, group effect and `derived` quantity."""
    settings = json.loads(tree.attrs["attempts"])[-1]
    tables = [_judge(list(named := parameters(tree)), "parameter", np.stack(list(named.values()), axis=-1))]
    if "r" in (posterior := with_effects(tree)):
        effects = posterior["r"]
        labels = pd.MultiIndex.from_product([effects[name].values for name in effects.dims[2:]])
        draws = effects.to_numpy().reshape(*effects.shape[:2], -1)
        tables.append(_judge([f"r_{','.join(label)}" for label in labels], "group effect", draws))
    for shape in dict.fromkeys(draws.shape for draws in (derived or {}).values()):
        alike = {name: draws for name, draws in (derived or {}).items() if draws.shape == shape}
        tables.append(_judge(list(alike), "estimate", np.stack(list(alike.values()), axis=-1)))
    table = pd.concat(tables, ignore_index=True)

    stats = tree["sample_stats"].dataset
    energy = stats["energy"].to_numpy()
    sampler = {
        "divergences": int(stats["diverging"].sum()),
        "max_treedepth_hits": int((stats["tree_depth"] >= settings["max_treedepth"]).sum()),
        "ebfmi": float(((np.diff(energy) ** 2).mean(axis=1) / energy.var(axis=1, ddof=1)).min()),
    }
    findings = [*_sampler_findings(sampler, energy.size), *_mixing_findings(table, names_groups)]
    if not findings:
        cause = "The chains agree, with no divergences and enough independent draws."
        return Diagnosis("pass", cause, "", table, sampler, frozenset())
    findings.sort(key=lambda finding: -LEVELS.index(finding.level))
    more_draws = min(Sampler.most_draws // len(energy), max(2500, 4 * settings["draws"]))
    advice = {
        "smaller steps": f"sampler: {{adapt_delta: {smaller_steps(settings['adapt_delta'])}}}",
        "deeper trees": f"sampler: {{max_treedepth: {min(20, settings['max_treedepth'] + 2)}}}",
        "more draws": f"sampler: {{draws: {more_draws}}}",
    }
    cause = " ".join(finding.cause for finding in findings)
    remedies = frozenset(finding.remedy for finding in findings)
    return Diagnosis(findings[0].level, cause, advice[findings[0].remedy], table, sampler, remedies)


def smaller_steps(adapt_delta: float) -> float:
    return round(1 - (1 - adapt_delta) / 5, 12)


def _judge(names: list[str], kind: str, draws: Floats) -> pd.DataFrame:
    """Each quantity's level. Parameters have fixed limits. The others' allow for how many there are."""
    rhat, bulk, tail = convergence(draws)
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


def _sampler_findings(sampler: Mapping[str, float], draws: int) -> list[Finding]:
    findings = []
    if count := sampler["divergences"]:
        cause = f"{count:,} of {draws:,} draws diverged: the sampler could not follow part of the posterior."
        findings.append(
            Finding("fail" if count > MOST_DIVERGENT * draws else "caution", cause, "smaller steps")
        )
    if (count := sampler["max_treedepth_hits"]) > 0.01 * draws:
        cause = f"The sampler cut {count:,} of {draws:,} paths short, so it explored slowly."
        findings.append(Finding("caution", cause, "deeper trees"))
    if sampler["ebfmi"] < 0.3:
        cause = f"A chain reached the posterior's tails too slowly (E-BFMI {sampler['ebfmi']:.2f})."
        findings.append(Finding("caution", cause, "more draws"))
    return findings


def _mixing_findings(table: pd.DataFrame, names_groups: bool) -> list[Finding]:
    for level in LEVELS[:0:-1]:
        if len(flagged := table[table["level"] == level]):
            worst = flagged.sort_values("ess_bulk", na_position="first", kind="stable").iloc[0]
            trouble = "The chains disagree" if worst.rhat >= 1.01 else "There are too few independent draws"
            others = f" and {len(flagged) - 1:,} more" if len(flagged) > 1 else ""
            figures = (
                f"R-hat {worst.rhat:.3f}, bulk ESS {worst.ess_bulk:,.0f}, tail ESS {worst.ess_tail:,.0f}"
            )
            name = worst["name"] if names_groups or worst.kind != "group effect" else "a group effect"
            return [Finding(level, f"{trouble} for {name} ({figures}){others}.", "more draws")]
    return []
