"""Checks of what the formula assumes: that effects are shared, that lines are straight, and that groups are
normal.
"""

from dataclasses import dataclass, field
from typing import Self

import pandas as pd

from ratepool.designs.rates.reporting.fitted import FittedValues
from ratepool.designs.rates.reporting.misfits.check import AssumptionCheck
from ratepool.designs.rates.reporting.misfits.curves import check_curves, residual_bins
from ratepool.designs.rates.reporting.misfits.normality import check_normality
from ratepool.designs.rates.reporting.misfits.slopes import check_slopes
from ratepool.designs.rates.reporting.model import FittedModel


@dataclass(frozen=True)
class Assumptions:
    findings: list[AssumptionCheck] = field(default_factory=list)
    formula: str = ""  # with the slopes and curves that are missing
    residuals: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of(cls, model: FittedModel, fitted: FittedValues, formula: str) -> Self:
        slopes, formula = check_slopes(model, fitted, formula)
        curves, formula = check_curves(model, fitted, formula)
        residuals = residual_bins(model, fitted, [one.predictor for one in curves])
        return cls([*slopes, *curves, *check_normality(model)], formula, residuals)

    def failed(self, check: str) -> list[AssumptionCheck]:
        return [one for one in self.findings if one.check == check and one.fails]

    @property
    def doubtful(self) -> list[str]:
        """The predictors whose effects the formula gets wrong, for want of a slope or a curve."""
        return list(dict.fromkeys(one.predictor for one in self.findings if one.fails and one.predictor))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"assumptions": pd.DataFrame(self.findings), "residuals": self.residuals}
