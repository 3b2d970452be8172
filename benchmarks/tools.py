"""The tools that are timed. The peers are installed into ratepool's cache on first use."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ratepool.fitting import cmdstan, conda

WORKERS = Path(__file__).with_name("workers")
BRMS = ["r-base=4.5", "r-brms", "r-cmdstanr", "r-jsonlite", f"cmdstan={cmdstan.VERSION}"]
BAMBI = ["python=3.14", "pip", "gxx"]

Launch = tuple[list[str | Path], dict[str, str]]  # a worker's command and its environment variables


@dataclass(frozen=True)
class Tool:
    family: str  # the table shows the best tool of each
    models: tuple[str, ...]
    launch: Callable[[], Launch]


def _ratepool() -> Launch:
    cmdstan.install()
    return [sys.executable, WORKERS / "fit_ratepool.py"], {}


def _brms() -> Launch:
    prefix, environment = _peer("brms", BRMS)
    environment |= {"CMDSTAN": str(prefix / "bin" / "cmdstan"), "CXX": cmdstan.compiler_in(prefix)}
    return [prefix / "bin" / "Rscript", "--vanilla", WORKERS / "fit_brms.R"], environment


def _bambi(form: str) -> Launch:
    prefix, environment = _peer("bambi", BAMBI)
    python = prefix / "bin" / "python"
    subprocess.run([python, "-m", "pip", "install", "-qqq", "bambi", "nutpie", "numba"], check=True)
    return [python, WORKERS / "fit_bambi.py", form], environment


def _peer(name: str, specs: list[str]) -> tuple[Path, dict[str, str]]:
    prefix = cmdstan.cache() / "peers" / name
    conda.install(prefix, specs)
    return prefix, {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}


TOOLS = {
    "ratepool": Tool("ratepool", ("rates", "meta"), _ratepool),
    "brms": Tool("brms", ("rates", "meta"), _brms),
    "bambi-centred": Tool("bambi", ("rates",), partial(_bambi, "centred")),
    "bambi-non-centred": Tool("bambi", ("rates",), partial(_bambi, "non-centred")),
}
