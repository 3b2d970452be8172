"""The effects that vary between units, other than their intercepts, and each unit's own."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.model import FittedModel
from ratepool.designs.rates.reporting.units import batch_ess, sides, spread
from ratepool.designs.rates.reporting.words import Words
from ratepool.engine.rows import patterns
from ratepool.formula.encoder import Multiplicand, in_curve, plain_name
from ratepool.reporting.summary import ratio


@dataclass(frozen=True)
class Slope:
    position: int  # of its grouping
    effect: int  # among that grouping's
    grouping: str
    name: str  # of the effect, as in brms
    label: str
    coefficient: int | None  # the fixed term that it varies about
    relative: bool  # no one coefficient is the typical effect, so a unit's is only set against typical
    is_number: bool

    @property
    def key(self) -> str:
        return f"{self.grouping}__{self.name}"


def find_slopes(model: FittedModel, words: Words) -> list[Slope]:
    encoder, found = model.data.encoder, []
    for position, (term, effects) in enumerate(zip(model.counts.groupings, encoder.effects, strict=True)):
        for at, (parts, label) in enumerate(zip(effects.parts, words.terms(effects), strict=True)):
            if parts and not in_curve(parts):
                coefficient, relative = _typical(model, parts)
                is_number = any(part.level is None for part in parts)
                found.append(
                    Slope(position, at, term.name, effects.names[at], label, coefficient, relative, is_number)
                )
    return found


def varying_curves(model: FittedModel, position: int) -> list[str]:
    """The predictors whose spline or polynomial varies between this grouping's units."""
    parts = (part for parts in model.data.encoder.effects[position].parts for part in parts)
    return list(dict.fromkeys(plain_name(part.variable) for part in parts if part.basis is not None))


def slope_table(model: FittedModel, slope: Slope, words: Words, interval: float) -> pd.DataFrame:
    """A row for each unit whose effect may be shown, in the file's order."""
    term, shown = model.counts.groupings[slope.position], _shown(model, slope)
    if shown.sum() < 2:
        return pd.DataFrame()
    own = model.effects.r[slope.position][slope.effect][shown]
    levels = np.array(term.levels, object)[shown]
    table = pd.DataFrame({"grouping": term.name, "effect": slope.name, "unit": levels})
    table["label"] = [words.value(term.name, level) for level in levels]
    if not slope.relative:
        typical = 0 if slope.coefficient is None else model.effects.b[slope.coefficient]
        table = table.join(spread(model.scale.key, own + typical, interval).apply(ratio))
    table = table.join(spread("against_typical", own, interval).apply(ratio))
    table["p_above_typical"] = (own > 0).mean(axis=1)
    table["ess"] = batch_ess(own)
    table["standing"] = sides(table["p_above_typical"], interval)
    return table


def _typical(model: FittedModel, parts: tuple[Multiplicand, ...]) -> tuple[int | None, bool]:
    """An effect's coefficient, and whether it is relative. With no fixed term, typical is no effect."""
    if not any(part.level is None or part.reference is not None for part in parts):
        return None, True  # one level's own intercept, as in (0 + f | g)
    for column, fixed in enumerate(model.data.encoder.parts):
        if set(fixed) == set(parts):
            return (None, True) if model.privacy.secret_coefficients[column] else (column, False)
    return None, any(name in model.fixed_columns for part in parts for name in part.variable.columns())


def _shown(model: FittedModel, slope: Slope) -> np.ndarray:
    """A unit's effect is withheld where one side of its comparison is small."""
    term, privacy = model.counts.groupings[slope.position], model.privacy
    shown = ~privacy.units[slope.position].uncounted
    column = term.design[:, slope.effect]
    if len(np.unique(column)) == 2:  # the reference's rows are those with no other effect of this kind
        indicators = term.design[:, np.isin(term.design, (0, 1)).all(axis=0)]
        side = patterns(term.index, column, *indicators.T)
        shown[term.index[privacy.is_small(side)[side]]] = False
    if not privacy.fewest:
        return shown
    # The rows at the unit's commonest value are one side, and all its others are the other.
    alike = pd.Series(column).groupby([term.index, column]).size().groupby(level=0).max().to_numpy()
    others = np.bincount(term.index) - alike
    return shown & ~((others > 0) & (others < privacy.fewest))
