"""A Python worker's side of the exchange described in measure.py."""

import json
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np


def serve(packages: list[str], fit: Callable[[int], tuple[float, list[Any]]], **compiled: Any) -> None:
    """`fit` takes a seed, and returns its seconds and each parameter's draws as chains x draws."""
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    _send("compiled.json", versions=versions, **compiled)
    for line in sys.stdin:
        seconds, draws = fit(int(line))
        np.savetxt("draws.csv", np.column_stack([np.ravel(values) for values in draws]), delimiter=",")
        _send("fitted.json", fit_seconds=seconds)


def _send(name: str, **message: Any) -> None:
    Path(name).write_text(json.dumps(message) + "\n")
