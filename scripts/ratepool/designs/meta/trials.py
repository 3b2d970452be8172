"""The checked input of a meta-analysis."""

from dataclasses import dataclass

from ratepool.arrays import Floats
from ratepool.priors import Prior

ARMS = ("control", "treated")


@dataclass(frozen=True)
class Trials:
    """All that the fit sees, with a row for each study in the file's order."""

    studies: list[str]
    events: Floats  # studies x arms
    totals: Floats  # studies x arms
    design: Floats  # studies x coefficients, not centred; the first column is the intercept
    coefficients: list[str]
    priors: dict[str, Prior]  # by parameter name, in the order of `parameter_classes`


def parameter_classes(coefficients: list[str]) -> dict[str, str]:
    """Each parameter's brms name and class: control coefficients, treated ones, SDs, correlation."""
    return {
        **{
            f"b_{arm}_{name}": "b" if column else "Intercept"
            for arm in ARMS
            for column, name in enumerate(coefficients)
        },
        **{f"sd_study__{arm}_Intercept": "sd" for arm in ARMS},
        "cor_study__control_Intercept__treated_Intercept": "cor",
    }
