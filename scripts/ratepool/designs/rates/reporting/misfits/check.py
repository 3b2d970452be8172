"""The result of checking one assumption."""

from dataclasses import dataclass

FALSE_MISFIT = 0.01  # the chance that a kind of check fails a model that is right


@dataclass(frozen=True)
class AssumptionCheck:
    check: str  # slope, curve or normality
    predictor: str
    grouping: str
    p_value: float
    fails: bool


def rounded(p_value: float) -> float:
    """More digits would say nothing, and could be solved for counts that are withheld."""
    return float(f"{max(p_value, 1e-12):.0e}")
