"""The counts as the sampler sees them: centred, with rows that differ only in their counts merged."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.counts import Counts
from ratepool.fitting.densities import stan_priors
from ratepool.fitting.pilot import centred
from ratepool.priors import Prior


@dataclass(frozen=True)
class Rows:
    events: Floats
    trials: Floats
    design: Floats
    offset: Floats
    levels: Integers  # groupings x rows
    sizes: list[int]  # of the groupings
    b_priors: list[Prior]
    sd_priors: list[Prior]
    uncentre: Floats

    def stan_data(self) -> dict[str, object]:
        """The part that all the rates programs read."""
        return {
            "N": len(self.events),
            "P": self.design.shape[1],
            "events": self.events,
            "trials": self.trials,
            "offsets": self.offset,
            "X": self.design,
            "b_prior": stan_priors(self.b_priors),
            "sd_prior": stan_priors(self.sd_priors),
        }


def merge_rows(counts: Counts) -> Rows:
    """Rows without trials count towards the column means, as in brms, and are then left out."""
    design, uncentre = centred(counts.design, counts.has_intercept)
    levels = np.array([each.index for each in counts.groupings], dtype=np.intp).reshape(-1, len(design))
    pattern = patterns(*levels, *design.T, counts.offset)
    events, trials = np.bincount(pattern, counts.events), np.bincount(pattern, counts.trials)
    used = trials > 0
    first = np.unique(pattern, return_index=True)[1][used]
    priors, width = list(counts.priors.values()), design.shape[1]
    return Rows(
        events[used],
        trials[used],
        design[first],
        counts.offset[first],
        levels[:, first],
        [len(each.levels) for each in counts.groupings],
        priors[:width],
        priors[width:],
        uncentre,
    )


def patterns(*columns: np.ndarray) -> Integers:
    """The number of each row's distinct combination of values, in their sorted order."""
    return pd.DataFrame(dict(enumerate(columns))).groupby(list(range(len(columns)))).ngroup().to_numpy()
