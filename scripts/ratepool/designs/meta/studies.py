"""Each study's results, from a file with a row per study, a row per arm, or RevMan's layout."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta import revman
from ratepool.designs.meta.arm_rows import keep_pairs, pair_rows, two_treatments
from ratepool.designs.meta.layout import Layout, not_estimable, revman_layout, stated_layout
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.shared_arms import COMBINE, check_shared_arms
from ratepool.designs.meta.source import ArmRows, MetaSource
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.designs.meta.values import COUNTED, columns_in, read_arm, read_effect
from ratepool.formula.counts import perhaps_columns
from ratepool.formula.design import with_level_na, worded_factors
from ratepool.problems import Caution, InputError
from ratepool.reading.screening import screen
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table, read_table


@dataclass(frozen=True)
class Studies:
    table: Table  # a row per study, with the problems found so far
    trials: Trials
    arm_names: tuple[str, str] = ARMS
    outcome_name: str | None = None
    year_column: str | None = None  # where the layout has one of its own

    def without(self, rows: Mask, reason: str) -> "Studies":
        _leave_out(self.table, rows, reason)
        return replace(self, trials=self.trials.take(~rows))


def read_studies(source: MetaSource, moderators: Sequence[str]) -> Studies:
    """`moderators` are the further columns that the model uses."""
    layout = stated_layout(source)
    parts = [*layout.arms, layout.effect.columns if layout.effect else {}] if layout else []
    named = [column for part in parts for text in part.values() for column in perhaps_columns(text)]
    wanted = [*(named or revman.COLUMNS), *source.study_columns, *moderators, *source.select]
    table = read_table(source.model_copy(update={"select": {}}), wanted)
    if export := revman.recognise(table):
        return _checked(_from_revman(table, export, source, moderators), from_revman=True)
    if source.revman_outcome is not None:
        table.problems.append(
            f"revman_outcome: {table.place} is not a RevMan export. Choose rows with 'select'."
        )
    table.select(source.select)
    if layout and source.arms:
        return _checked(_from_arm_rows(table, source, layout, source.arms, moderators))
    if layout:
        return _checked(_from_study_rows(table, source, source.study_columns, layout, moderators))
    raise InputError(
        *table.problems,
        f"{table.place} is not a RevMan export, so name its columns: 'study' with 'control' and 'treated', as "
        f"in control: {{events: ..., total: ...}}, or with 'arms', 'effect' or 'prevalence'. "
        f"It has {', '.join(table.columns)}.",
    )


def _checked(studies: Studies, from_revman: bool = False) -> Studies:
    check_shared_arms(studies.table, studies.trials, may_be_split=from_revman)
    return studies


def _from_revman(
    table: Table, export: revman.Export, source: MetaSource, moderators: Sequence[str]
) -> Studies:
    outcomes = revman.read_outcomes(table, export)
    table.select(source.select)
    outcome = revman.choose_outcome(table, export, outcomes, source.revman_outcome)
    study = source.study_columns or [export.study]
    _name_rows(table, study)
    in_use = [*moderators, *source.select, source.subgroups or ""]
    revman.keep_applicable(table, fold(revman.SUBGROUP) in map(fold, in_use))
    layout = revman_layout(table, export, outcome, source)
    _leave_out(table, not_estimable(table, export, layout), "a standard deviation or error of zero")
    studies = replace(
        _from_study_rows(table, source, study, layout, moderators),
        outcome_name=outcome.name or None,
        year_column=export.year if export.year in table else None,
    )
    are_its_arms = source.control in (None, export.control, export.means[0])
    if are_its_arms and outcome.control and outcome.treated not in ("", outcome.control):
        return replace(studies, arm_names=(outcome.control, outcome.treated))
    return studies


def _from_study_rows(
    table: Table, source: MetaSource, named_by: list[str], layout: Layout, moderators: Sequence[str]
) -> Studies:
    for key in ("events", "mean"):
        if (
            len(texts := [arm[key] for arm in layout.arms if key in arm]) == 2
            and len(set(map(fold, texts))) == 1
        ):
            table.problems.append(f"'control' and 'treated' both take their {key} from '{texts[0]}'.")
    study = _name_rows(table, named_by)
    _screen(table, source, named_by, layout, moderators)
    names = table.text(study)
    advice = (
        f"If the rows are arms of one trial, {COMBINE}. If they are different trials, name each by two "
        "columns, as in study: [author, year]. If they are different outcomes, choose one with 'select'."
    )
    _refuse_repeats(table, study, names, advice)

    estimated = _gives_estimate(table, layout)
    arms = [_spread(read_arm(_part(table, ~estimated), arm), ~estimated) for arm in layout.arms]
    values = {key: np.column_stack([arm[key] for arm in arms]) for key in (arms or [{}])[0]}
    if layout.effect:
        values |= _spread(
            read_effect(_part(table, estimated), layout.effect, Measure(layout.measure)), estimated
        )
    return Studies(table, _trials(table, names.tolist(), layout, values))


def _from_arm_rows(
    table: Table, source: MetaSource, layout: Layout, arms: ArmRows, moderators: Sequence[str]
) -> Studies:
    study, labels = _name_rows(table, source.study_columns), [*source.study_columns, arms.treatment]
    by_study = [*moderators, *filter(None, [source.subgroups])]
    if not all(column in table for column in [*labels, *columns_in(table, layout.arms), *by_study]):
        _screen(table, source, labels, layout, moderators)
        table.raise_problems()
    treatments = two_treatments(table, arms)
    if len(set(table.text(arms.treatment)) - {""}) > 2:
        keep_pairs(table, study, arms.treatment, treatments)
    _screen(table, source, labels, layout, moderators)
    if source.missing == "drop" or source.suppressed:
        keep_pairs(table, study, arms.treatment, treatments)
    table.before_dropping = None  # a moderator is scaled over studies, and these rows are arms

    names, given = table.text(study), table.text(arms.treatment)
    _refuse_repeats(
        table,
        study,
        np.where(names == "", "", names + "\0" + given),
        "It has the same treatment there. Add two arms together in one row, or choose rows with 'select'.",
    )
    pairs = pair_rows(table, study, arms.treatment, treatments, by_study)
    values = {key: column[pairs] for key, column in read_arm(table, arms.columns).items()}
    table.set_aside(~np.isin(np.arange(len(table)), pairs[:, 0]))  # each study goes on as its control row
    return Studies(table, _trials(table, table.text(study).tolist(), layout, values), treatments)


def _trials(table: Table, names: list[str], layout: Layout, values: dict[str, Floats]) -> Trials:
    trials = Trials.of(names, layout.outcome, layout.measure, values)
    if layout.outcome == "means":
        sd, total = (columns_in(table, layout.arms, [key])[0] for key in ("sd", "total"))
        has_two = trials.has_arms & ~trials.has_empty_arm
        too_few = "leaves the study under 4 participants, which is too few for a standard error."
        table.complain(has_two & (trials.participants < 4), total, too_few)
        no_spread = "leaves the study no spread in either arm, and so no standard error."
        table.complain(has_two & (trials.sds == 0).all(axis=1), sd, no_spread)
    return trials


def _leave_out(table: Table, rows: Mask, reason: str) -> None:
    """Studies that have no result. `reason` follows the word "for"."""
    if rows.all():
        raise InputError(*table.problems, f"{table.place}: no study has a result. Each has {reason}.")
    if rows.any():
        table.leave_out(rows, f"Left out for {reason}: {table.list_rows(rows)}.")
        counted = f"{rows.sum():,} studies were" if rows.sum() > 1 else "1 study was"
        table.notes.append(Caution(f"{counted} left out for {reason}."))


def _gives_estimate(table: Table, layout: Layout) -> Mask:
    """The studies with an estimate, and with no events or means of their own."""
    if not (layout.arms and layout.effect):
        return np.full(len(table), not layout.arms)
    of_arms = columns_in(table, layout.arms, ["events", "mean"])
    of_effect = columns_in(table, [layout.effect.columns], ["estimate", "log_estimate"])
    lacks_arms, lacks_effect = (
        np.any([table[name].missing for name in each], axis=0) for each in (of_arms, of_effect)
    )
    return lacks_arms & ~lacks_effect


def _part(table: Table, rows: Mask) -> Table:
    """Some rows of a table, whose problems and notes are still the table's."""
    part = copy(table)
    part.set_aside(~rows)
    return part


def _spread(values: dict[str, Floats], rows: Mask) -> dict[str, Floats]:
    """Values of some rows, among NaN for the others."""
    whole = {key: np.full(len(rows), np.nan) for key in values}
    for key, column in values.items():
        whole[key][rows] = column
    return whole


def _name_rows(table: Table, columns: list[str]) -> str:
    """The column of the studies' names. Several, such as author and year, are joined into a new one."""
    study = " + ".join(columns)
    parts = [table.names(column) for column in columns]
    if len(columns) > 1 and study not in table:
        table.add_column(study, [" ".join(filter(None, words)) for words in zip(*parts, strict=True)])
    table.label_column = study if study in table else None
    return study


def _screen(
    table: Table, source: MetaSource, labels: list[str], layout: Layout, moderators: Sequence[str]
) -> None:
    labels = [*labels, *filter(None, [source.subgroups])]
    of_arms = columns_in(table, layout.arms)
    of_effect = columns_in(table, [layout.effect.columns] if layout.effect else [])
    options = {}
    if of_arms and of_effect:
        estimated = _gives_estimate(table, layout)
        options["unused"] = dict.fromkeys(of_arms, estimated) | dict.fromkeys(of_effect, ~estimated)
    screen(
        table,
        [*labels, *of_arms, *of_effect, *moderators],
        counts=columns_in(table, layout.arms, COUNTED),
        labels=[*labels, *worded_factors(source.factors, moderators)],
        named_na=[*labels, *with_level_na(source.factors, moderators)],
        **options,
    )


def _refuse_repeats(table: Table, study: str, keys: np.ndarray, advice: str) -> None:
    first = pd.Series(table.row_numbers).groupby(keys).transform("first").to_numpy()
    messages = [f"repeats the study in row {number}. {advice}" for number in first]
    table.complain((first != table.row_numbers) & (keys != ""), study, messages)
