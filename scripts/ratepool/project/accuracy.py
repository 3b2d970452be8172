"""The layout proposed for a meta-analysis of diagnostic accuracy: a two-by-two table in each row."""

import re

import numpy as np
import pandas as pd

from ratepool.problems import InputError
from ratepool.project import vocabulary as words
from ratepool.project.leftovers import unused
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile
from ratepool.project.studies import study_columns

NAMES = {"tp": "true positives", "fp": "false positives", "fn": "false negatives", "tn": "true negatives"}
SIDES = (("tp", "fn", "sens sensitivity se sn"), ("tn", "fp", "spec specificity sp"))
MOST_COMPARED = 6  # more tests than this are seldom rivals for one job
SEVERAL = "Which test's columns are to be analysed? To compare tests, give a study one row for each."


def two_by_two(columns: list[Profile]) -> Proposal | None:
    """From all four cells or else, for each side, from its size with one cell or with its accuracy."""
    proposal = Proposal({"model": "accuracy", "study": None})
    cells, used = dict[str, str](), list[Profile]()
    for side, (right, wrong, measure) in enumerate(SIDES):
        found = {key: [one for one in columns if _is_cell(one, key)] for key in (right, wrong)}
        sizes = [one for one in columns if one.is_whole and words.side_counted(one.name) == side]
        shares = [
            one for one in columns if words.says_only(one.name, measure, "pct percent") and _has_numbers(one)
        ]
        if all(found.values()):
            cells |= {
                key: proposal.one_of([one.name for one in some], SEVERAL) for key, some in found.items()
            }
        elif len(sizes) == 1 and len(given := [*found[right], *found[wrong]]) == 1:
            known, rest = (right, wrong) if found[right] else (wrong, right)
            cells |= {known: given[0].name, rest: f"{sizes[0].term} - {given[0].term}"}
        elif len(sizes) == len(shares) == 1:
            per = " / 100" if np.nanmax(shares[0].decimals) > 1 else ""
            count = f"round({shares[0].term} * {sizes[0].term}{per})"
            cells |= {right: count, wrong: f"{sizes[0].term} - {count}"}
        else:
            return None
        used += [*found[right], *found[wrong], *sizes]
    proposal.keys["cells"] = {key: cells[key] for key in NAMES}
    if not proposal.questions:
        said = ", ".join(f"the {NAMES[key]} are '{cells[key]}'" for key in NAMES)
        proposal.assumptions.append(f"Each row is a study of a diagnostic test: {said}.")
    _name_rows([one for one in columns if one not in used and not one.says(words.OF_ACCURACY)], proposal)
    return proposal


def _has_numbers(column: Profile) -> bool:
    return bool(np.isfinite(column.decimals).any())


def _is_cell(column: Profile, key: str) -> bool:
    is_percentage = "%" in column.name and not re.search(r"(?i)\bn\b", column.name)
    is_counted = not np.isnan(column.values).all()
    return words.cell_named(column.name) == key and is_counted and not is_percentage


def _name_rows(columns: list[Profile], proposal: Proposal) -> None:
    """The studies and, where they have several rows, what tells those apart."""
    varying = [one for one in columns if one.levels > 1]
    tests = [one for one in varying if words.is_test(one.name)]
    analyses = [one for one in varying if words.is_analysis(one.name)]
    others = [one for one in columns if one not in (*tests, *analyses)]
    if not others:
        raise InputError("The file has the results of studies. Add a column that names each study.")
    study = study_columns(others, rows_each=1)
    study = study or [one for one in others if words.says_only(one.name, "name id")][:1]
    names = [one.name for one in study or others]
    question = "Which column names the studies? It can be several, as in [author, year]."
    proposal.keys["study"] = (names if names[1:] else names[0]) if study else proposal.ask(names, question)

    used = [*study]
    if analyses:
        used.append(_most_telling(analyses))
        proposal.keys["each"] = used[-1].name
        proposal.assumptions.append(f"Each value of '{used[-1].name}' is analysed by itself.")
    if tests:
        used.append(_most_telling(tests))
        _compare(used[-1], "test", proposal)
    elif study and _repeats(used):
        telling = [one for one in varying if one.levels < one.rows and not _repeats([*used, one])]
        if len(telling) == 1:
            _compare(telling[0], "test" if telling[0].says(words.OF_A_TEST) else "subgroups", proposal)
        elif telling:
            question = "Which column names a study's tests? If they are subgroups, put that for test."
            proposal.keys["test"] = proposal.ask([one.name for one in telling], question)
        used += telling
    proposal.assumptions += unused(columns, used, "subgroups or moderators")


def _most_telling(columns: list[Profile]) -> Profile:
    """That with most values, and a name before a number."""
    return max(columns, key=lambda one: (one.levels, not one.is_numeric))


def _compare(column: Profile, key: str, proposal: Proposal) -> None:
    if column.levels > MOST_COMPARED and "each" not in proposal.keys:
        proposal.keys["each"] = column.name
        said = f"are analysed apart. To compare some, select them, and put {key} in place of each"
    else:
        proposal.keys[key] = column.name
        said = f"are compared. To analyse them apart, put each in place of {key}"
    proposal.assumptions.append(f"The values of '{column.name}' {said}.")


def _repeats(columns: list[Profile]) -> bool:
    return bool(pd.DataFrame([one.column.codes for one in columns]).T.duplicated().any())
