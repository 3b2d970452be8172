"""Models of the same counts, ranked by how well each predicts the units that were left out."""

from collections.abc import Iterator, Mapping
from typing import Any

import arviz_stats
import numpy as np
import pandas as pd
import xarray as xr
from arviz_stats.utils import ELPDData

from ratepool.problems import InputError, raise_if_any
from ratepool.reporting import numbers
from ratepool.reporting.checks.influence import unit_table

UNRELIABLE = ("not_refitted", "refit_failed")
SMALL_DIFFERENCE = 4  # in elpd. Below it the models predict alike, and the standard error is unreliable
CLEAR = 2  # standard errors


def compare(trees: Mapping[str, xr.DataTree]) -> pd.DataFrame:
    """A row for each fit, best first, from the elpds that its own cross-validation found.

    A unit that any fit cannot predict is skipped in all of them, so that the sums stay comparable.
    """
    if len(trees) < 2:
        raise InputError("A comparison needs at least two fits.")
    raise_if_any(obstacles(trees))
    units = {name: unit_table(tree) for name, tree in trees.items()}
    every = pd.DataFrame({name: table["elpd"] for name, table in units.items()})
    elpds = every.dropna()
    if len(elpds) < 2:
        raise InputError(
            "Fewer than two units can be predicted by every fit. Set leave_out to a finer unit, or give "
            "the coefficients a proper prior."
        )

    ranked = _ranked(elpds)
    differences = elpds.sub(elpds[ranked.index[0]], axis=0)
    unreliable = {name: table["method"][elpds.index].isin(UNRELIABLE).sum() for name, table in units.items()}
    columns = {
        "elpd": elpds.sum(),
        "se": _error_of_sum(elpds),
        "elpd_diff": differences.sum(),
        "se_diff": _error_of_sum(differences),
        "weight": ranked["weight"].clip(0, 1),
        "units": len(elpds),
        "skipped": len(every) - len(elpds),
        "unreliable": pd.Series(unreliable),
    }
    table = pd.DataFrame(columns).loc[ranked.index].rename_axis("name")
    rest = table.iloc[1:]
    return table.assign(standing=["best", *map(standing, rest["elpd_diff"], rest["se_diff"], strict=True)])


def standing(difference: float, error: float) -> str:
    """How a model compares with the best, from the size of their difference in elpd."""
    if abs(difference) < SMALL_DIFFERENCE:
        return "alike"
    return "worse" if abs(difference) > CLEAR * error else "unclear"


def obstacles(trees: Mapping[str, xr.DataTree]) -> list[str]:
    """Why these fits cannot be compared, if they cannot."""
    unchecked = [
        f"'{name}' has no cross-validation to compare, "
        "as when a fit fails, uses prior_only, has one row or is the lesson's."
        for name, tree in trees.items()
        if "leave_one_out" not in tree.children
    ]
    return unchecked or list(_mismatches(trees))


def _error_of_sum(elpds: pd.DataFrame) -> pd.Series:
    return np.sqrt(len(elpds)) * elpds.std(ddof=0)


def _mismatches(trees: Mapping[str, xr.DataTree]) -> Iterator[str]:
    (first, reference), *others = trees.items()
    for name, tree in others:
        if not _same_counts((reference, tree)):
            yield (
                f"'{first}' and '{name}' were fitted to different counts. Fit both to the same rows, in "
                "the same order, with the same leave_out."
            )
        elif _units(reference) != _units(tree):
            yield (
                f"'{first}' leaves out {units_left_out(reference)} and '{name}' {units_left_out(tree)}, "
                "so their elpds are not comparable. Give both the same leave_out."
            )


def _same_counts(trees: tuple[xr.DataTree, xr.DataTree]) -> bool:
    """Trials, which are stored as integers, are part of the counts. An exposure is part of the model."""
    events = [tree["observed_data"].dataset["events"].values for tree in trees]
    trials = [tree["constant_data"].dataset["trials"].values for tree in trees]
    have_trials = all(np.issubdtype(each.dtype, np.integer) for each in trials)
    if have_trials and not np.array_equal(trials[0], trials[1]):
        return False
    return np.array_equal(events[0], events[1])


def _units(tree: xr.DataTree) -> tuple[str, list]:
    group = tree["leave_one_out"].to_dataset()
    return group.attrs["grouping"], group[group["elpd"].dims[0]].values.tolist()


def units_left_out(tree: xr.DataTree) -> str:
    grouping, labels = _units(tree)
    if grouping:
        return f"{numbers.count(len(labels), 'level')} of {grouping}"
    return numbers.count(len(labels), "row")


def _ranked(elpds: pd.DataFrame) -> pd.DataFrame:
    """ArviZ's table, unrounded.

    Its stacking takes exp(elpd), which is zero for a large unit. Measuring each unit's elpds from their
    highest changes no difference and no weight.
    """
    relative = elpds.sub(elpds.max(axis=1), axis=0)
    unused: dict[str, Any] = {"se": np.nan, "p": np.nan, "n_samples": 0, "warning": False, "good_k": None}
    scores = {
        name: ELPDData(
            elpd=values.sum(),
            elpd_i=xr.DataArray(values.to_numpy(), dims="unit"),
            n_data_points=len(values),
            scale="log",
            **unused,
        )
        for name, values in relative.items()
    }
    return arviz_stats.compare(scores, method="stacking", round_to="none")
