"""Partial pooling for counts: from data and a few settings to checked fits and a report.

`fit` runs an analysis, `open` reads a finished one, and `compare` ranks them. Mistakes raise `InputError`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ratepool.problems import InputError

__all__ = ["Fit", "InputError", "compare", "fit", "open"]

if TYPE_CHECKING:
    from ratepool.api import Fit, compare, fit, open
else:

    def __getattr__(name: str) -> object:
        """The interface is imported on first use, so that the command and the workflow never wait for it."""
        if name not in __all__:
            raise AttributeError(f"module 'ratepool' has no attribute {name!r}")
        return getattr(import_module("ratepool.api"), name)

    def __dir__() -> list[str]:
        return __all__
