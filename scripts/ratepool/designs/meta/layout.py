"""Which columns hold the studies' results, whether the config says so or a RevMan export shows it."""

from dataclasses import dataclass, field

import numpy as np

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta import revman
from ratepool.designs.meta.measures import MEASURES, Measure, Outcome
from ratepool.designs.meta.source import Effect, MetaSource
from ratepool.designs.meta.trials import Trials
from ratepool.designs.meta.values import Columns
from ratepool.problems import InputError
from ratepool.reading.table import Table

REVMAN_MEASURES = {
    "or": "odds_ratio",
    "peto_or": "odds_ratio",
    "rr": "risk_ratio",
    "rd": "risk_difference",
    "md": "mean_difference",
    "smd": "standardised_mean_difference",
    "std._mean_difference": "standardised_mean_difference",
}
REVMAN_MEASURES |= {name: name for names in (*MEASURES.values(), ["hazard_ratio"]) for name in names}


@dataclass(frozen=True)
class Layout:
    outcome: Outcome
    measure: str
    arms: list[Columns] = field(default_factory=list)  # control first
    effect: Effect | None = None


def stated_layout(source: MetaSource) -> Layout | None:
    if source.outcome is None:
        return None
    arms = [arm.columns for arm in (source.control, source.treated, source.arms) if arm]
    if source.prevalence:
        arms = [source.prevalence.model_dump()]
    return Layout(source.outcome, source.measure or MEASURES[source.outcome][0], arms, source.effect)


def revman_layout(table: Table, export: revman.Export, outcome: revman.Outcome, source: MetaSource) -> Layout:
    """The config's measure, or else the one that the authors used."""
    where, stated = f"{table.place}: the outcome {outcome}", stated_layout(source)
    if stated and stated.outcome not in (outcome.holds, "estimates"):
        raise InputError(f"{where} has {outcome.holds}. Leave out the keys that name its columns.")
    if source.pooling == "arms" and outcome.holds != "counts":
        raise InputError(f"{where} has {outcome.holds}, and pooling: arms takes only counts.")
    if stated:
        return stated
    figures, named = (
        _Figures(table, export),
        REVMAN_MEASURES.get(outcome.stated_measure.lower().replace(" ", "_")),
    )
    if outcome.holds == "estimates":
        authors = named or ("ratio" if figures.are_of_ratios() else "difference")
        measure = Measure(source.measure or authors)
        if measure.is_ratio != Measure(authors).is_ratio or measure.null is None:
            raise InputError(
                f"{where} has estimates of a {Measure(authors).words}, not of a {measure.words}."
            )
        key = "log_estimate" if measure.is_ratio and export is revman.WEB else "estimate"
        totals = [str(arm.total) for arm in (export.control, export.treated)]
        total = " + ".join(totals) if all((figures[name] > 0).all() for name in totals) else None
        effect = Effect.model_validate({key: export.effect[0], "se": export.effect[1], "total": total})
        return Layout("estimates", measure.name, effect=effect)

    arms = [
        arm.columns
        for arm in (export.means if outcome.holds == "means" else (export.control, export.treated))
    ]
    suited = MEASURES[outcome.holds][: 1 if source.pooling == "arms" else None]
    if source.measure and source.measure not in suited:
        raise InputError(f"{where} has {outcome.holds}, so measure is {' or '.join(suited)}.")
    if named not in suited:
        named = max(suited, key=lambda name: figures.agreement(Layout(outcome.holds, name, list(arms))))
    return Layout(outcome.holds, source.measure or str(named), list(arms))


def not_estimable(table: Table, export: revman.Export, layout: Layout) -> Mask:
    """RevMan has a zero for a standard deviation or error that the study did not report."""
    figures = _Figures(table, export)
    spreads = [layout.effect.se] if layout.effect else [arm.get("sd") for arm in layout.arms]
    is_zero = [figures[name] == 0 for name in spreads if name]
    return np.reshape(is_zero, (-1, len(table))).any(axis=0)


@dataclass(frozen=True)
class _Figures:
    """The export's numbers, read without complaint. A column that it lacks is NaN."""

    table: Table
    export: revman.Export

    def __getitem__(self, column: str) -> Floats:
        return self.table.snapshot().numbers(column)

    def are_of_ratios(self) -> bool:
        """A difference's interval is symmetric as it stands, and a ratio's on the log scale."""
        estimate, lower, upper = (self[column] for column in self.export.shown)
        as_ratio = np.abs(np.sqrt(np.where(lower > 0, lower * upper, np.inf)) - estimate)
        return bool(np.nansum(as_ratio) < np.nansum(np.abs((lower + upper) / 2 - estimate)))

    def agreement(self, layout: Layout) -> int:
        """How many of RevMan's estimates and lower limits come out again under this layout."""
        values = {key: np.column_stack([self[arm[key]] for arm in layout.arms]) for key in layout.arms[0]}
        trials = Trials.of([""] * len(self.table), layout.outcome, layout.measure, values)
        estimates, variances = trials.observed()
        ours = np.array([estimates, estimates - 1.959964 * np.sqrt(variances)])
        theirs = [self[column] for column in self.export.shown[:2]]
        return int(np.isclose(np.exp(ours) if trials.measure.is_ratio else ours, theirs, 1e-3, 1e-5).sum())
