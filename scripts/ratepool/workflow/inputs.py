"""The files that the rules name as inputs."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ratepool.fitting import toolchain
from ratepool.kinds import KINDS
from ratepool.settings import Analysis


@dataclass(frozen=True)
class Inputs:
    data: list[str]  # none if they are simulated
    others: list[str]  # such as the rows to predict
    stan: list[str]  # the programs and their includes


def inputs_of(*every: Analysis) -> Inputs:
    """Of an entry's settings, and those of its parts and variants."""
    others = [path for settings in every for path in settings.other_files()]
    return Inputs(
        nameable(settings.data for settings in every), nameable(others), _stan_files(every[0].model)
    )


def nameable(paths: Iterable[Path | None]) -> list[str]:
    """Those that a rule can name. The others count all the same, by their content.

    Snakemake reads braces and angle brackets as placeholders, and fails a job whose input is dated ahead.
    """
    files = [path for path in paths if path and not is_dated_ahead(path)]
    here = Path.cwd()
    names = [str(path.relative_to(here) if path.is_relative_to(here) else path) for path in files]
    return [name for name in dict.fromkeys(names) if set(name).isdisjoint("{}<>")]


def is_dated_ahead(path: Path) -> bool:
    try:
        return path.stat().st_mtime > time.time()
    except OSError:
        return False


@cache
def _stan_files(model: str) -> list[str]:
    names = [name for program in KINDS[model].programs for name in toolchain.sources(program)]
    return nameable(toolchain.STAN_DIR / name for name in names)
