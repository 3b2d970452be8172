"""The layouts proposed for a meta-analysis, and the columns that name its studies."""

import numpy as np
import pandas as pd

from ratepool.config import OPEN
from ratepool.designs.meta.measures import MEASURES, OutcomeKind
from ratepool.designs.meta.shared_arms import YEAR
from ratepool.problems import InputError, quoted
from ratepool.project import vocabulary as words
from ratepool.project.estimates import Estimates, find_estimates
from ratepool.project.leftovers import select_outcome, unused, values_of
from ratepool.project.network import as_network, is_network
from ratepool.project.proposal import Proposal
from ratepool.project.quantities import find_means, find_rates, side_by_side
from ratepool.project.roles import Profile
from ratepool.project.two_arms import two_arms

ONE_SCALE = "All studies measured on one scale. If they did not, set measure: standardised_mean_difference"


def row_per_study(columns: list[Profile]) -> Proposal | None:
    """Two arms side by side. Events are preferred to means, which may be of the participants' ages."""
    proposal = Proposal({"model": "meta", "study": None})
    means, rates = find_means(columns), find_rates(columns)
    used = two_arms(columns, proposal)
    outcome: OutcomeKind = "counts"
    has_time = any(one.is_time for one in used)
    has_counts = any(one.says_events for one in used) and not has_time
    has_means, has_rates = len(means) > 1, len(rates) > 1 and (has_time or not used)
    if not has_counts and (has_means or has_rates):
        proposal = Proposal({"model": "meta", "study": None})
        outcome = "means" if has_means else "rates"
        used = side_by_side(means if has_means else rates, columns, proposal)
    if not used:
        return None
    estimates = find_estimates([one for one in columns if one not in used])
    if estimates and _fills_gaps(estimates, used, outcome):
        estimates.propose(proposal, tuple(name for name in MEASURES[outcome] if name != "risk_difference"))
        proposal.assumptions.append(f"A study with no {outcome} of its own gives '{estimates.column.name}'.")
        used = used + estimates.used
    elif outcome == "means":
        proposal.assumptions.append(ONE_SCALE)
    _name_studies([one for one in columns if one not in used], "a study of two arms", proposal)
    return proposal


def of_estimates(estimates: Estimates, columns: list[Profile]) -> Proposal:
    proposal = Proposal({"model": "meta", "study": None})
    estimates.propose(proposal)
    others = [one for one in columns if one not in estimates.used]
    sizes = [one for one in others if one.is_count and (one.says_total or one.name.lower() == "n")]
    if len(sizes) == 1 and not np.isnan(sizes[0].values).any():
        proposal.keys["effect"] = estimates.keys | {"total": sizes[0].name}
        others.remove(sizes[0])
    _name_studies(others, "a study's estimate", proposal)
    return proposal


def prevalence(keys: dict[str, str], columns: list[Profile], proposal: Proposal) -> bool:
    """Whether each row is a study of one arm. If so, it is proposed."""
    study = study_columns(columns, rows_each=2)  # so by its heading alone
    if not study or all(f"{OPEN}(" in text for text in keys.values()):
        return False
    if len(set(zip(*(one.column.codes for one in study), strict=True))) < study[0].rows:
        return False
    proposal.keys = {"model": "meta", "study": None, "prevalence": keys}
    _name_studies(columns, "a study of one arm, whose proportion is pooled", proposal)
    return True


def row_per_arm(keys: dict[str, str], columns: list[Profile], proposal: Proposal) -> bool:
    """Whether each row is an arm of a study. If so, it is proposed, with these `keys` for its results."""
    arms = [one for one in columns if one.levels > 1 and one.glimpse.column.where(words.is_control).any()]
    arms = [one for one in arms if not one.is_yes_no or one.says(words.TREATED)]
    study = study_columns(columns, rows_each=2)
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
    is_one_name = len(study) == 1 or study[1].says("year yr")
    proposal.keys = {
        "model": "meta",
        "study": _names(study)
        if is_one_name
        else proposal.ask([one.name for one in study], "Which column names the studies?"),
        "arms": {"treatment": column, **keys},
    }
    named = "" if len(arms) > 1 else f", and '{treatment.name}' is its treatment"
    proposal.assumptions.insert(0, f"Each row is one arm of a study{named}.")
    if all(map(is_network, arms)):
        as_network(treatment, proposal)
    else:
        _two_treatments(arms, proposal)
    selected = select_outcome([one for one in columns if one not in arms], study[0], proposal)
    year = _year(columns, study, proposal) if proposal.keys["model"] == "meta" else []
    proposal.assumptions += unused(columns, [*study, *arms, *selected, *year], "moderators")
    return True


def _two_treatments(arms: list[Profile], proposal: Proposal) -> None:
    """`arms` are the columns that may name the treatments."""
    treatment, names = arms[0], [name for one in arms for name in values_of(one)]
    controls = [name for name in names if words.is_control(name)]
    if treatment.is_yes_no and words.says_only(
        treatment.name, "treated exposed vaccinated treat trt treatment"
    ):
        controls = list(pd.unique(treatment.column.text[treatment.column.answers == 0]))
    question = (
        f"Which value of {quoted(one.name for one in arms)} is the control, and which is compared with it? "
        "If the rows are not arms to compare, use model: rates."
    )
    control = proposal.one_of(controls or names, question)
    treated = proposal.one_of([name for name in names if name != control], question)
    proposal.keys["arms"] |= {"control": control, "treated": treated}
    if "mean" in proposal.keys["arms"]:
        proposal.assumptions.append(ONE_SCALE)
    if control in names:
        proposal.assumptions.append(f"'{control}' is the control.")


def study_columns(columns: list[Profile], rows_each: int) -> list[Profile]:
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
    years = _years(columns)
    return [best, years[0]] if len(years) == 1 and not best.determines(years[0]) else [best]


def _names(columns: list[Profile]) -> str | list[str]:
    return [one.name for one in columns] if len(columns) > 1 else columns[0].name


def _fills_gaps(estimates: Estimates, arms: list[Profile], outcome: OutcomeKind) -> bool:
    """Whether some study has only an estimate, of a measure that the others' arms can give too."""
    lacks_arms = np.any([one.column.missing for one in arms], axis=0)
    suits = not estimates.is_named or estimates.measure in (*MEASURES[outcome], "ratio", "difference")
    return bool(suits and (lacks_arms & ~estimates.column.column.missing).any())


def _name_studies(columns: list[Profile], row_is: str, proposal: Proposal) -> None:
    """From the columns that hold no results."""
    if not columns:
        raise InputError("The file has the results of studies. Add a column that names each study.")
    study = study_columns(columns, rows_each=1)
    question = "Which column names the studies? It can be several, as in [author, year]."
    proposal.keys["study"] = _names(study) if study else proposal.ask([one.name for one in columns], question)
    named = f", named by {' and '.join(repr(one.name) for one in study)}" if study else ""
    proposal.assumptions.insert(0, f"Each row is {row_is}{named}.")
    selected = select_outcome(columns, study[0] if study else None, proposal)
    year = _year(columns, study, proposal)
    proposal.assumptions += unused(columns, study + selected + year, "moderators")


def _years(columns: list[Profile]) -> list[Profile]:
    return [one for one in columns if words.says_only(one.name, "year yr", "study publication pub of")]


def _year(columns: list[Profile], study: list[Profile], proposal: Proposal) -> list[Profile]:
    """The column for the cumulative analysis, if every row has a year in it."""
    years = [one for one in _years(columns) if one not in study and one.column.where(YEAR.search).all()]
    if len(years) != 1:
        return []
    proposal.keys["year"] = years[0].name
    proposal.assumptions.append(f"'{years[0].name}' orders the studies in time, for the cumulative analysis.")
    return years
