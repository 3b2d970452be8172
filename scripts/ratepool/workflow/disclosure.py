"""Whether an analysis of individuals would give one away, alone or by its difference from another."""

from collections.abc import Iterable

import pandas as pd

FEWEST_PEOPLE = 5  # behind any figure that is published, and behind the difference between two
FEW_PEOPLE = f"It has fewer than {FEWEST_PEOPLE} individuals."
FEW_DIFFER = (
    f"It differs from its main analysis or another variant by fewer than {FEWEST_PEOPLE} individuals, in all "
    "or within one unit or level, and the two reports would give away their outcomes. Make it an analysis of "
    "its own, and publish only one of the two."
)
UNDOES_WITHHOLDING = (
    "It and its main analysis or another variant count different sets of rows, so together they could give "
    "away what one of them withholds. Merge the small groups in the data, or make it an analysis of its own "
    "and publish only one of the two."
)


def why_disclosive(rows: pd.DataFrame, published: Iterable[pd.DataFrame]) -> str:
    """Empty if it is not. Rows are labelled by their numbers in the file."""
    if len(rows) < FEWEST_PEOPLE:
        return FEW_PEOPLE
    return FEW_DIFFER if any(_few_differ(rows, other) for other in published) else ""


def _few_differ(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    """In all, or in a unit or level whose counts both reports would show."""
    differing = pd.concat([one[~one.index.isin(other.index)], other[~other.index.isin(one.index)]])
    if len(differing) < FEWEST_PEOPLE:
        return len(differing) > 0
    for name in one.select_dtypes(exclude="number").columns.intersection(other.columns):
        first, second, changed = (rows[name].astype(str).value_counts() for rows in (one, other, differing))
        shown = first.index[first >= FEWEST_PEOPLE].intersection(second.index[second >= FEWEST_PEOPLE])
        if changed.index[changed < FEWEST_PEOPLE].isin(shown).any():
            return True
    return False
