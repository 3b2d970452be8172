"""A table of arms to a connected network, or to what keeps it from being one."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ratepool.designs.meta.rows import leave_out, refuse_other_spellings
from ratepool.designs.network.arms import ROW, read_arms
from ratepool.designs.network.network import Network, components, together
from ratepool.designs.network.settings import Settings
from ratepool.formula.design import listed_levels
from ratepool.formula.levels import collation_key, read_factor
from ratepool.limits import MAX_ARMS, MAX_NETWORK_STUDIES, MAX_TREATMENTS
from ratepool.problems import raise_if_any
from ratepool.reading.table import Table


def read_network(settings: Settings, moderators: Sequence[str]) -> tuple[Network, Table]:
    """With a table that has a row for each study, in the network's order."""
    table, values = read_arms(settings, moderators)
    study, treatment = table.label_column or ROW, settings.arms.treatment
    arms = pd.DataFrame({"study": table.text(study), "treatment": table.text(treatment), **values})
    raise_if_any(f"{table.place} {problem}" for problem in _too_large(arms))
    for column in (study, treatment):
        refuse_other_spellings(table, column)
    if settings.arms.are_numbered:
        arms = _without_repeated_pairs(table, arms)
    arms = _comparable(table, arms, settings, study)
    if arms["treatment"].nunique() > 1:
        listed = listed_levels(settings.factors, treatment) or table.categories(treatment)
        arms["treatment"] = _treatments(table, treatment, listed)
    _refuse_repeats(table, arms, treatment)
    for column in moderators:
        _refuse_variation(table, arms["study"], column)
    table.raise_problems()

    studies = sorted(set(arms["study"]), key=_numbers_by_size)
    index, treatments = pd.Index(studies).get_indexer(arms["study"]), arms["treatment"].cat
    order = np.lexsort([treatments.codes, index])
    network = Network(
        settings.arms.outcome,
        studies,
        list(treatments.categories),
        index[order],
        treatments.codes.to_numpy(np.intp)[order],
        {key: arms[key].to_numpy()[order] for key in values},
    )
    raise_if_any(f"{table.place} {problem}" for problem in _disconnected(network))
    by_study = table.only(np.unique(index, return_index=True)[1])
    by_study.before_dropping = None  # a moderator is scaled over studies, and those rows were arms
    return network, by_study


def _treatments(table: Table, column: str, listed: Sequence[str] | None) -> pd.Categorical:
    found = read_factor(table, column, listed)
    return found if listed else found.reorder_categories(sorted(found.categories, key=_numbers_by_size))


def _numbers_by_size(name: str) -> tuple[object, ...]:
    return collation_key(re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)), name


def _without_repeated_pairs(table: Table, arms: pd.DataFrame) -> pd.DataFrame:
    """A study of three arms or more may have a row for each pair of them, as netmeta's pairwise() writes."""
    copies = arms.groupby(list(arms), dropna=False)["study"].transform("size")
    by_study = arms["treatment"].groupby(arms["study"])
    is_paired = (copies == by_study.transform("nunique") - 1).groupby(arms["study"]).transform("all")
    if (repeats := (is_paired & arms.duplicated()).to_numpy()).any():
        names = ", ".join(arms["study"][repeats].unique())
        table.leave_out(
            repeats, f"These studies have a row for each pair of arms. Each arm counts once: {names}."
        )
    return arms[~repeats]


def _comparable(table: Table, arms: pd.DataFrame, settings: Settings, study: str) -> pd.DataFrame:
    """A lone arm is a mistake, unless the settings or an empty arm may have taken the study's others."""
    is_empty = (arms["time" if "time" in arms else "total"] == 0).to_numpy()
    if is_empty.any():
        table.leave_out(is_empty, f"Left out the arms that are empty: {table.list_rows(is_empty)}.")
    had_empty, arms = arms["study"].isin(arms["study"][is_empty]).to_numpy()[~is_empty], arms[~is_empty]
    is_lone = ~arms["study"].duplicated(keep=False).to_numpy()
    may_lose_arms = bool(settings.select or settings.suppressed or settings.missing == "drop")
    is_excused = is_lone & (had_empty | may_lose_arms)
    advice = "has no other arm to be compared with. Check its name, or leave it out with missing: drop"
    table.complain(is_lone & ~is_excused, study if settings.study else settings.arms.treatment, advice)
    leave_out(table, is_excused, "only one arm")
    return arms[~is_excused].reset_index(drop=True)


def _refuse_repeats(table: Table, arms: pd.DataFrame, column: str) -> None:
    first = pd.Series(table.row_numbers).groupby([arms["study"], arms["treatment"]]).transform("first")
    advice = (
        "Add the two arms together, or give each dose a name of its own. If the rows are different "
        "outcomes, choose one with 'select' or analyse all with 'each'."
    )
    messages = [f"is in this study twice, here and in row {number:.0f}. {advice}" for number in first]
    table.complain(arms.duplicated(["study", "treatment"]) & first.notna(), column, messages)


def _refuse_variation(table: Table, study: pd.Series, column: str) -> None:
    first = pd.Series(range(len(table))).groupby(study).transform("first").to_numpy()
    texts, values = table.text(column), table.rough_numbers(column)
    advice = "differs from the study's first arm. A moderator has one value for each study, such as the mean."
    table.complain((texts != texts[first]) & (values != values[first]) & (texts[first] != ""), column, advice)


def _too_large(arms: pd.DataFrame) -> list[str]:
    named = arms[arms["study"] != ""]
    by_study = named.groupby("study")["treatment"].nunique()
    sizes = {
        "studies": (len(by_study), MAX_NETWORK_STUDIES),
        "treatments": (
            len({name.removesuffix(".0") for name in named["treatment"].unique()}),
            MAX_TREATMENTS,
        ),
        **{f"arms in the study '{name}'": (size, MAX_ARMS) for name, size in by_study.nlargest(1).items()},
    }
    return [
        f"has {size:,} {what}, and the limit is {most:,}."
        for what, (size, most) in sizes.items()
        if size > most
    ]


def _disconnected(network: Network) -> list[str]:
    part = components(together(network.has))
    if not part.any():
        return []
    names, studies = np.array(network.treatments), network.has @ (part[:, None] == np.unique(part))
    listed = [
        f"({at}) {', '.join(names[part == each])}, in {count:,} {'study' if count == 1 else 'studies'}"
        for at, (each, count) in enumerate(pd.Series(studies.sum(axis=0)).nlargest(len(part)).items(), 1)
    ]
    return [
        f"is not one network: no study joins its {len(listed)} parts, so they cannot be compared. They are "
        f"{'; '.join(listed)}. If one treatment has two names, use one. Or keep one part with 'select'."
    ]
