"""A file with a row per arm, cut down to the two treatments that are compared."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ratepool.arrays import Integers
from ratepool.designs.meta.source import ArmRows
from ratepool.problems import Caution, InputError
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table


def pair_rows(
    table: Table, study: str, treatment: str, treatments: tuple[str, str], by_study: Sequence[str]
) -> Integers:
    """Each study's control and treated row. The columns `by_study` must agree between them."""
    names, given = table.text(study), table.text(treatment)
    paired = _in_both(names, given, treatments)
    table.complain(
        ~paired & (given != ""),
        study,
        f"lacks a row for '{treatments[0]}' or '{treatments[1]}'. To leave it out, set missing: drop",
    )
    rows = pd.DataFrame({"study": names, "treatment": given})[paired].drop_duplicates()
    control, treated = (
        pd.Series(part.index, part.study) for part in (rows[rows.treatment == name] for name in treatments)
    )
    pairs = np.column_stack([control, treated[control.index]])
    for column in by_study:
        texts, values = table.text(column)[pairs], table.rough_numbers(column)[pairs]
        differs = (texts[:, 0] != texts[:, 1]) & (values[:, 0] != values[:, 1])
        # A bad cell in the control row is reported when the column is read.
        differs &= (texts[:, 0] != "") & (np.isnan(values[:, 0]) <= np.isnan(values[:, 1]))
        table.complain(
            np.isin(np.arange(len(table)), pairs[differs, 1]),
            column,
            "differs from the study's control row. A moderator or a subgroup has one value for each study.",
        )
    return pairs


def two_treatments(table: Table, arms: ArmRows) -> tuple[str, str]:
    """The control and treated treatments, as the file spells them."""
    given = table.text(arms.treatment)
    present = [name for name in dict.fromkeys(given) if name]
    matches = [
        None if name is None else given[table.matching(arms.treatment, name, "arms")]
        for name in (arms.control, arms.treated)
    ]
    if any(match is not None and not len(match) for match in matches):
        table.raise_problems()
    chosen = [None if match is None else match[0] for match in matches]
    others = [name for name in present if name not in chosen]
    if len(others) == chosen.count(None) == 1:
        chosen[chosen.index(None)] = others[0]
    control, treated = chosen
    if control is None or treated is None or control == treated:
        raise InputError(
            f"arms: name two treatments to compare, as 'control' and 'treated'. "
            f"{table.place} has {', '.join(map(repr, present))}."
        )
    variant = [
        name not in chosen and fold(name).rstrip(".") in (fold(control), fold(treated)) for name in given
    ]
    table.complain(variant, arms.treatment, "is spelled another way in other rows. Use one spelling.")
    return control, treated


def _in_both(names: np.ndarray, given: np.ndarray, treatments: tuple[str, str]) -> np.ndarray:
    """The rows of the two treatments, in the studies that have both."""
    both = set(names[given == treatments[0]]) & set(names[given == treatments[1]])
    return np.array(
        [name in both and arm in treatments for name, arm in zip(names, given, strict=True)], bool
    )


def keep_pairs(table: Table, study: str, treatment: str, treatments: tuple[str, str]) -> None:
    names, given = table.text(study), table.text(treatment)
    paired = _in_both(names, given, treatments)
    comparison = f"'{treatments[1]}' with '{treatments[0]}'"
    if not paired.any():
        raise InputError(*table.problems, f"arms: no study in {table.place} compares {comparison}.")
    unused = ~paired & (names != "") & (given != "")  # the gaps are reported later
    further = unused & np.isin(names, names[paired])
    if others := list(dict.fromkeys(names[unused & ~further])):
        reason = f"Left out the studies that do not compare {comparison}: {', '.join(others)}."
        table.leave_out(unused & ~further, reason)
        counted = f"{len(others):,} studies were" if others[1:] else "1 study was"
        table.notes.append(Caution(f"{counted} left out for not comparing {comparison}."))
        further = further[~(unused & ~further)]
    if further.any():
        table.leave_out(further, f"Left out the arms with other treatments: {table.list_rows(further)}.")
