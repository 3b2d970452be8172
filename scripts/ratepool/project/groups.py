"""The formula proposed for rates, and its groups."""

from ratepool.project import vocabulary as words
from ratepool.project.leftovers import select_outcome
from ratepool.project.proposal import Proposal
from ratepool.project.roles import Profile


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


def by_groups(
    events: str, size: str | None, total: Profile | None, columns: list[Profile], proposal: Proposal
) -> None:
    """`size` is the formula's trials() or rate(), of the column `total`. People's answers have none."""
    group, candidates = _groups(columns, are_people=not size)
    formula = f"{events} | {size}" if size else events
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
    if size:
        used += select_outcome(columns, group, proposal, total)
    proposal.group, proposal.spare = group, [one for one in columns if one not in used]
