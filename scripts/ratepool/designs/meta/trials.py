"""The checked input of a meta-analysis, and its model: y | trials(n) ~ 0 + arm + (0 + arm | study)."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from ratepool.arrays import Floats
from ratepool.model.glmm import Model, Spread
from ratepool.model.terms import Grouping, GroupTerm

ARMS = ("control", "treated")


@dataclass(frozen=True)
class Trials:
    """A row for each study, in the file's order."""

    studies: list[str]
    events: Floats  # studies x arms
    totals: Floats  # studies x arms
    design: Floats  # studies x coefficients, not centred; the first column is the intercept
    coefficients: list[str]

    def model(self) -> Model:
        """With a row for each arm, and the control arms' coefficients before the treated arms'."""
        study, arm = np.divmod(np.arange(self.events.size), 2)
        in_arm, studies = np.eye(2)[arm], Grouping("study", self.studies, study)
        effects = [f"{name}_Intercept" for name in ARMS]
        return Model(
            "binomial",
            self.events.ravel(),
            self.totals.ravel(),
            design=np.hstack([self.design[study] * in_arm[:, [at]] for at in range(2)]),
            coefficients=[f"{name}_{coefficient}" for name in ARMS for coefficient in self.coefficients],
            intercept_of=[at * len(self.coefficients) for at in range(2) for _ in self.coefficients],
            offset=np.zeros(len(arm)),
            groupings=[GroupTerm(studies.name, studies.levels, study, effects, in_arm, [0, 0])],
            units=studies,
            compared=arm == 1,  # what makes a study unusual is its effect, not its baseline risk
            spreads=[Spread("spread_effect", 0, 2 * arm - 1), Spread("spread_control", 0, 1 - arm)],
        )


def by_arm(posterior: xr.Dataset, variable: str) -> Floats:
    """The draws of b as ... x arm x coefficient, or of r as ... x arm x study."""
    values = posterior[variable].to_numpy()
    return values.reshape(*values.shape[:-1], 2, -1)
