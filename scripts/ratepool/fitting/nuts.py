"""Runs a Stan program, and runs it again with more care while its draws are troubled."""

import contextlib
import io
import json
import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import cmdstanpy
import numpy as np
import pandas as pd
import xarray as xr

from ratepool.arrays import Floats
from ratepool.fitting.diagnostics import Diagnosis, diagnose, smaller_steps
from ratepool.fitting.posterior import SAMPLE
from ratepool.limits import MAX_DRAWS
from ratepool.settings import Sampler

log = logging.getLogger("ratepool")

Variables = Mapping[str, Floats]  # each Stan variable's draws (chain, draw, ...)
WANTED = ("b", "sd", "cor", "shape", "r")  # the rest are coordinates
SAMPLE_STATS = {
    "diverging": ("divergent__", bool),
    "tree_depth": ("treedepth__", np.int8),
    "n_steps": ("n_leapfrog__", np.int32),
    "energy": ("energy__", float),
    "step_size": ("stepsize__", float),
    "acceptance_rate": ("accept_stat__", float),
    "lp": ("lp__", float),
}
FEW_DIGITS = 7  # which single precision holds. Rounded to it, draws compress to half their size
MOST_OUTPUT = 60_000_000  # values that Stan writes before it thins
MANY_TERMS = 100  # from here, Stan's usual target acceptance doubles a path's steps and gains little
AMPLE_ESS = 1000  # below this, or a tenth of the draws, a fit that passes is still lengthened


@dataclass
class Effort:
    """The work that goes into one fit: its attempts, and the time that they and the pilot take."""

    sampler: Sampler
    seed: int
    threads: int
    digits: int = 10  # that Stan prints
    seconds: float = 0.0
    attempts: list[dict[str, Any]] = field(default_factory=list)

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - started

    def sample(
        self,
        model: cmdstanpy.CmdStanModel,
        data: Mapping[str, Any],
        label: Callable[[Variables], xr.DataTree],
        terms: int,
    ) -> xr.DataTree:
        """The last attempt's labelled draws. The first trusts the pilot's scales; later ones learn theirs.

        `terms` is how many coefficients and effects the program samples.
        """
        sampler, retries, metric = self.sampler, self.sampler.retries, "unit_e"
        if sampler.adapt_delta is None:
            sampler = sampler.model_copy(update={"adapt_delta": 0.8 if terms < MANY_TERMS else 0.65})
        ample = min(AMPLE_ESS, sampler.chains * sampler.draws / 10)
        while True:
            seed = int(np.random.default_rng([self.seed, len(self.attempts)]).integers(2**31))
            attempt = sampler.model_dump(exclude={"retries"})
            attempt |= {"program": model.name, "metric": metric, "seed": seed}
            self.attempts.append(attempt)
            with self.timed():
                tree = _sample(model, data, label, terms, attempt, self.threads, self.digits)
            tree.attrs["attempts"] = json.dumps(self.attempts)

            diagnosis = diagnose(tree, threads=self.threads)
            ess = diagnosis.table.query("kind == 'parameter'")[["ess_bulk", "ess_tail"]].to_numpy().min()
            scant = [{"kind": "scant", "ess": ess}] if ess < ample else []
            attempt["trouble"] = [finding.record() for finding in diagnosis.findings] or scant
            if not (attempt["trouble"] and retries):
                attempts = json.dumps(self.attempts)
                tree.attrs = {"attempts": attempts, "fit_seconds": self.seconds, "verdict": diagnosis.level}
                return tree
            del tree  # before the next one takes its memory
            log.info("Sampling again, with %s.", " and ".join(sorted(diagnosis.remedies)) or "more draws")
            sampler, retries, metric = _more_careful(sampler, diagnosis, bool(scant)), retries - 1, "diag_e"


def _more_careful(sampler: Sampler, diagnosis: Diagnosis, scant: bool) -> Sampler:
    changes: dict[str, float] = {"warmup": max(sampler.warmup, 1000)}
    if "smaller steps" in diagnosis.remedies and sampler.adapt_delta:
        changes["adapt_delta"] = smaller_steps(sampler.adapt_delta)
    if "deeper trees" in diagnosis.remedies:
        changes["max_treedepth"] = min(20, sampler.max_treedepth + 1)
    if "more draws" in diagnosis.remedies or scant:
        changes["draws"] = min(2 * sampler.draws, MAX_DRAWS // sampler.chains)
    return sampler.model_copy(update=changes)


def _sample(
    model: cmdstanpy.CmdStanModel,
    data: Mapping[str, Any],
    label: Callable[[Variables], xr.DataTree],
    terms: int,
    attempt: Mapping[str, Any],
    threads: int,
    digits: int,
) -> xr.DataTree:
    chains, draws = attempt["chains"], attempt["draws"]
    output = 2 * terms * chains * draws  # each is written in both coordinates
    refresh = max(1, (attempt["warmup"] + draws) // 50)
    names = [*WANTED, *(column for column, _ in SAMPLE_STATS.values())]

    def run(chain: int) -> dict[str, Floats]:
        """Each chain is a call of its own, so that its file is read while others sample."""
        fit = model.sample(
            f"{folder}/data.json",
            chains=1,
            chain_ids=[chain],
            seed=attempt["seed"],
            iter_warmup=attempt["warmup"],
            iter_sampling=draws,
            thin=max(1, min(output // MOST_OUTPUT, draws // 250)),
            metric=attempt["metric"],
            adapt_delta=attempt["adapt_delta"],
            max_treedepth=attempt["max_treedepth"],
            sig_figs=digits,
            output_dir=f"{folder}/{chain}",
            show_console=True,
            refresh=refresh,
        )
        return _read_draws(fit, names, np.float32 if digits <= FEW_DIGITS else float)

    with (
        tempfile.TemporaryDirectory(prefix="ratepool-") as folder,
        cmdstanpy.disable_logging(),
        contextlib.redirect_stdout(_Console(chains * (attempt["warmup"] + draws) / refresh)),
        ThreadPoolExecutor(threads) as pool,
    ):
        cmdstanpy.write_stan_json(f"{folder}/data.json", data)
        by_chain = list(pool.map(run, range(1, chains + 1)))
    values = {name: np.stack([chain.pop(name) for chain in by_chain]) for name in names}
    tree = label({name: values[name] for name in WANTED})
    stats: dict[str, Any] = {
        name: (SAMPLE, values[column][..., 0].astype(kind)) for name, (column, kind) in SAMPLE_STATS.items()
    }
    tree["sample_stats"] = xr.Dataset(stats, tree["log_prior"].dataset.coords)
    return tree


def _read_draws(fit: cmdstanpy.CmdStanMCMC, names: list[str], precision: type) -> dict[str, Floats]:
    """These scalars and vectors of one chain, as draw x element. Several times faster than `fit.draws()`."""
    owners = np.array([column.partition("[")[0] for column in fit.column_names])
    wanted = np.flatnonzero(np.isin(owners, names))
    values = pd.read_csv(fit.csv_files[0], comment="#", usecols=wanted, dtype=precision).to_numpy(float)
    return {name: values[:, owners[wanted] == name] for name in names}


class _Console(io.StringIO):
    """Stands in for Stan's console, and logs how far the chains are every few seconds."""

    def __init__(self, expected_lines: float) -> None:
        super().__init__()
        self.expected_lines, self.lines, self.last_shown = expected_lines, 0, time.monotonic()

    def write(self, text: str) -> int:
        if "Iteration:" in text:
            self.lines += 1
            if time.monotonic() - self.last_shown > 5:
                self.last_shown = time.monotonic()
                log.info("Sampling: %d%%", min(99, 100 * self.lines / self.expected_lines))
        return len(text)
