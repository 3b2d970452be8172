"""Arithmetic on grouped rows, and the fewest rows that have a model's likelihood."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.model.glmm import Model


def group_sums(values: Floats, group: Integers, count: int = 0) -> Floats:
    """Sum the last axis by group. Groups are numbered from zero, and there are at least `count`."""
    count = max(count, int(group.max(initial=-1)) + 1)
    stacked = values.reshape(int(np.prod(values.shape[:-1])), len(group))
    cells = group + count * np.arange(len(stacked))[:, None]
    sums = np.bincount(cells.ravel(), stacked.ravel(), count * len(stacked))
    return sums.reshape(*values.shape[:-1], count)


def patterns(*columns: np.ndarray) -> Integers:
    """The number of each row's distinct combination of values, in their sorted order."""
    return pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(columns)))).ngroup().to_numpy()


def first_rows(values: np.ndarray) -> Integers:
    """Where each distinct value first appears, in their sorted order."""
    return np.unique(values, return_index=True)[1]


def merged(model: Model, *apart: np.ndarray) -> tuple[Model, Integers]:
    """The rows in use, sorted by group; and the new row of each.

    Where the family allows, rows that differ only in their counts are added up, unless `apart` differs.
    """
    used = np.flatnonzero(model.used)
    columns = [term.index for term in model.groupings]
    if model.family.merges:
        slopes = [column for term in model.groupings for column in term.design.T if np.ptp(column)]
        columns += [*apart, *slopes, *model.design.T, model.offset]
    else:
        columns.append(np.arange(len(model.events)))
    pattern = patterns(*(column[used] for column in columns))
    events, trials = (group_sums(counts[used], pattern) for counts in (model.events, model.trials))
    first = used[first_rows(pattern)]
    return replace(model.take(first), events=1.0 * events, trials=1.0 * trials), pattern
