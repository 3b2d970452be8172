"""An analysis's rows to one for each study, or the reason why it can have no overall estimate."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Integers
from ratepool.designs.meta.revman.repeats import DISJOINT, DividedArms, combined, division, fits
from ratepool.designs.meta.studies import StudyRows
from ratepool.designs.meta.trials import Trials
from ratepool.problems import Caution, InputError

VOUCH = "If all the rows count different people, set distinct_rows: true"


def one_row_each(
    studies: StudyRows,
    names: np.ndarray,
    sizes: Floats,
    subgroups: np.ndarray,
    wholes: dict[str, Floats],
    by_subgroup: bool,
) -> StudyRows:
    """Each row has RevMan's name for its study, its arms' `sizes` and its subgroup.

    With `by_subgroup`, a study keeps a row in each subgroup.
    """
    table, trials = studies.table, studies.trials
    repeated = {
        str(name): rows
        for name, rows in pd.Series(names).groupby(names, sort=False).indices.items()
        if name and len(rows) > 1
    }
    if not repeated or table.problems:
        return studies
    if table.source.distinct_rows:
        return replace(studies, trials=replace(trials, studies=_numbered(trials.studies)))

    divisions = {
        name: division(_take(trials, rows), sizes[rows], wholes.get(name)) for name, rows in repeated.items()
    }
    spanning = [name for name, rows in repeated.items() if len(set(subgroups[rows])) > 1]
    # Where the subgroups are strata of every study whose size is known, they are so of the others.
    known = [
        fits(sizes[repeated[name]], wholes[name]).all()
        for name in spanning
        if name in wholes and (sizes[repeated[name]] > 0).all()
    ]
    if known and all(known):
        divisions |= {name: divisions[name] or DISJOINT for name in spanning}
    _refuse_overlap(spanning, divisions, len(set(names)), by_subgroup)

    rows_of, merged = {}, {}
    for name, rows in repeated.items():
        is_divided = by_subgroup and name in spanning
        for group in dict.fromkeys(subgroups[rows]) if is_divided else [None]:
            label = f"{name} ({group})" if is_divided else name
            rows_of[label] = own = rows[subgroups[rows] == group] if is_divided else rows
            merged[label] = _one_row(_take(trials, own), divisions[name], label)
    is_further = np.zeros(len(names), dtype=bool)
    for label, (first, *others) in rows_of.items():
        trials = _put(trials, first, merged[label])
        is_further[others] = True
    table.set_aside(is_further)
    table.notes += _notes(
        {name: divisions[name] for name in divisions if not (by_subgroup and name in spanning)}
    )
    return replace(studies, trials=trials.take(~is_further))


def _refuse_overlap(
    spanning: list[str], divisions: dict[str, DividedArms | None], studies: int, by_subgroup: bool
) -> None:
    """Subgroups in which most studies recur are other outcomes or times, and no one row stands for them."""
    if by_subgroup:
        overlapping = [name for name in spanning if divisions[name] != DISJOINT]
    else:
        unclear = [name for name in spanning if divisions[name] is None]
        overlapping = unclear if 2 * len(unclear) >= studies else []
    if overlapping:
        raise InputError(
            f"Its subgroups may count the same participants of {', '.join(overlapping)}, so they have no "
            f"overall estimate. {VOUCH}"
        )


def _one_row(rows: Trials, divided: DividedArms | None, name: str) -> Trials:
    if divided and len(rows.studies) > 1:
        return replace(combined(rows, divided), studies=[name])
    size = rows.participants if rows.has_arms.all() else 1 / rows.errors
    return replace(_take(rows, np.argmax(size, keepdims=True)), studies=[name])


def _notes(divisions: dict[str, DividedArms | None]) -> list[str]:
    added = [name for name, divided in divisions.items() if divided == DISJOINT]
    unclear = [name for name, divided in divisions.items() if divided is None]
    shared = [name for name in divisions if name not in added + unclear]
    notes = []
    if added:
        notes.append(f"Combined a study's rows, whose sizes show different people: {', '.join(added)}.")
    if shared:
        notes.append(f"Combined a study's rows, counting a repeated arm once: {', '.join(shared)}.")
    if unclear:
        notes.append(
            Caution(
                "Where a study's rows may count the same participants, only the largest is used: "
                f"{', '.join(unclear)}. {VOUCH}"
            )
        )
    return notes


def _take(trials: Trials, rows: Integers) -> Trials:
    return trials.take(np.isin(np.arange(len(trials.studies)), rows))


def _put(trials: Trials, position: int, row: Trials) -> Trials:
    arrays = {name: values.copy() for name, values in trials.arrays.items()}
    for key, values in arrays.items():
        values[position] = getattr(row, key)[0]
    names = [*trials.studies[:position], *row.studies, *trials.studies[position + 1 :]]
    return replace(trials, studies=names, **arrays)


def _numbered(names: list[str]) -> list[str]:
    uses, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name} ({seen[name]})" if uses[name] > 1 else name)
    return numbered
