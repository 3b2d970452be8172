"""Each study's results, from a file with a row per study or a row per arm."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.arm_rows import keep_pairs, pair_rows, two_treatments
from ratepool.designs.meta.authors import AuthorsFigure
from ratepool.designs.meta.layout import Layout
from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.rows import leave_out, name_rows, part_of, refuse_repeats, screen_columns
from ratepool.designs.meta.shared_arms import COMBINE
from ratepool.designs.meta.source import ArmRows, MetaSource
from ratepool.designs.meta.trials import ARMS, Trials
from ratepool.designs.meta.values import COUNTED, columns_in, read_arm, read_effect
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table


@dataclass(frozen=True)
class StudyRows:
    table: Table  # a row per study, with the problems found so far
    trials: Trials
    arm_names: tuple[str, str] = ARMS
    outcome_name: str | None = None
    comparison_name: str | None = None
    authors: AuthorsFigure | None = None
    year_column: str | None = None  # where the layout has one of its own
    bias_columns: dict[str, str] = field(default_factory=dict)  # likewise, by their domains

    def without(self, rows: Mask, reason: str) -> StudyRows:
        leave_out(self.table, rows, reason)
        return replace(self, trials=self.trials.take(~rows))


def from_study_rows(table: Table, source: MetaSource, layout: Layout, moderators: Sequence[str]) -> StudyRows:
    for key in ("events", "mean"):
        texts = [arm[key] for arm in layout.arms if key in arm]
        if len(texts) == 2 and fold(texts[0]) == fold(texts[1]):
            table.problems.append(f"'control' and 'treated' both take their {key} from '{texts[0]}'.")
    study = name_rows(table, source.study_columns)
    screen_rows(table, source, source.study_columns, layout, moderators)
    advice = (
        f"If the rows are arms of one trial, {COMBINE}. If they are different trials, name each by two "
        "columns, as in study: [author, year]. If they are different outcomes, choose one with 'select'."
    )
    refuse_repeats(table, study, [], "the study", advice)
    return read_rows(table, study, layout)


def read_rows(table: Table, study: str, layout: Layout) -> StudyRows:
    """Of a screened table, whose column `study` names its rows."""
    estimated = _gives_estimate(table, layout)
    arms = [_spread(read_arm(part_of(table, ~estimated), arm), ~estimated) for arm in layout.arms]
    values = {key: np.column_stack([arm[key] for arm in arms]) for key in arms[0]} if arms else {}
    if layout.effect:
        values |= _spread(
            read_effect(part_of(table, estimated), layout.effect, Measure(layout.measure)), estimated
        )
    return StudyRows(table, _trials(table, table.text(study).tolist(), layout, values))


def from_arm_rows(
    table: Table, source: MetaSource, layout: Layout, arms: ArmRows, moderators: Sequence[str]
) -> StudyRows:
    study, labels = name_rows(table, source.study_columns), [*source.study_columns, arms.treatment]
    by_study = [*moderators, *filter(None, [source.subgroups])]
    if not all(column in table for column in [*labels, *columns_in(table, layout.arms), *by_study]):
        screen_rows(table, source, labels, layout, moderators)
        table.raise_problems()
    treatments = two_treatments(table, arms)
    if len(set(table.text(arms.treatment)) - {""}) > 2:
        keep_pairs(table, study, arms.treatment, treatments)
    screen_rows(table, source, labels, layout, moderators)
    if source.missing == "drop" or source.suppressed:
        keep_pairs(table, study, arms.treatment, treatments)
    table.before_dropping = None  # a moderator is scaled over studies, and these rows are arms

    advice = (
        "It has the same treatment there. Add two arms together in one row, or choose rows with 'select'."
    )
    refuse_repeats(table, study, [arms.treatment], "the study", advice)
    pairs = pair_rows(table, study, arms.treatment, treatments, by_study)
    values = {key: column[pairs] for key, column in read_arm(table, arms.columns).items()}
    table.set_aside(~np.isin(np.arange(len(table)), pairs[:, 0]))  # each study goes on as its control row
    return StudyRows(table, _trials(table, table.text(study).tolist(), layout, values), treatments)


def _trials(table: Table, names: list[str], layout: Layout, values: dict[str, Floats]) -> Trials:
    trials = Trials.of(names, layout.outcome, layout.measure, values)
    if layout.outcome == "means":
        sd, total = (columns_in(table, layout.arms, [key])[0] for key in ("sd", "total"))
        has_two = trials.has_arms & ~trials.has_empty_arm
        fewest = 3 if layout.measure == "mean_difference" else 4
        too_few = f"leaves the study under {fewest} participants, which is too few for a standard error."
        table.complain(has_two & (trials.participants < fewest), total, too_few)
        no_spread = "leaves the study no spread in either arm, and so no standard error."
        table.complain(has_two & (trials.sds == 0).all(axis=1), sd, no_spread)
    return trials


def _gives_estimate(table: Table, layout: Layout) -> Mask:
    """The studies with some of an estimate's figures, and with no events or means of their own."""
    if not (layout.arms and layout.effect):
        return np.full(len(table), not layout.arms)
    of_arms = columns_in(table, layout.arms, ["events", "mean"])
    of_effect = columns_in(
        table, [layout.effect.columns], ["estimate", "log_estimate", "se", "lower", "upper"]
    )
    lacks_arms = np.any([table[name].missing for name in of_arms], axis=0)
    return lacks_arms & ~np.all([table[name].missing for name in of_effect], axis=0)


def _spread(values: dict[str, Floats], rows: Mask) -> dict[str, Floats]:
    """Values of some rows, among NaN for the others."""
    whole = {key: np.full(len(rows), np.nan) for key in values}
    for key, column in values.items():
        whole[key][rows] = column
    return whole


def screen_rows(
    table: Table,
    source: MetaSource,
    labels: list[str],
    layout: Layout,
    moderators: Sequence[str],
    may_have_totals: bool = True,
) -> None:
    labels = [*labels, *filter(None, [source.subgroups])]
    of_arms = columns_in(table, layout.arms)
    of_effect = columns_in(table, [layout.effect.columns] if layout.effect else [])
    unused = {}
    if of_arms and of_effect:
        estimated = _gives_estimate(table, layout)
        unused = dict.fromkeys(of_arms, estimated) | dict.fromkeys(of_effect, ~estimated)
    counted = columns_in(table, layout.arms, COUNTED)
    screen_columns(
        table, source.factors, labels, [*of_arms, *of_effect], counted, moderators, unused, may_have_totals
    )
