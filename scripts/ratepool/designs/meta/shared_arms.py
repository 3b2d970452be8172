"""Spotting an arm that is entered twice, as the control of a trial with two doses often is."""

import re
from collections import defaultdict

import numpy as np

from ratepool.arrays import Floats
from ratepool.designs.meta.trials import ARMS
from ratepool.problems import Caution
from ratepool.reading.table import Table

COMBINE = "add its treated arms together in one row, so that the control arm counts once"
GENERIC = {"study", "trial", "site", "centre", "center", "the", "van", "von", "der"}
UNLIKELY_TOTAL = 100  # smaller arms are often alike by chance


def check_shared_arms(
    table: Table, names: list[str], events: Floats, totals: Floats, may_be_split: bool
) -> None:
    """Equal counts under related names are refused, unless the arm may have been split between them."""
    if table.source.distinct_rows:
        return
    told: list[list[int]] = []
    for index, arm in enumerate(ARMS):
        alike = defaultdict(list)
        for row, counts in enumerate(zip(events[:, index], totals[:, index], strict=True)):
            alike[counts].append(row)
        for (count, total), rows in alike.items():
            related = _related(names, rows) if total and rows[1:] else []
            is_repeated_study = len({names[row] for row in related}) == 1  # which is refused as that
            if rows in told or is_repeated_study or not (related or (count and rows[1:])):
                continue
            told.append(rows)
            listed = table.list_rows(np.isin(np.arange(len(names)), related or rows), most=10)
            same = f"the same {arm} counts, {count:.0f} of {total:.0f}"
            advice = COMBINE if arm == "control" else "add its control arms together in one row"
            if related and not may_be_split:
                table.problems.append(
                    f"{table.place}, {listed}: these have {same}, so one arm may be counted twice. For a "
                    f"trial with several arms, {advice}. If these are different people, as when an arm was "
                    "split between the rows, set distinct_rows: true"
                )
                continue
            note = (
                f"Some studies have {same}: {listed}. If that is one arm entered again in full, its "
                f"participants count more than once. For a trial with several arms, {advice}."
            )
            table.notes.append(Caution(note) if related or total >= UNLIKELY_TOTAL else note)


def _related(names: list[str], rows: list[int]) -> list[int]:
    """Among these rows, some whose names start with the same word and give the same year, if any."""
    by_stem = defaultdict(list)
    for row in rows:
        words = [word for word in re.findall(r"[^\W\d_]{2,}", names[row].casefold()) if word not in GENERIC]
        if words:
            by_stem[words[0], *re.findall(r"(?:19|20)\d\d", names[row])[:1]].append(row)
    for (stem, *_), related in by_stem.items():
        is_common = 2 * sum(stem in name.casefold() for name in names) > max(len(names), 2 * len(related))
        if len(related) > 1 and not is_common:
            return related
    return []
