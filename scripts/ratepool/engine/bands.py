"""Two rows for each band of a group's linear predictor, which tell as much of its effect as all of them do.

They are the nodes of the band's Gaussian quadrature. Under any coefficients they have the mean and variance
of its linear predictors, and the skewness that those have at the estimates.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ratepool.arrays import Floats
from ratepool.engine.rows import first_rows, group_sums, patterns
from ratepool.model.glmm import Draws, Model

WIDTH = 0.5
LEAST_SAVING = 3  # times fewer rows


@dataclass(frozen=True)
class BandedRows:
    rows: Model  # every band's lower row, and then every upper one, each with the band's mean predictors
    covariances: Floats  # pairs of the predictors and the offset x bands
    nodes: Floats  # 2 x bands, in SDs from the mean

    @classmethod
    def of(cls, rows: Model, b: Floats) -> Self | None:
        """None if they would save little time or memory."""
        fixed, columns = rows.fixed({"b": b}), np.vstack([rows.design.T, rows.offset])
        band = patterns(rows.groupings[0].index, np.floor(fixed / WIDTH))
        if (band.max() + 1) * max(2 * LEAST_SAVING, len(columns) / 2) > len(band):
            return None
        trials = group_sums(rows.trials, band)

        def mean(values: Floats) -> Floats:
            return group_sums(values * rows.trials, band) / trials

        middle = mean(columns)
        centred = columns - middle[:, band]
        gap = np.append(b, 1) @ centred
        half_skew = mean(gap**3) / (mean(gap**2) + 1e-18) ** 1.5 / 2
        nodes = half_skew + np.array([[-1], [1]]) * np.sqrt(half_skew**2 + 1)
        shares = np.abs(nodes[::-1]) / np.abs(nodes).sum(axis=0)
        first = first_rows(band)
        pairs = replace(
            rows.take(np.tile(first, 2)),
            events=(shares * group_sums(rows.events, band)).ravel(),
            trials=(shares * trials).ravel(),
            design=np.tile(middle[:-1], 2).T,
            offset=np.tile(middle[-1], 2),
        )
        return cls(pairs, np.vstack([mean(column * centred) for column in centred]), nodes)

    def fixed(self, draws: Draws) -> Floats:
        """Draws x rows: the linear predictor without the group effects."""
        b = draws["b"]
        weights = np.column_stack([b, np.ones(len(b))])
        variances = (weights[:, :, None] * weights[:, None]).reshape(len(b), -1) @ self.covariances
        gaps = np.sqrt(variances.clip(0))[:, None] * self.nodes
        return self.rows.fixed(draws) + gaps.reshape(len(b), -1)
