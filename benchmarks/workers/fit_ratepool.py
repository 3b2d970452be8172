"""Fits a case with ratepool, leaving out the checks that follow a fit, which the peers do not run."""

import pickle
import time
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


toolchain.prepare(KINDS[settings.model].programs)
serve(["ratepool"], fit)
