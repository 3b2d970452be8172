"""The studies of one outcome of a review, or of one of its subgroups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ratepool.arrays import Mask
from ratepool.designs.meta.descriptors import symbol
from ratepool.designs.meta.layout import Layout, stated_layout
from ratepool.designs.meta.measures import MEASURES, Measure
from ratepool.designs.meta.revman.choice import EVERY_OUTCOME, choose, selected
from ratepool.designs.meta.revman.exports import JUDGEMENT, SUBGROUP, numbers
from ratepool.designs.meta.revman.merging import one_row_each
from ratepool.designs.meta.revman.outcomes import Outcome
from ratepool.designs.meta.revman.review import Review
from ratepool.designs.meta.rows import leave_out, name_rows
from ratepool.designs.meta.shared_arms import check_shared_arms
from ratepool.designs.meta.source import MetaSource
from ratepool.designs.meta.studies import StudyRows, read_rows, screen_rows
from ratepool.designs.meta.trials import ARMS
from ratepool.problems import Caution, InputError
from ratepool.reading.selection import worded
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table

KEPT_APART = "The authors kept its subgroups apart, so each is analysed by itself."
MOST_DOMAINS = 12  # of bias


def from_review(review: Review, source: MetaSource, moderators: Sequence[str]) -> StudyRows:
    outcomes = selected(review, source)
    outcome, subgroup = choose(outcomes, source)
    if outcome.is_kept_apart and not subgroup:
        raise InputError(
            f"{outcome.table.place}: the authors kept the subgroups of the outcome {outcome} apart, so they "
            f"are not pooled. Choose one, as in revman_outcome: {next(iter(outcome.subgroups))}"
        )
    in_use = {fold(name) for name in (*moderators, source.subgroups or "")}
    by_subgroup = fold(SUBGROUP) in in_use
    is_of_subgroups = bool(subgroup) or by_subgroup or fold(SUBGROUP) in map(fold, source.select)
    chosen = outcome.selected & ((outcome.subgroup_of == subgroup) if subgroup else True)
    rows = chosen & outcome.applies(is_of_subgroups)

    table, named_by = outcome.table.copy_for(source), source.study_columns or [outcome.export.study]
    study, layout = name_rows(table, named_by), _layout(outcome, source)
    table.notes.append(f"Read the RevMan outcome {subgroup or outcome.number} '{outcome.title(subgroup)}'.")
    if not source.revman_outcome and len(outcomes) > 1:
        table.notes.append(
            f"It is the only dichotomous one. For every outcome, set revman_outcome: {EVERY_OUTCOME}"
        )
    if source.select:
        table.notes.append(f"Selected the rows where {worded(source.select)}.")
    if (chosen & ~rows).any():
        use = "the overall result" if is_of_subgroups else "subgroups"
        table.notes.append(
            f"Left out, as RevMan marks them for {use} only: {table.list_rows(chosen & ~rows)}."
        )
    if (added := outcome.added & rows).any():
        table.notes.append(
            "The authors' figure is not shown, since these rows have none of RevMan's figures and seem to "
            f"have been added since: {table.list_rows(added)}."
        )
    table.notes += _cautions(outcome, rows)
    table.set_aside(~rows)
    for reason, lacking in _without_results(outcome, layout).items():
        leave_out(table, lacking[np.isin(outcome.table.row_numbers, table.row_numbers)], reason)

    screen_rows(table, source, named_by, layout, moderators, may_have_totals=False)
    studies = read_rows(table, study, layout)
    sizes = np.column_stack([numbers(table, column) for column in outcome.export.totals])
    if layout.outcome == "estimates":
        participants = np.where((sizes > 0).all(axis=1), sizes.sum(axis=1), np.nan)
        studies = replace(studies, trials=replace(studies.trials, participants=participants))
    names, subgroups = table.text(outcome.export.study), table.text(SUBGROUP)
    studies = one_row_each(studies, names, sizes, subgroups, review.sizes, by_subgroup)
    check_shared_arms(table, studies.trials, may_be_split=True)
    return replace(
        studies,
        arm_names=_arm_names(outcome, source),
        outcome_name=outcome.title(subgroup) or None,
        comparison_name=outcome.heading.comparison or None,
        authors=outcome.authors_figure(rows),
        year_column=outcome.export.year if outcome.export.year in table else None,
        bias_columns=_bias_columns(table),
    )


def _layout(outcome: Outcome, source: MetaSource) -> Layout:
    """With the config's measure, or else the one that the authors used."""
    theirs, stated = outcome.reading.layout, stated_layout(source)
    where = f"{outcome.table.place}: the outcome {outcome} has {theirs.outcome}"
    if stated and stated.outcome not in (theirs.outcome, "estimates"):
        raise InputError(f"{where}. Leave out the keys that name its columns.")
    if source.pooling == "arms" and theirs.outcome != "counts":
        raise InputError(f"{where}, and pooling: arms takes only counts.")
    if stated:
        return stated
    measure = Measure(source.measure or ("odds_ratio" if source.pooling == "arms" else theirs.measure))
    if theirs.outcome == "estimates":
        own = Measure(theirs.measure)
        is_unnamed = not {own.name, measure.name}.isdisjoint(["ratio", "difference"])
        if measure != own and not (is_unnamed and measure.null == own.null):
            raise InputError(f"{where} of the {own.words}, which give no {measure.words}.")
    else:
        suited = ["odds_ratio"] if source.pooling == "arms" else MEASURES[theirs.outcome]
        if measure.name not in suited:
            raise InputError(f"{where}, so measure is {' or '.join(suited)}.")
    return replace(theirs, measure=measure.name)


def _without_results(outcome: Outcome, layout: Layout) -> dict[str, Mask]:
    """The rows that RevMan calls not estimable. It has a zero or nothing for what a study did not report."""
    trials, (_, lower, upper) = outcome.reading.trials, outcome.shown
    if layout.outcome != trials.outcome:
        return {}
    is_unshown = ~(lower < upper) & (outcome.export.shown[1] in outcome.table)
    if layout.effect:
        spread = numbers(outcome.table, outcome.export.effect[1])
        return {"no standard error": np.isnan(trials.errors) & ((spread == 0) | is_unshown)}
    results = trials.means if layout.outcome == "means" else trials.events
    blank = {"no results": is_unshown & np.isnan(results).all(axis=1) & _is_blank(outcome, layout)}
    no_spread = (trials.sds == 0).any(axis=1) | (is_unshown & np.isnan(trials.sds).any(axis=1))
    return (
        blank
        | {"an arm with no participants": (trials.totals == 0).any(axis=1)}
        | ({"an arm with no standard deviation": no_spread} if layout.outcome == "means" else {})
    )


def _is_blank(outcome: Outcome, layout: Layout) -> Mask:
    export = outcome.export
    columns = [str(arm.mean) for arm in export.means] if layout.outcome == "means" else export.events
    return np.all([outcome.table.snapshot()[column].missing for column in columns], axis=0)


def _cautions(outcome: Outcome, rows: Mask) -> list[str]:
    reading, (_, lower, upper) = outcome.reading, outcome.shown
    cautions = []
    if reading.is_swapped:
        cautions.append(
            "The authors analysed the participants without this event, and so does this analysis."
        )
    if reading.layout.effect and outcome.has_arms:
        cautions.append(
            "The studies' estimates are used as they were entered, and not their events or means."
        )
    if outcome.pooled_nothing(rows):
        cautions.append("The authors did not pool these studies. Judge whether they are alike enough.")
    differs = rows & (lower < upper) & ~reading.agreement(outcome.shown)[0]
    if differs.any():
        names = ", ".join(dict.fromkeys(outcome.table.text(outcome.export.study)[differs]))
        cautions.append(f"The figures of {names} do not give the estimate that RevMan has beside them.")
    return [Caution(text) for text in cautions]


def _arm_names(outcome: Outcome, source: MetaSource) -> tuple[str, str]:
    export, (control, treated) = outcome.export, outcome.heading.arm_names
    are_its_arms = source.control in (None, export.counts[0], export.means[0])
    if not are_its_arms or fold(control) == fold(treated):
        return ARMS
    return control or ARMS[0], treated or ARMS[1]


def _bias_columns(table: Table) -> dict[str, str]:
    """By their domains, the columns that judge some of these studies in words that have symbols."""
    columns = {}
    for name in table.columns:
        symbols = set(map(symbol, set(table.text(name)))) if name.endswith(JUDGEMENT) else set()
        if any(symbols) and None not in symbols:
            columns[name.removesuffix(JUDGEMENT).strip()] = name
    return columns if len(columns) <= MOST_DOMAINS else {}
