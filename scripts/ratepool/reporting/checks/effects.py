"""What became of each grouping's effects when a unit was left out."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from ratepool.model.glmm import Model
from ratepool.model.terms import GroupTerm
from ratepool.reporting.checks.nouns import Nouns


@dataclass(frozen=True)
class LeftOutEffects:
    integrated: str  # the grouping whose effects were integrated out, or ""
    own: str  # "effect" or "effects" if that grouping's levels are the units themselves, or ""
    shared: list[str]  # groupings that have levels in several units
    nested: list[str]  # the other groupings whose levels each lie within one unit

    @classmethod
    def of(cls, tree: xr.DataTree, model: Model, nouns: Nouns) -> Self:
        notes = tree["leave_one_out"].attrs
        integrated, own = notes["integrated"], ""
        shared, nested = list[str](), list[str]()
        for term in model.groupings:
            if term.name != integrated:
                (nested if _within_units(term, model) else shared).append(term.name)
            elif term.name == notes["grouping"]:
                own = nouns.effect or ("effects" if term.width > 1 else "effect")
        return cls(integrated, own, shared, nested)


def _within_units(term: GroupTerm, model: Model) -> bool:
    used = model.used
    units = np.flatnonzero(used) if model.units is None else model.units.index[used]
    unit_of = np.zeros(len(term.levels), np.intp)
    unit_of[term.index[used]] = units
    return np.array_equal(unit_of[term.index[used]], units)
