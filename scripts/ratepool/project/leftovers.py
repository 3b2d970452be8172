"""What a proposal says of the columns that its model does not use."""

import pandas as pd

from ratepool.problems import quoted
from ratepool.project import vocabulary as words
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile


def select_outcome(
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
    proposal.keys["select"] = {column.name: proposal.ask(values_of(column), question)}
    return [column]


def values_of(column: Profile) -> list[str]:
    return [text for text in pd.unique(column.column.text) if text]


def unused(columns: list[Profile], used: list[Profile], use: str) -> list[str]:
    names = [one.name for one in columns if one not in used and one.levels > 1]
    return [f"These columns are not used: {quoted(names)}. Some may serve as {use}."] if names else []
