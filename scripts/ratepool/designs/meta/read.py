"""A meta-analysis's file to its studies, by the layout that the config or the file shows."""

from collections.abc import Sequence

from ratepool.designs.meta.layout import stated_layout
from ratepool.designs.meta.revman.exports import COLUMNS, recognise, refuse_other_tables
from ratepool.designs.meta.revman.review import read_review
from ratepool.designs.meta.revman.studies import from_review
from ratepool.designs.meta.shared_arms import check_shared_arms
from ratepool.designs.meta.source import MetaSource
from ratepool.designs.meta.studies import StudyRows, from_arm_rows, from_study_rows
from ratepool.formula.counts import perhaps_columns
from ratepool.problems import InputError
from ratepool.reading.table import read_table


def read_studies(source: MetaSource, moderators: Sequence[str]) -> StudyRows:
    """`moderators` are the further columns that the model uses."""
    layout, wanted = stated_layout(source), COLUMNS
    if layout:
        parts = [*layout.arms, layout.effect.columns if layout.effect else {}]
        named = [column for part in parts for text in part.values() for column in perhaps_columns(text)]
        wanted = [*named, *source.study_columns, *moderators, *source.select]
    table = read_table(source.model_copy(update={"select": {}}), wanted)
    if recognise(table) and (review := read_review(source)):
        return from_review(review, source, moderators)
    if not layout:
        refuse_other_tables(table)
        raise InputError(
            *table.problems,
            f"{table.place} is not a RevMan export, so name its columns: 'study' with 'control' and "
            "'treated', as in control: {events: ..., total: ...}, or with 'arms', 'effect' or 'prevalence'. "
            f"It has {', '.join(table.columns)}.",
        )
    if source.revman_outcome is not None:
        table.problems.append(
            f"revman_outcome: {table.place} is not a RevMan export. Choose rows with 'select'."
        )
    table.select(source.select)
    if source.arms:
        studies = from_arm_rows(table, source, layout, source.arms, moderators)
    else:
        studies = from_study_rows(table, source, layout, moderators)
    check_shared_arms(table, studies.trials, may_be_split=False)
    return studies
