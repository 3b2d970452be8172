"""An analysis proposed from a data file's columns. A choice without evidence is left open."""

import re
from collections import Counter
from pathlib import Path

from ratepool.config import RESERVED_NAMES
from ratepool.designs.meta.revman.exports import recognise, refuse_other_tables
from ratepool.problems import InputError, quoted
from ratepool.project import vocabulary as words
from ratepool.project.accuracy import two_by_two
from ratepool.project.adjusting import adjust
from ratepool.project.estimates import find_estimates
from ratepool.project.groups import by_groups
from ratepool.project.network import numbered_arms
from ratepool.project.proposal import Proposal
from ratepool.project.quantities import Quantities, described, find_means, find_rates
from ratepool.project.responses import find_response
from ratepool.project.review import whole_review
from ratepool.project.roles import Profile, profile
from ratepool.project.studies import of_estimates, prevalence, row_per_arm, row_per_study, study_columns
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
    if network := numbered_arms(columns, _one_arm_per_row):
        return network
    repeated = [name for name, times in Counter(table.columns).items() if times > 1]
    for layout in (two_by_two, row_per_study, _one_arm_per_row, _regression):
        proposal = layout(columns)
        # What is left open may be in the columns that cannot be named.
        if proposal and not (proposal.questions and any(words.says(name, words.EVENT) for name in repeated)):
            if "formula" in proposal.keys:
                adjust(proposal, table.source)
            return proposal
    if repeated:
        raise InputError(
            *table.problems,
            f"{table.place}: more than one column has each of the names {quoted(repeated)}. Give each its "
            "own, such as 'Control events' and 'Treated events', or put each arm's name in a row above them.",
        )
    raise InputError(
        *table.problems,
        f"{table.place}: found no counts of events and trials, no yes or no column, and no studies' means or "
        f"estimates, among {quoted(table.columns)}. Start without a data file, and name the columns in the "
        "config.",
    )


def _one_arm_per_row(columns: list[Profile]) -> Proposal | None:
    """Counts out of a total are preferred to a time at risk, and either to means and to estimates."""
    proposal = Proposal()
    response = find_response(columns, proposal)
    is_settled = response and not proposal.questions and not any(one.is_time for one in response.used)
    estimates, means, rates = find_estimates(columns), find_means(columns), find_rates(columns)
    if estimates and (not is_settled or (estimates.is_named and study_columns(columns, rows_each=2))):
        return of_estimates(estimates, columns)
    if not is_settled and len(means) == 1 and (of_means := _of_quantities(means[0], columns)):
        return of_means
    if not is_settled and len(rates) == 1 and (of_rates := _of_quantities(rates[0], columns)):
        return of_rates
    if not response:
        return None
    others = [one for one in columns if one not in response.used]
    if response.trials:
        plain = {one.term: one.name for one in response.used}
        events, total = (plain.get(term, term) for term in (response.events, response.trials))
        keys = {"events": events, "total": total}
        if row_per_arm(keys, others, proposal) or prevalence(keys, others, proposal):
            return proposal
    size = f"trials({response.trials})" if response.trials else None
    total_column = next((one for one in response.used if one.term == response.trials), None)
    by_groups(response.events, size, total_column, others, proposal)
    return proposal


def _of_quantities(arm: Quantities, columns: list[Profile]) -> Proposal | None:
    """Arms of studies or else, of events over time, rates by group."""
    proposal, others = Proposal(), [one for one in columns if one not in arm.used]
    keys = arm.keys(proposal)
    if not proposal.questions:
        proposal.assumptions.append(f"Each row has {described(keys)}.")
    if row_per_arm(keys, others, proposal):
        return proposal
    if "time" not in keys:
        return None
    time, *events = arm.used
    counted = proposal.one_of([one.term for one in events], "Which column gives the events?")
    by_groups(counted, f"rate({time.term})", time, others, proposal)
    return proposal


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
