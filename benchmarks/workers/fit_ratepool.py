"""Fits a case with ratepool, leaving out the checks that follow a fit, which the peers do not run."""

import os
import pickle
import shutil
import time
import uuid
from pathlib import Path
from typing import Any

from protocol import serve

from ratepool.engine.sampling import sample
from ratepool.fitting import posterior, toolchain
from ratepool.kinds import KINDS

settings, model_input, cores = pickle.loads(Path("case.pickle").read_bytes())


def fit(seed: int) -> tuple[float, list[Any]]:
    start = time.perf_counter()
    tree = sample(model_input, settings.sampler, seed, cores)
    return time.perf_counter() - start, list(posterior.parameters(tree).values())


def cold_compile_seconds(programs: tuple[str, ...]) -> float:
    """Compile copies that the cache has not seen, side by side as a first run does."""
    copies = Path(shutil.copytree(toolchain.STAN_DIR, "stan"))
    for name in programs:
        with (copies / f"{name}.stan").open("a") as file:
            print(f"// {uuid.uuid4()}", file=file)
    start = time.perf_counter()
    toolchain.prepare(programs, copies)
    seconds = time.perf_counter() - start
    for name in programs:
        shutil.rmtree(toolchain.executable(name, copies).parent)
    return seconds


programs = KINDS[settings.model].programs
toolchain.prepare(programs)
# The programs serve every case of their kind, so their compile is timed once.
keys = "-".join(toolchain.executable(name).parent.name for name in programs)
timed = Path(os.environ["LOG_FOLDER"], f"{keys}.compile_seconds")
if not timed.exists():
    timed.write_text(str(cold_compile_seconds(programs)))
serve(float(timed.read_text()), ["ratepool"], fit)
