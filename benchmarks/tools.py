"""The tools that are timed. The peers are installed into ratepool's cache on first use."""

import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from benchmarks.description import Description
from ratepool.fitting import cmdstan, conda

WORKERS = Path(__file__).with_name("workers")
BRMS = ["r-base=4.5", "r-brms", "r-cmdstanr", "r-jsonlite", f"cmdstan={cmdstan.VERSION}"]
BAMBI = ["python=3.14", "pip", "gxx"]

Launch = tuple[list[str | Path], dict[str, str]]  # a worker's command and its environment variables


@dataclass(frozen=True)
class Tool:
    family: str  # the table shows the best tool of each
    launch: Callable[[], Launch]
    suits: Callable[[Description | None], bool]


def _ratepool() -> Launch:
    cmdstan.install()
    return [sys.executable, WORKERS / "fit_ratepool.py"], {}


def _brms() -> Launch:
    prefix, environment = _peer("brms", BRMS)
    environment |= {"CMDSTAN": str(prefix / "bin" / "cmdstan"), "CXX": cmdstan.compiler_in(prefix)}
    environment["MAKEFLAGS"] = "PRECOMPILED_HEADERS=true"  # CmdStan's default, which conda's turns off
    return [prefix / "bin" / "Rscript", "--vanilla", WORKERS / "fit_brms.R", prefix / "models"], environment


def _bambi(form: str) -> Launch:
    prefix, environment = _peer("bambi", BAMBI)
    python = prefix / "bin" / "python"
    if not (installed := prefix / ".bambi").exists():
        subprocess.run([python, "-m", "pip", "install", "-qqq", "bambi", "nutpie", "numba"], check=True)
        installed.touch()
    environment["PYTENSOR_FLAGS"] = f"base_compiledir='{prefix / 'models'}'"
    return [python, WORKERS / "fit_bambi.py", form], environment


def _suits_bambi(model: Description | None) -> bool:
    return model is not None and not model.is_correlated


def _suits_centred(model: Description | None) -> bool:
    """With no group effects the two forms are one."""
    return _suits_bambi(model) and bool(model and model.terms)


def peers_folder() -> Path:
    return cmdstan.cache() / "peers"


def _peer(name: str, specs: list[str]) -> tuple[Path, dict[str, str]]:
    prefix = peers_folder() / name
    conda.install(prefix, specs)
    return prefix, {"PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ['PATH']}"}


TOOLS = {
    "ratepool": Tool("ratepool", _ratepool, lambda model: True),
    "brms": Tool("brms", _brms, lambda model: model is not None),
    "bambi-centred": Tool("bambi", partial(_bambi, "centred"), _suits_centred),
    "bambi-non-centred": Tool("bambi", partial(_bambi, "non-centred"), _suits_bambi),
}
