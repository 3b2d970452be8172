"""Rows that are not data, each with the reason that the user is told."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ratepool.arrays import Integers

MOST_RUNS = 500


@dataclass(frozen=True)
class Skipped:
    numbers: Integers  # as an editor or a spreadsheet shows them
    reason: str  # a whole sentence. It quotes no cell of a column that the config does not name


def rows_text(numbers: ArrayLike, most: int = MOST_RUNS) -> str:
    """Such as "rows 2, 5 to 9 and 12"."""
    ordered = np.unique(numbers)
    breaks = np.flatnonzero(np.diff(ordered) > 1)
    firsts, lasts = ordered[np.append(0, breaks + 1)][:most], ordered[np.append(breaks, -1)][:most]
    parts: list[str] = []
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        parts += [f"{first} to {last}"] if last > first + 1 else map(str, range(first, last + 1))
    if more := np.count_nonzero(ordered > lasts[-1]):
        parts.append(f"{more:,} more")
    if len(ordered) == 1:
        return f"row {parts[0]}"
    return f"rows {', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else f"rows {parts[0]}"
