"""Alerts and alarms, and the funnel limits at which they begin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.rates.reporting.flags.counts import CountLaw
from ratepool.designs.rates.reporting.flags.expectation import Expectation

FLAGS = ("alarm_high", "alert_high", "none", "alert_low", "alarm_low")
ANY_FALSE_ALARM = 0.025  # the chance of one among all the units, if they are alike
ALARM_TAIL = 0.001  # however few they are: the usual 99.8% limits
ALERT_TAIL = 0.025
BISECTIONS = 45


@dataclass(frozen=True)
class FlagSide:
    """The units' counts as expected, and at the margin on one side of that."""

    sign: int
    expected: CountLaw
    margin: CountLaw

    def tail(self, law: CountLaw, counts: Floats) -> Floats:
        above = law.above(counts)
        return np.where(law.mean > 0, above if self.sign > 0 else 1 - above, 0.5)

    def take(self, units: Integers) -> FlagSide:
        return FlagSide(self.sign, self.expected.take(units), self.margin.take(units))


@dataclass(frozen=True)
class FlagRule:
    """An alert is a count that luck seldom gives, and that lies beyond the margin. An alarm is one that luck
    seldom gives to any of so many units, and that is clearly beyond the margin.
    """

    expectation: Expectation
    margin: float  # a ratio of odds or rates
    alert_tail: float = ALERT_TAIL

    @cached_property
    def law(self) -> CountLaw:
        return self.expectation.law()

    @cached_property
    def alarm_tail(self) -> float:
        units = int(np.count_nonzero(self.law.trials))
        return min(ALARM_TAIL, self.alert_tail, ANY_FALSE_ALARM / (2 * units))

    @cached_property
    def sides(self) -> dict[str, FlagSide]:
        return {
            name: FlagSide(sign, self.law, self.expectation.shifted(sign * np.log(self.margin)).law())
            for name, sign in (("high", 1), ("low", -1))
        }

    def table(self) -> pd.DataFrame:
        """Each unit's expected count, its mid-p tails and its flag."""
        events, expected = self.expectation.events, pd.Series(self.law.mean)
        flags = np.full(len(events), "none", object)
        for name, side in self.sides.items():
            for tier in ("alert", "alarm"):
                flags[self._reaches(tier, side, events)] = f"{tier}_{name}"
        return pd.DataFrame(
            {
                "expected": expected,
                "observed_over_expected": events / expected.where(expected > 0),
                **{f"mid_p_{name}": side.tail(self.law, events) for name, side in self.sides.items()},
                "flag": flags,
            }
        )

    def limits(self, units: Integers) -> pd.DataFrame:
        """The counts, which may be fractional, beyond which these units get each flag. NaN if none is."""
        return pd.DataFrame(
            {
                f"{tier}_{name}": self._limit(tier, side.take(units))
                for name, side in self.sides.items()
                for tier in ("alert", "alarm")
            }
        )

    def alerts_by_luck(self, units: Integers) -> float:
        """How many of these would have an alert or worse, on average, if all were just as expected."""
        total = 0.0
        for side in (side.take(units) for side in self.sides.values()):
            limit = self._limit("alert", side)
            last = np.floor(limit) if side.sign > 0 else np.ceil(limit) - 1
            above = side.expected.exceeds(np.nan_to_num(last))
            total += (above if side.sign > 0 else 1 - above)[np.isfinite(limit)].sum()
        return total

    def _reaches(self, tier: str, side: FlagSide, counts: Floats) -> np.ndarray:
        tail = side.tail(side.expected, counts)
        alert = (tail < self.alert_tail) & (side.sign * (counts - side.margin.mean) > 0)
        if tier == "alert":
            return alert
        return alert & (tail < self.alarm_tail) & (side.tail(side.margin, counts) < self.alert_tail)

    def _limit(self, tier: str, side: FlagSide) -> Floats:
        law = side.margin
        far = law.mean + 100 * (np.sqrt(law.variance) + law.variance / np.maximum(law.mean, 1e-300))
        most = law.trials if law.bounded else far
        inside, beyond = side.expected.mean, most if side.sign > 0 else 0 * most
        possible = self._reaches(tier, side, beyond)
        for _ in range(BISECTIONS):
            middle = (inside + beyond) / 2
            reached = self._reaches(tier, side, middle)
            inside, beyond = np.where(reached, inside, middle), np.where(reached, middle, beyond)
        return np.where(possible, inside, np.nan)
