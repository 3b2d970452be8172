"""Each study's two arms, from a file with a row per study, a row per arm, or RevMan's layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.meta import revman
from ratepool.designs.meta.shared_arms import COMBINE, check_shared_arms
from ratepool.designs.meta.source import Arm, ArmRows, MetaSource
from ratepool.designs.meta.trials import ARMS
from ratepool.formula.counts import perhaps_columns, read_count, resolve_column
from ratepool.formula.design import with_level_na, worded_factors
from ratepool.problems import Caution, InputError
from ratepool.reading.screening import screen
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table, read_table


@dataclass(frozen=True)
class Studies:
    table: Table  # a row per study, with the problems found so far
    names: list[str]
    events: Floats  # studies x arms
    totals: Floats
    arm_names: tuple[str, str] = ARMS
    outcome_name: str | None = None


def read_studies(source: MetaSource, moderators: Sequence[str]) -> Studies:
    """`moderators` are the further columns in use."""
    arms = [arm for arm in (source.control, source.treated, source.arms) if arm]
    named = [column for arm in arms for text in (arm.events, arm.total) for column in perhaps_columns(text)]
    wanted = [*(named or revman.COLUMNS), *source.study_columns, *moderators, *source.select]
    table = read_table(source.model_copy(update={"select": {}}), wanted)
    if export := revman.recognise(table):
        return _checked(_from_revman(table, export, source, moderators), from_revman=True)
    if source.revman_outcome is not None:
        table.problems.append(
            f"revman_outcome: {table.place} is not a RevMan export. Choose rows with 'select'."
        )
    table.select(source.select)
    if source.study and source.arms:
        return _checked(_from_arm_rows(table, source, source.arms, moderators))
    if source.study and source.control and source.treated:
        pair = (source.control, source.treated)
        return _checked(_from_study_rows(table, source, source.study_columns, pair, moderators))
    raise InputError(
        *table.problems,
        f"{table.place} is not a RevMan export, so name its columns: 'study' with 'control' and 'treated', "
        f"as in control: {{events: ..., total: ...}}, or with 'arms'. It has {', '.join(table.columns)}.",
    )


def _checked(studies: Studies, from_revman: bool = False) -> Studies:
    check_shared_arms(studies.table, studies.names, studies.events, studies.totals, may_be_split=from_revman)
    return studies


def _from_revman(
    table: Table, export: revman.Export, source: MetaSource, moderators: Sequence[str]
) -> Studies:
    outcomes = revman.read_outcomes(table, export)
    table.select(source.select)
    outcome = revman.choose_outcome(table, export, outcomes, source.revman_outcome)
    study = source.study_columns or [export.study]
    _name_rows(table, study)
    revman.keep_applicable(table, fold(revman.SUBGROUP) in map(fold, [*moderators, *source.select]))
    arms = (source.control or export.control, source.treated or export.treated)
    studies = replace(
        _from_study_rows(table, source, study, arms, moderators), outcome_name=outcome.name or None
    )
    if (
        arms == (export.control, export.treated)
        and outcome.control
        and outcome.treated not in ("", outcome.control)
    ):
        return replace(studies, arm_names=(outcome.control, outcome.treated))
    return studies


def _from_study_rows(
    table: Table, source: MetaSource, named_by: list[str], arms: tuple[Arm, Arm], moderators: Sequence[str]
) -> Studies:
    if fold(arms[0].events) == fold(arms[1].events):
        table.problems.append(f"'control' and 'treated' both take their events from '{arms[0].events}'.")
    study = _name_rows(table, named_by)
    _screen(table, source, named_by, arms, moderators)
    names = table.text(study)
    advice = (
        f"If the rows are arms of one trial, {COMBINE}. If they are different trials, name each by two "
        "columns, as in study: [author, year]. If they are different outcomes, choose one with 'select'."
    )
    _refuse_repeats(table, study, names, advice)
    events, totals = np.stack([_counts(table, arm) for arm in arms], axis=-1)
    return Studies(table, names.tolist(), events, totals)


def _from_arm_rows(table: Table, source: MetaSource, arms: ArmRows, moderators: Sequence[str]) -> Studies:
    study, labels = _name_rows(table, source.study_columns), [*source.study_columns, arms.treatment]
    if not all(column in table for column in [*labels, *_count_columns(table, [arms]), *moderators]):
        _screen(table, source, labels, [arms], moderators)
        table.raise_problems()
    treatments = _treatments(table, arms)
    if len(set(table.text(arms.treatment)) - {""}) > 2:
        _keep_pairs(table, study, arms.treatment, treatments)
    _screen(table, source, labels, [arms], moderators)
    if source.missing == "drop" or source.suppressed:
        _keep_pairs(table, study, arms.treatment, treatments)
    table.before_dropping = None  # a moderator is scaled over studies, and these rows are arms

    names, given = table.text(study), table.text(arms.treatment)
    _refuse_repeats(
        table,
        study,
        np.where(names == "", "", names + "\0" + given),
        "It has the same treatment there. Add two arms together in one row, or choose rows with 'select'.",
    )
    paired = _in_both(names, given, treatments)
    table.complain(
        ~paired & (given != ""),
        study,
        f"lacks a row for '{treatments[0]}' or '{treatments[1]}'. To leave it out, set missing: drop",
    )
    counts = _counts(table, arms)
    rows = pd.DataFrame({"study": names, "treatment": given})[paired].drop_duplicates()
    control, treated = (
        pd.Series(part.index, part.study) for part in (rows[rows.treatment == name] for name in treatments)
    )
    pairs = np.column_stack([control, treated[control.index]])
    for column in moderators:
        texts, values = table.text(column)[pairs], table.rough_numbers(column)[pairs]
        differs = (texts[:, 0] != texts[:, 1]) & (values[:, 0] != values[:, 1])
        # A bad cell in the control row is reported when the moderators are read.
        differs &= (texts[:, 0] != "") & (np.isnan(values[:, 0]) <= np.isnan(values[:, 1]))
        table.complain(
            np.isin(np.arange(len(table)), pairs[differs, 1]),
            column,
            "differs from the study's control row. A moderator has one value for each study.",
        )

    table.set_aside(~np.isin(np.arange(len(table)), control))  # each study goes on as its control row
    events, totals = counts[:, pairs]
    return Studies(table, table.text(study).tolist(), events, totals, treatments)


def _name_rows(table: Table, columns: list[str]) -> str:
    """The column of the studies' names. Several, such as author and year, are joined into a new one."""
    study = " + ".join(columns)
    parts = [table.names(column) for column in columns]
    if len(columns) > 1 and study not in table:
        table.add_column(study, [" ".join(filter(None, words)) for words in zip(*parts, strict=True)])
    table.label_column = study if study in table else None
    return study


def _screen(
    table: Table, source: MetaSource, labels: list[str], arms: Sequence[Arm], moderators: Sequence[str]
) -> None:
    counts = _count_columns(table, arms)
    screen(
        table,
        [*labels, *counts, *moderators],
        counts=counts,
        labels=[*labels, *worded_factors(source.factors, moderators)],
        named_na=[*labels, *with_level_na(source.factors, moderators)],
    )


def _count_columns(table: Table, arms: Sequence[Arm]) -> list[str]:
    nodes = [resolve_column(text, table) for arm in arms for text in (arm.events, arm.total)]
    return list(dict.fromkeys(column for node in nodes for column in node.columns()))


def _counts(table: Table, arm: Arm) -> Floats:
    counted, out_of = resolve_column(arm.events, table), resolve_column(arm.total, table)
    events, totals = read_count(counted, table), read_count(out_of, table, "total")
    column = counted.columns()[0]
    are_two_columns = len({arm.events, arm.total} & set(table.columns)) == 2  # as n and N are
    if fold(arm.events) == fold(arm.total) and not are_two_columns and not table[column].has_total.any():
        table.problems.append(f"'{arm.events}' is given as both the events and the total of an arm.")
    subject = "is" if counted.kind == "name" else f"puts {counted.text}"
    table.complain(
        events > totals, column, [f"{subject} above the total of {n:.0f} in '{arm.total}'." for n in totals]
    )
    return np.stack([events, totals])


def _refuse_repeats(table: Table, study: str, keys: np.ndarray, advice: str) -> None:
    first = pd.Series(table.row_numbers).groupby(keys).transform("first").to_numpy()
    messages = [f"repeats the study in row {number}. {advice}" for number in first]
    table.complain((first != table.row_numbers) & (keys != ""), study, messages)


def _treatments(table: Table, arms: ArmRows) -> tuple[str, str]:
    """The control and treated treatments, as the file spells them."""
    given = table.text(arms.treatment)
    present = [name for name in dict.fromkeys(given) if name]
    matches = [
        None if name is None else given[table.matching(arms.treatment, name, "arms")]
        for name in (arms.control, arms.treated)
    ]
    if any(match is not None and not len(match) for match in matches):
        table.raise_problems()
    chosen = [None if match is None else match[0] for match in matches]
    others = [name for name in present if name not in chosen]
    if len(others) == chosen.count(None) == 1:
        chosen[chosen.index(None)] = others[0]
    control, treated = chosen
    if control is None or treated is None or control == treated:
        raise InputError(
            f"arms: name two treatments to compare, as 'control' and 'treated'. "
            f"{table.place} has {', '.join(map(repr, present))}."
        )
    variant = [
        name not in chosen and fold(name).rstrip(".") in (fold(control), fold(treated)) for name in given
    ]
    table.complain(variant, arms.treatment, "is spelled another way in other rows. Use one spelling.")
    return control, treated


def _in_both(names: np.ndarray, given: np.ndarray, treatments: tuple[str, str]) -> np.ndarray:
    """The rows of the two treatments, in the studies that have both."""
    both = set(names[given == treatments[0]]) & set(names[given == treatments[1]])
    return np.array(
        [name in both and arm in treatments for name, arm in zip(names, given, strict=True)], bool
    )


def _keep_pairs(table: Table, study: str, treatment: str, treatments: tuple[str, str]) -> None:
    names, given = table.text(study), table.text(treatment)
    paired = _in_both(names, given, treatments)
    comparison = f"'{treatments[1]}' with '{treatments[0]}'"
    if not paired.any():
        raise InputError(*table.problems, f"arms: no study in {table.place} compares {comparison}.")
    unused = ~paired & (names != "") & (given != "")  # the gaps are reported later
    further = unused & np.isin(names, names[paired])
    if others := list(dict.fromkeys(names[unused & ~further])):
        reason = f"Left out the studies that do not compare {comparison}: {', '.join(others)}."
        table.leave_out(unused & ~further, reason)
        counted = f"{len(others):,} studies were" if others[1:] else "1 study was"
        table.notes.append(Caution(f"{counted} left out for not comparing {comparison}."))
        further = further[~(unused & ~further)]
    if further.any():
        table.leave_out(further, f"Left out the arms with other treatments: {table.list_rows(further)}.")
