"""The checked input of a meta-analysis, and each study's own estimate by RevMan's formulas."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.measures import Measure, OutcomeKind

ARMS = ("control", "treated")


@dataclass(frozen=True)
class Trials:
    """A row for each study, in the file's order. What a study does not give is NaN."""

    studies: list[str]
    outcome: OutcomeKind  # of the arms. Any study may give an estimate instead
    measure: Measure
    fitted: Measure  # what the model pools. Counts give a risk difference through their odds ratio
    events: Floats  # studies x arms, of which a prevalence has one
    totals: Floats  # participants, or the time at risk
    means: Floats
    sds: Floats
    estimates: Floats  # on the log scale, for a ratio
    errors: Floats
    participants: Floats

    @classmethod
    def of(cls, studies: list[str], outcome: OutcomeKind, measure: str, values: dict[str, Floats]) -> Self:
        """`values` has the arms' by their config keys, and any of `estimate`, `se` and `participants`."""
        none = np.full((len(studies), 1 if outcome == "prevalence" else 2), np.nan)
        events, total, means, sds = (values.get(key, none) for key in ("events", "total", "mean", "sd"))
        estimates, errors, size = (values.get(key, none[:, 0]) for key in ("estimate", "se", "participants"))
        size = np.where(np.isnan(size), total.sum(axis=1), size)
        sizes = values.get("time", total)
        fitted = "odds_ratio" if (outcome, measure) == ("counts", "risk_difference") else measure
        figures = events, sizes, means, sds, estimates, errors, size
        return cls(studies, outcome, Measure(measure), Measure(fitted), *figures)

    @property
    def arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    def take(self, kept: Mask) -> Self:
        arrays = {name: values[kept] for name, values in self.arrays.items()}
        return replace(self, studies=np.array(self.studies, object)[kept].tolist(), **arrays)

    def frame(self) -> pd.DataFrame:
        """The figures that any study gives, with a column for each, such as control_events."""
        prefixes = [""] if self.outcome == "prevalence" else [f"{arm}_" for arm in ARMS]
        size = "time" if self.outcome == "rates" else "total"
        by_arm = {"events": self.events, "mean": self.means, "sd": self.sds, size: self.totals}
        columns = {
            start + key: values[:, at] for at, start in enumerate(prefixes) for key, values in by_arm.items()
        }
        columns |= {"given_estimate": self.estimates, "given_error": self.errors}
        frame = pd.DataFrame(columns).dropna(axis="columns", how="all")
        return frame.astype({name: "Int64" for name in frame if name.endswith(("events", "total"))})

    @property
    def is_counted(self) -> bool:
        """The model takes some studies' counts as they are, and not through a normal approximation."""
        return self.outcome in ("counts", "rates") and self.fitted.is_ratio and bool(self.has_arms.any())

    @property
    def has_arms(self) -> Mask:
        return np.isnan(self.estimates)

    @property
    def has_empty_arm(self) -> Mask:
        return (self.totals == 0).any(axis=1)

    @property
    def has_zero(self) -> Mask:
        """A cell of the study's table is zero, so that its own estimate needs a correction."""
        return ((self.events == 0) | self._is_full).any(axis=1) & ~self.has_empty_arm

    @property
    def informative(self) -> Mask:
        """False where nobody in a comparison had the event, or everybody did."""
        alike = (self.events == 0).all(axis=1) | self._is_full.all(axis=1)
        return ~self.has_empty_arm & ~(alike & (self.outcome != "prevalence"))

    @property
    def pooled_sd(self) -> Floats:
        """Within each study's arms."""
        df = self.totals - 1
        return np.sqrt((df * self.sds**2).sum(axis=1) / df.sum(axis=1))

    def observed(self, measure: Measure | None = None) -> tuple[Floats, Floats]:
        """Each study's estimate on the additive scale, and its variance. NaN where it has none.

        A study with a zero cell has 0.5 added to every cell.
        """
        name, added = (measure or self.measure).name, 0.5 * self.has_zero[:, None]
        y, n = self.events + added, self.totals + 2 * added
        with np.errstate(divide="ignore", invalid="ignore"):
            if self.outcome == "means":
                estimates, variances = self._of_means(is_standardised=name != "mean_difference")
            else:
                by_arm, spread = {
                    "risk_ratio": (np.log(y / n), 1 / y - 1 / n),
                    "risk_difference": (self.events / self.totals, y * (n - y) / n**3),
                    "rate_ratio": (np.log(y / self.totals), 1 / y),
                }.get(name, (np.log(y / (n - y)), 1 / y + 1 / (n - y)))
                estimates, variances = by_arm[:, -1] - by_arm[:, :-1].sum(axis=1), spread.sum(axis=1)
        exists = self.informative
        if name == "risk_difference":
            exists = ~self.has_empty_arm
        elif name == "risk_ratio":  # which is one, where everybody had the event
            is_one = self._is_full.all(axis=1) & ~self.has_empty_arm
            exists, estimates = exists | is_one, np.where(is_one, 0, estimates)
        estimates, variances = (np.where(exists, each, np.nan) for each in (estimates, variances))
        return (
            np.where(self.has_arms, estimates, self.estimates),
            np.where(self.has_arms, variances, self.errors**2),
        )

    @property
    def _is_full(self) -> Mask:
        return (self.events == self.totals) & (self.outcome != "rates")

    def _of_means(self, is_standardised: bool) -> tuple[Floats, Floats]:
        difference = self.means[:, 1] - self.means[:, 0]
        if not is_standardised:
            return difference, (self.sds**2 / self.totals).sum(axis=1)
        size = self.totals.sum(axis=1)
        hedges = difference / self.pooled_sd * (1 - 3 / (4 * size - 9))
        return hedges, size / self.totals.prod(axis=1) + hedges**2 / (2 * (size - 3.94))
