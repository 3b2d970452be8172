"""An outcome's type and measure: those under which RevMan's own figures for its studies come out again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
from scipy.special import ndtri

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.authors import own_estimates
from ratepool.designs.meta.layout import Layout
from ratepool.designs.meta.measures import MEASURES, Measure
from ratepool.designs.meta.revman.exports import WEB, Export, numbers
from ratepool.designs.meta.revman.headings import Heading
from ratepool.designs.meta.source import Effect
from ratepool.designs.meta.trials import Trials
from ratepool.designs.meta.values import Columns
from ratepool.reading.table import Table

LEVELS = (0.95, 0.99, 0.9)  # those that RevMan offers
# Of a ratio, or of a difference's interval. The last tells a risk ratio from an odds ratio of rare events.
TOLERANCES = (2e-3, 1e-4, 1e-5, 0)


@dataclass(frozen=True)
class Reading:
    """One way to read an outcome's rows."""

    layout: Layout
    trials: Trials  # unchecked, and with every row
    is_peto: bool = False
    is_swapped: bool = False

    def agreement(self, shown: Floats, tolerance: float = TOLERANCES[0]) -> Mask:
        """Whether each of the 3 x studies figures is ours, at the level that suits them best."""
        slack = tolerance * (shown if self.trials.measure.is_ratio else shown[2] - shown[1]) + _last_digit(
            shown
        )
        return max((np.abs(self._figures - shown) <= slack) & (shown[1] < shown[2]), key=np.sum)

    @cached_property
    def _figures(self) -> Floats:
        """At each level, the estimates and their limits."""
        reach = np.outer(ndtri((1 + np.array(LEVELS)) / 2), [0, -1, 1])[..., None]
        with np.errstate(all="ignore"):
            estimates, variances = own_estimates(self.trials, self.is_peto)
            figures = estimates + reach * np.sqrt(variances)
            return np.exp(figures) if self.trials.measure.is_ratio else figures


def infer(table: Table, export: Export, heading: Heading, shown: Floats) -> Reading:
    """Where RevMan's figures favour none, the file's settings decide, and then the filled columns."""
    readings = list(_readings(table, export, heading))
    scores = [
        ([one.agreement(shown, tolerance).sum() for tolerance in TOLERANCES], _as_stated(one, heading))
        for one in readings
    ]
    best = readings[scores.index(max(scores))]
    if best.layout.outcome != "estimates":
        return best
    # Some studies may give their arms too, and so show which ratio or difference it is.
    of_arms = [one for one in readings if one.layout.arms]
    of_arms = [one for one in of_arms if one.agreement(shown, TOLERANCES[1]).all(axis=0).any()]
    names = [heading.measure, *(one.layout.measure for one in of_arms if not one.is_swapped)]
    fitting = [name for name in names if name and Measure(name).is_ratio == best.trials.measure.is_ratio]
    if not fitting:
        return best
    trials = replace(best.trials, measure=Measure(fitting[0]))
    return Reading(replace(best.layout, measure=fitting[0]), trials)


def _last_digit(shown: Floats) -> float:
    """RevMan exports six decimals or more, and a spreadsheet may have kept fewer."""
    known = shown[np.isfinite(shown)]
    return next((0.1**decimals for decimals in (2, 3, 4, 5) if (known.round(decimals) == known).all()), 1e-6)


def _as_stated(reading: Reading, heading: Heading) -> tuple[bool, ...]:
    measure = reading.trials.measure
    return (
        reading.layout.outcome == heading.holds,
        measure.name == heading.measure,
        heading.measure is not None and measure.is_ratio == Measure(heading.measure).is_ratio,
        reading.is_swapped == heading.is_swapped,
    )


def _readings(table: Table, export: Export, heading: Heading) -> Iterator[Reading]:
    """RevMan fills the cells that do not apply with zeros, or leaves figures there from an earlier method."""
    read = cache(partial(numbers, table))

    def is_filled(*columns: str | None) -> bool:
        return any(np.nan_to_num(read(column)).any() for column in columns)

    def of_arms(layout: Layout, values: dict[str, Floats], **method: bool) -> Reading:
        return Reading(layout, Trials.of([""] * len(table), layout.outcome, layout.measure, values), **method)

    def by_key(arms: list[Columns]) -> dict[str, Floats]:
        return {key: np.column_stack([read(arm[key]) for arm in arms]) for key in arms[0]}

    def of_counts() -> Iterator[Reading]:
        arms: list[Columns] = [arm.columns for arm in export.counts]
        values = by_key(arms)
        others: list[Columns] = [{**arm, "events": f"{arm['total']} - {arm['events']}"} for arm in arms]
        swapped = values | {"events": values["total"] - values["events"]}
        for columns, figures in ((arms, values), (others, swapped)):
            method = {"is_swapped": columns is others}
            for name in MEASURES["counts"]:
                yield of_arms(Layout("counts", name, columns), figures, **method)
            yield of_arms(Layout("counts", "odds_ratio", columns), figures, is_peto=True, **method)

    def of_estimates(measure: str, estimates: Floats, errors: Floats, **keys: str) -> Reading:
        values = {"estimate": estimates, "se": np.where(errors > 0, errors, np.nan)}
        return of_arms(Layout("estimates", measure, effect=Effect.model_validate(keys)), values)

    has_events = is_filled(*export.events)
    has_means = is_filled(*(column for arm in export.means for column in (arm.mean, arm.sd)))
    (entered, error), (excess, variance) = export.effect, export.log_rank
    if has_means or heading.holds == "means":
        arms: list[Columns] = [arm.columns for arm in export.means]
        yield from (of_arms(Layout("means", name, arms), by_key(arms)) for name in MEASURES["means"])
    if has_events:
        yield from of_counts()
    # RevMan 5 has the same columns for an estimate that was entered and for one that it computed.
    is_entered = heading.holds == "estimates" if heading.holds else not (has_means or has_events)
    has_estimates = is_filled(error) and (export is WEB or is_entered)
    is_doubtful = not is_filled(entered) and is_filled(*export.totals)  # as zero counts with an old error
    if not has_events and is_doubtful and not is_filled(excess):
        yield from of_counts()
    with np.errstate(all="ignore"):
        logs, spread = np.log(read(entered)), read(variance) ** -0.5
        log_rank = read(excess) * spread**2
    if is_filled(excess) and is_filled(variance):
        keys = {"log_estimate": f"`{excess}` / `{variance}`", "se": f"1 / sqrt(`{variance}`)"}
        yield of_estimates("ratio", log_rank, spread, **keys)
    if has_estimates:
        yield of_estimates("difference", read(entered), read(error), estimate=entered, se=error)
        if export is not WEB:
            yield of_estimates("ratio", logs, read(error), estimate=entered, se=error)
        yield of_estimates("ratio", read(entered), read(error), log_estimate=entered, se=error)
    if not has_events:
        yield from of_counts()
