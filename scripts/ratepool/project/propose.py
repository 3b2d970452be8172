"""An analysis proposed from a data file's columns. A choice without evidence is left open."""

import re
from collections import Counter
from pathlib import Path

import pandas as pd

from ratepool.config import RESERVED_NAMES
from ratepool.designs.meta.revman.exports import recognise, refuse_other_tables
from ratepool.problems import InputError
from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal, listed
from ratepool.project.responses import Response, find_response
from ratepool.project.review import whole_review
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
            by_sheet[cells.sheet] = _for_table(Table(cells, source.model_copy(update={"sheet": cells.sheet})))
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
    if recognise(table):
        return whole_review(table.source)
    refuse_other_tables(table)
    columns = profile(table)
    repeated = [name for name, times in Counter(table.columns).items() if times > 1]
    for layout in (_row_per_study, _one_count_per_row, _regression):
        proposal = layout(columns)
        # What is left open may be in the columns that cannot be named.
        if proposal and not (proposal.questions and any(words.says(name, words.EVENT) for name in repeated)):
            return proposal
    if repeated:
        raise InputError(
            *table.problems,
            f"{table.place}: more than one column has each of the names {listed(repeated)}. Give each its "
            "own, such as 'Control events' and 'Treated events', or put each arm's name in a row above them.",
        )
    raise InputError(
        *table.problems,
        f"{table.place}: found no counts of events and trials, and no yes or no column, among "
        f"{listed(table.columns)}. Start without a data file, and name the columns in the config.",
    )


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
    selected = _select_outcome(others, study[0] if study else None, proposal)
    proposal.assumptions += _unused(others, study + selected, "moderators")
    return proposal


def _select_outcome(
    columns: list[Profile], unit: Profile | None, proposal: Proposal, total: Profile | None = None
) -> list[Profile]:
    """Ask for one outcome where a unit's rows count several, as a column's name or a repeated total shows."""
    varying = [one for one in columns if one.is_label and one.levels < one.rows and not one.says(words.UNIT)]
    varying = [one for one in varying if not (unit and unit.determines(one))]
    found = [one for one in varying if one.says(words.OUTCOME)]
    if not found and unit and total and total.levels > 1 and unit.determines(total):
        found = varying
    if not found:
        return []
    column = min(found, key=lambda one: one.is_identifier)
    question = (
        f"Which value of '{column.name}' is to be analysed? Its values seem to be different outcomes of the "
        "same people. If they are different people, delete select."
    )
    proposal.keys["select"] = {column.name: proposal.ask(_values(column), question)}
    return [column]


def _values(column: Profile) -> list[str]:
    return [text for text in pd.unique(column.column.text) if text]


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
        others = [one for one in columns if one.levels > 1 and one not in study]
        varying = [one for one in others if not study[0].determines(one)]
        arms = (
            arms
            or [one for one in others if one.says(f"{words.TREATMENT} t group")]
            or [one for one in varying if one.is_label and not one.says(f"{words.UNIT} {words.OUTCOME}")]
        )
        arms = [one for one in arms if one in varying] or arms
    elif arms := arms or [one for one in columns if one.levels == 2 and one.says(words.TREATMENT)]:
        study = [one for one in columns if one.is_label and one not in arms and 1.5 * one.levels <= one.rows]
    if not arms or not study or 1.5 * study[0].levels > study[0].rows:
        return False

    treatment = arms[0]
    column = proposal.one_of([one.name for one in arms], "Which column names each arm's treatment?")
    names = [name for one in arms for name in _values(one)]
    controls = [name for name in names if words.is_control(name)]
    if treatment.is_yes_no and words.says_only(
        treatment.name, "treated exposed vaccinated treat trt treatment"
    ):
        controls = list(pd.unique(treatment.column.text[treatment.column.answers == 0]))
    question = (
        f"Which value of {listed(one.name for one in arms)} is the control, and which is compared with it? "
        "If the rows are not arms to compare, use model: rates."
    )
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
            "treatment": column,
            "events": plain.get(response.events, response.events),
            "total": plain.get(response.trials or "", response.trials),
            "control": control,
            "treated": treated,
        },
    }
    named = "" if arms[1:] else f", and '{treatment.name}' is its treatment"
    proposal.assumptions.insert(0, f"Each row is one arm of a study{named}.")
    if control in names:
        proposal.assumptions.append(f"'{control}' is the control.")
    selected = _select_outcome([one for one in columns if one not in arms], study[0], proposal)
    proposal.assumptions += _unused(columns, [*study, *arms, *selected], "moderators")
    return True


def _groups(columns: list[Profile], are_people: bool) -> tuple[Profile | None, list[Profile]]:
    """The column of groups, if the file shows which it is, and the candidates."""
    # A yes or no needs several rows a group, and a column of remarks is seldom full.
    labels = [
        one
        for one in columns
        if 2 < one.levels <= (one.rows / 2 if are_people else one.rows) and one.is_label
    ]
    labels = [one for one in labels if one.column.blank.mean() < 0.2]
    if are_people:  # a person is never a unit, unless the user says so
        labels = [
            one for one in labels if not one.says(words.PERSON) and one.name.lower() not in ("id", "name")
        ]
    units = [one for one in labels if one.says(words.UNIT) and not one.says("type kind")]
    naming = [one for one in labels if one.levels == one.rows and not (one.is_numeric and units)]
    candidates = list(dict.fromkeys(units + naming)) if units else labels
    finest = [one for one in candidates if all(one.determines(other) for other in candidates)]
    if units:
        finest = [one for one in finest if one in units]
    elif are_people or not (len(labels) == 1 or (labels and labels[0] in naming)):
        finest = []
    group = max(
        finest,
        key=lambda one: (not one.says(words.AREA), not one.is_identifier, not one.is_numeric),
        default=None,
    )
    # A hospital number or a study ID with a few rows each may be a patient's.
    if (
        group
        and are_people
        and group.says(f"{words.IDENTIFIER} number no num nr")
        and 10 * group.levels > group.rows
    ):
        return None, sorted(candidates, key=lambda one: one is group)
    return group, candidates


def _rates(response: Response, columns: list[Profile], proposal: Proposal) -> None:
    group, candidates = _groups(columns, are_people=not response.trials)
    formula = f"{response.events} | trials({response.trials})" if response.trials else response.events
    if group:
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
    used = [group] if group else []
    if response.trials:
        total = next((one for one in response.used if one.term == response.trials), None)
        used += _select_outcome(columns, group, proposal, total)
    proposal.assumptions += _unused(columns, used, "predictors")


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
