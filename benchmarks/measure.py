"""Runs one tool on one case, and measures every tool's draws in the same way.

A worker starts in the case's folder, compiles, and writes compiled.json. Then, for each seed on its standard
input, it writes draws.csv (a column per parameter, chains end to end) and then fitted.json.
"""

import hashlib
import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from arviz_stats.base import array_stats

from benchmarks.cases import Case, cores
from benchmarks.tools import TOOLS, peers_folder
from ratepool.arrays import Floats

ONE_SEED_IS_ENOUGH = 300  # seconds
COMPILE_LIMIT = 1800  # seconds
QUANTILES = (0.05, 0.5, 0.95)


class NoResult(Exception):
    pass


def measure(
    case: Case, tool: str, folder: Path, seeds: list[int], time_limit: float, log: Path
) -> Iterator[dict[str, Any]]:
    """A record for each seed, as soon as it is fitted."""
    command, variables = TOOLS[tool].launch()
    sampler = case.settings.sampler
    run = {"case": case.settings.name, "tool": tool, "seed": next(iter(seeds), None), "trouble": None}
    run |= {"chains": sampler.chains, "draws": sampler.draws, "cores": cores()}
    log.parent.mkdir(exist_ok=True)
    variables |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    with log.open("w") as output:
        worker = subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            text=True,
        )
    try:
        run |= _with_first_compile(_await(worker, folder / "compiled.json", COMPILE_LIMIT)[0])
        for seed in seeds:
            run["seed"] = seed
            print(seed, file=worker.stdin, flush=True)
            fitted, peak_bytes = _await(worker, folder / "fitted.json", time_limit)
            draws = np.loadtxt(folder / "draws.csv", delimiter=",", ndmin=2)
            if tool != "ratepool" and case.description:
                draws = draws @ case.description.to_ours.T
            by_chain = draws.T.reshape(len(case.model_input.priors), sampler.chains, -1)
            yield run | fitted | {"peak_mb": peak_bytes / 1e6} | describe(by_chain)
            if fitted["fit_seconds"] > ONE_SEED_IS_ENOUGH:
                break
    except NoResult as reason:
        yield run | {"trouble": str(reason)}
    finally:
        stop(worker)


def describe(draws: Floats) -> dict[str, Any]:
    """The lowest ESS and what the comparison of posteriors needs, from parameters x chains x draws."""
    bulk = array_stats.ess(draws, method="bulk")
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    return {
        "ess": float(np.min([bulk, tail])),
        "rhat": float(np.max(array_stats.rhat(draws))),
        "quantiles": np.quantile(draws, QUANTILES, axis=(1, 2)).tolist(),
        "mcse": [array_stats.mcse(draws, method="quantile", prob=prob).tolist() for prob in QUANTILES],
    }


def tree_bytes(started: subprocess.Popen[str], shared_once: bool = False) -> int:
    """The resident memory of a process and its descendants. Counting shared pages once is slower."""
    total = 0
    for process in _tree(started):
        with suppress(psutil.Error):  # it may end meanwhile
            memory = process.memory_full_info() if shared_once else process.memory_info()
            total += getattr(memory, "pss", memory.rss)  # only Linux has that
    return total


def stop(started: subprocess.Popen[str]) -> None:
    """With its descendants. R starts its chains outside its own process group."""
    for process in _tree(started):
        with suppress(psutil.Error):
            process.kill()
    started.wait()


def _tree(started: subprocess.Popen[str]) -> list[psutil.Process]:
    if started.poll() is not None:
        return []
    process = psutil.Process(started.pid)
    return [process, *process.children(recursive=True)]


def _with_first_compile(compiled: dict[str, Any]) -> dict[str, Any]:
    """A peer keeps what it compiles, so the seconds are those of the first time that it met this code."""
    if code := compiled.pop("code", None):
        key = hashlib.sha256((code + compiled["versions"]).encode()).hexdigest()[:16]
        record = peers_folder() / "compile_seconds" / key
        if not record.exists():
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(str(compiled["compile_seconds"]))
        compiled["compile_seconds"] = float(record.read_text())
    return compiled


def _await(worker: subprocess.Popen[str], message: Path, limit: float) -> tuple[dict[str, Any], int]:
    """The worker's next message, and the most memory that its processes held together until then."""
    deadline, peak = time.monotonic() + limit, 0
    while not (message.exists() and (text := message.read_text()).endswith("}\n")):
        if worker.poll() is not None:
            raise NoResult("failed: see its log")
        if time.monotonic() > deadline:
            raise NoResult(f"stopped after {limit:.0f} s")
        peak = max(peak, tree_bytes(worker))
        time.sleep(0.1)
    message.unlink()
    return json.loads(text), peak
