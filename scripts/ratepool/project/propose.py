"""An analysis proposed from a data file's columns. A choice without evidence is left open."""

import re
from pathlib import Path

import pandas as pd

from ratepool.config import RESERVED_NAMES
from ratepool.designs.meta import revman
from ratepool.problems import InputError
from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal, listed
from ratepool.project.responses import Response, find_response
from ratepool.project.roles import Profile, profile
from ratepool.project.two_arms import two_arms
from ratepool.reading.files import read_all
from ratepool.reading.table import Table
from ratepool.settings import Source


def propose(path: Path, sheet: str | None = None) -> Proposal:
    source = Source(data=path, sheet=sheet)
    by_sheet = {}
    problems: list[str] = []
    for cells in read_all(source, wanted=()):
        try:
            by_sheet[cells.sheet] = _for_table(Table(cells, source))
        except InputError as error:
            problems += error.problems
    if not by_sheet:
        raise InputError(*problems)
    sheet, proposal = min(by_sheet.items(), key=lambda item: len(item[1].questions))
    name = re.sub(r"[^a-z0-9]+", "_", path.stem.lower())[:60].strip("_")
    name = name if name and name not in RESERVED_NAMES else "analysis"
    start = {"name": name, "model": proposal.keys["model"], "data": str(path)}
    if sheet is not None:
        rivals = [
            str(name) for name, other in by_sheet.items() if len(other.questions) == len(proposal.questions)
        ]
        start["sheet"] = proposal.one_of(
            rivals, f"Which sheet has the data? The columns are those of '{sheet}'."
        )
    proposal.keys = start | proposal.keys
    return proposal


def _for_table(table: Table) -> Proposal:
    if export := revman.recognise(table):
        return _revman(table, export)
    columns = profile(table)
    for layout in (_row_per_study, _one_count_per_row, _regression):
        if proposal := layout(columns):
            return proposal
    raise InputError(
        *table.problems,
        f"{table.place}: found no counts of events and trials, and no yes or no column, among "
        f"{listed(table.columns)}. Start without a data file, and name the columns in the config.",
    )


def _revman(table: Table, export: revman.Export) -> Proposal:
    outcomes = revman.read_outcomes(table, export)
    usable = [outcome for outcome in outcomes if not outcome.unusable]
    chosen = revman.choose_outcome(table, export, outcomes, usable[0].number if usable else None)
    assumptions = [f"The file is a RevMan export, and the outcome to pool is {chosen}."]
    if usable[1:]:
        assumptions.append(f"For another outcome, change revman_outcome: {', '.join(map(str, usable[1:]))}.")
    assumptions += [f"The outcome {one} {one.unusable}." for one in outcomes if one.unusable]
    keys = {"model": "meta", "title": chosen.name, "revman_outcome": chosen.number}
    return Proposal({key: value for key, value in keys.items() if value}, assumptions)


def _row_per_study(columns: list[Profile]) -> Proposal | None:
    proposal = Proposal({"model": "meta", "study": None})
    if not (used := two_arms(columns, proposal)):
        return None
    others = [one for one in columns if one not in used]
    if not others:
        raise InputError("The file has two arms' counts. Add a column that names each study.")
    study = _study(others, rows_each=1)
    question = "Which column names the studies? It can be several, as in [author, year]."
    proposal.keys["study"] = _names(study) if study else proposal.ask([one.name for one in others], question)
    named = f", named by {' and '.join(repr(one.name) for one in study)}" if study else ""
    proposal.assumptions.insert(0, f"Each row is a study of two arms{named}.")
    proposal.assumptions += _unused(others, study, "moderators")
    return proposal


def _study(columns: list[Profile], rows_each: int) -> list[Profile]:
    """The columns that name the studies, with the year where a name alone stands for several."""
    named = [one for one in columns if one.says(words.STUDY) and not one.is_yes_no]
    named = [
        one
        for one in named
        if words.says_only(one.name, words.STUDY, "id name no number first label and year")
    ]
    if not named and rows_each == 1:
        named = [one for one in columns if one.is_label and one.levels == one.rows]
    best = max(named, key=lambda one: (one.levels, not one.is_numeric), default=None)
    if best is None:
        return []
    years = [one for one in columns if words.says_only(one.name, "year yr", "study publication pub of")]
    return [best, years[0]] if len(years) == 1 and not best.determines(years[0]) else [best]


def _names(columns: list[Profile]) -> str | list[str]:
    return [one.name for one in columns] if columns[1:] else columns[0].name


def _one_count_per_row(columns: list[Profile]) -> Proposal | None:
    proposal = Proposal()
    if not (response := find_response(columns, proposal)):
        return None
    others = [one for one in columns if one not in response.used]
    if not (response.trials and _row_per_arm(response, others, proposal)):
        _rates(response, others, proposal)
    return proposal


def _row_per_arm(response: Response, columns: list[Profile], proposal: Proposal) -> bool:
    """Whether each row is an arm of a study. If so, the keys are set."""
    arms = [one for one in columns if one.levels > 1 and one.glimpse.column.where(words.is_control).any()]
    arms = [one for one in arms if not one.is_yes_no or one.says(words.TREATED)]
    study = _study(columns, rows_each=2)
    if study:
        arms = arms or [
            one for one in columns if one.levels > 1 and one.says(words.TREATMENT) and one not in study
        ]
    elif arms:
        study = [one for one in columns if one.is_label and one not in arms and 1.5 * one.levels <= one.rows]
    if len(arms) != 1 or not study or 1.5 * study[0].levels > study[0].rows:
        return False

    treatment = arms[0]
    names = [name for name in pd.unique(treatment.column.text) if name]
    controls = [name for name in names if words.is_control(name)]
    if treatment.is_yes_no and words.says_only(
        treatment.name, "treated exposed vaccinated treat trt treatment"
    ):
        controls = list(pd.unique(treatment.column.text[treatment.column.answers == 0]))
    question = f"Which value of '{treatment.name}' is the control, and which is compared with it?"
    control = proposal.one_of(controls or names, question)
    treated = proposal.one_of([name for name in names if name != control], question)
    plain = {one.term: one.name for one in response.used}
    is_one_name = len(study) == 1 or study[1].says("year yr")
    proposal.keys = {
        "model": "meta",
        "study": _names(study)
        if is_one_name
        else proposal.ask([one.name for one in study], "Which column names the studies?"),
        "arms": {
            "treatment": treatment.name,
            "events": plain.get(response.events, response.events),
            "total": plain.get(response.trials or "", response.trials),
            "control": control,
            "treated": treated,
        },
    }
    proposal.assumptions.insert(
        0, f"Each row is one arm of a study, and '{treatment.name}' is its treatment."
    )
    if control in names:
        proposal.assumptions.append(f"'{control}' is the control.")
    proposal.assumptions += _unused(columns, [*study, treatment], "moderators")
    return True


def _rates(response: Response, columns: list[Profile], proposal: Proposal) -> None:
    rows = response.used[0].rows
    most_levels = rows if response.trials else rows / 2  # a yes or no needs several rows a group
    labels = [one for one in columns if one.is_label and 2 < one.levels <= most_levels]
    if not response.trials:  # a person is never a unit, unless the user says so
        labels = [
            one
            for one in labels
            if not one.says("patient person subject participant mrn")
            and one.name.lower() not in ("id", "name")
        ]
    # A column of remarks is seldom full.
    labels = [one for one in labels if one.column.blank.mean() < 0.2]
    units = [one for one in labels if one.says(words.UNIT) and not one.says("type kind")]
    naming = [one for one in labels if one.levels == rows and not (one.is_numeric and units)]
    candidates = naming or units or labels
    finest = [one for one in candidates if all(one.determines(other) for other in candidates)]
    formula = f"{response.events} | trials({response.trials})" if response.trials else response.events
    group = None
    if finest and (naming or units or (response.trials and len(labels) == 1)):
        group = max(finest, key=lambda one: (one in units, not one.is_identifier, not one.is_numeric))
        formula += f" ~ 1 + (1 | {group.term})"
        proposal.assumptions.append(f"The rate varies between the {group.levels:,} levels of '{group.name}'.")
    elif candidates:
        question = (
            "Between which groups does the rate vary? For b within a, write a/b. For none, delete the term."
        )
        formula += f" ~ 1 + (1 | {proposal.ask([one.term for one in candidates], question)})"
    else:
        formula += " ~ 1"
        proposal.assumptions.append(
            "No column names groups, so all rows share one rate. To let it vary, add + (1 | column)."
        )
    proposal.keys = {"model": "rates", "formula": formula}
    proposal.assumptions += _unused(columns, [group] if group else [], "predictors")


def _regression(columns: list[Profile]) -> Proposal | None:
    numeric = [one for one in columns if one.is_numeric]
    if len(numeric) != 2 or all(one.is_whole for one in numeric):
        return None
    names = [one.name for one in numeric]
    proposal = Proposal(
        {"model": "metropolis"}, ["With no counts in the file, this is the Metropolis lesson."]
    )
    for key, other in ("xy", "yx"):
        fitting = [name for name in names if name.lower() == key] or [
            name for name in names if name.lower() != other
        ]
        proposal.keys[key] = proposal.one_of(
            fitting, "Which column is the predictor, x, and which the response, y?"
        )
    return proposal


def _unused(columns: list[Profile], used: list[Profile], use: str) -> list[str]:
    names = [one.name for one in columns if one not in used and one.levels > 1]
    return [f"These columns are not used: {listed(names)}. Some may serve as {use}."] if names else []
