"""Spotting an arm that is entered twice, as the control of a trial with two doses often is."""

import re
from collections import defaultdict
from functools import cache

import numpy as np

from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.problems import Caution
from ratepool.reading.table import Table

COMBINE = "add its treated arms together in one row, so that the control arm counts once"
GENERIC = {"study", "trial", "site", "centre", "center", "the", "van", "von", "der", "et", "al", "group"}
GENERIC |= {"low", "lower", "mid", "medium", "high", "higher", "dose", "arm"}
DOSE = re.compile(r"\d+(?:[.,]\d+)? ?(?:(?:[mµμu]?g|mcg|ml|iu|units?)\b(?:/\w+)*|%)", re.IGNORECASE)
YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
INITIALS = re.compile(r"(?<=[a-z] )(?![AB]\b)[A-Z]{1,2}\b")  # A and B are likelier to be arms
SAME = {
    "counts": "counts, {:.0f} of {:.0f}",
    "rates": "counts, {:.0f} in a time of {:g}",
    "means": "mean and SD, with a mean of {:g} in {:.0f} participants",
}
UNLIKELY_TOTAL = 100  # smaller arms are often alike by chance


def check_shared_arms(table: Table, trials: Trials, may_be_split: bool) -> None:
    """Equal figures under related names are refused, unless the arm may have been split between them."""
    if table.source.distinct_rows or trials.outcome == "prevalence":
        return
    names, has_means = trials.studies, trials.outcome == "means"
    told: list[list[int]] = []
    for index, arm in enumerate(ARMS):
        alike = defaultdict(list)
        columns = (trials.means, trials.sds, trials.totals) if has_means else (trials.events, trials.totals)
        for row in np.flatnonzero(trials.has_arms).tolist():
            alike[tuple(column[row, index] for column in columns)].append(row)
        for (count, *_, total), rows in alike.items():
            related = _related(names, rows) if total and rows[1:] else []
            is_repeated_study = len({names[row] for row in related}) == 1  # which is refused as that
            if rows in told or is_repeated_study or not (related or (count and rows[1:])):
                continue
            told.append(rows)
            listed = table.list_rows(np.isin(np.arange(len(names)), related or rows), most=10)
            same = f"the same {arm} " + SAME[trials.outcome].format(count, total)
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
            table.notes.append(Caution(note) if related or has_means or total >= UNLIKELY_TOTAL else note)


def _related(names: list[str], rows: list[int]) -> list[int]:
    """Among these rows, some whose names share a stem that most other studies lack, if any."""
    by_stem = defaultdict(list)
    for row in rows:
        for stem in _stems(names[row]):
            by_stem[stem].append(row)
    for stem, related in by_stem.items():
        if len(related) > 1:
            uses = sum(stem in _stems(name) for name in names)
            if 2 * uses <= max(len(names), 2 * len(related)):
                return related
    return []


@cache
def _stems(name: str) -> list[tuple[str, ...]]:
    """What may identify a trial once its doses are taken out: an author with the year, or its number."""
    name = DOSE.sub(" ", name)
    if year := YEAR.search(name):
        authors = _words(name[: year.start()]) or _words(name) or [""]
        initials = INITIALS.findall(name[: year.start()])[:1]
        return [(author, year[0], *initials) for author in dict.fromkeys([authors[0], authors[-1]])]
    word, number = tuple(_words(name)[:1]), tuple(re.findall(r"\d+(?:[-./]\d+)*", name)[:1])
    return [stem for stem in dict.fromkeys([word, word + number]) if stem]


def _words(text: str) -> list[str]:
    words = re.findall(r"[^\W\d_]{2,}", INITIALS.sub(" ", text).casefold())
    return [word for word in words if word not in GENERIC]
