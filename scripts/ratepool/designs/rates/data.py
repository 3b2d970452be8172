"""A rates analysis's settings and files to checked counts, or to every problem with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ratepool.designs.rates.comparing import comparison_problems
from ratepool.designs.rates.formula import is_risk_score, names_expected_counts, read_formula
from ratepool.designs.rates.groups import ROWS, naming_column, read_groupings, read_units
from ratepool.designs.rates.new_rows import NewRows, read_new_rows
from ratepool.designs.rates.periods import Periods, read_periods
from ratepool.designs.rates.response import read_response
from ratepool.designs.rates.rows import check_copies, rows_in_use
from ratepool.designs.rates.settings import Settings
from ratepool.designs.rates.strata import Strata, read_strata
from ratepool.designs.rates.suitability import check_reserved_name, misnamed, unidentified, unsuited
from ratepool.designs.rates.variation import check_variation
from ratepool.formula import identify
from ratepool.formula.chosen import at_problems
from ratepool.formula.counts import read_count
from ratepool.formula.design import encode, with_level_na, worded_factors
from ratepool.formula.encoder import Encoder, plain_name
from ratepool.formula.parse import Formula
from ratepool.model.families import Family
from ratepool.model.glmm import Model
from ratepool.model.terms import GroupTerm
from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.table import Table, read_table
from ratepool.settings import Source

FEWEST = 5  # individuals behind any figure that is shown


@dataclass(frozen=True)
class Data:
    model_input: Model
    rows: pd.DataFrame  # the values in use, indexed by `row_labels`
    notes: list[str]
    predictors: pd.DataFrame
    encoder: Encoder
    row_labels: list[str]
    individuals: bool  # if so, `rows` go by their numbers in the file, and nothing published may show one
    events_name: str
    trials_name: str | None  # or the exposure's; None if the formula has neither
    new_rows: NewRows | None
    strata: Strata | None
    against_expected: bool  # the exposure is an expected count
    has_risk_score: bool  # the offset is each row's log odds by an outside model
    periods: Periods | None
    suppress_below: int  # 0 unless small counts are withheld

    @property
    def has_benchmark(self) -> bool:
        """Whether expected counts come from outside, and a typical unit may depart from them."""
        is_bare = not self.model_input.coefficients and len(self.model_input.groupings) < 2
        return (self.against_expected or self.has_risk_score) and not is_bare

    @cached_property
    def factors(self) -> dict[str, list[str | float]]:
        """Categorical predictors, and numbers with two values, such as 0 and 1; each with its values."""
        factors = {}
        for name, column in self.predictors.items():
            if column.dtype == "category":
                factors[name] = list(column.cat.categories)
            elif column.nunique() == 2:
                factors[name] = np.unique(column).tolist()
        return factors


def load(settings: Settings) -> Data:
    formula, family = read_formula(settings.formula, settings.family)
    terms = formula.terms
    known_units = (None, ROWS, *map(":".join, terms.groupings))
    unit_columns = [] if settings.leave_out in known_units else [str(settings.leave_out)]
    time_columns = [settings.time] if settings.time else []
    columns = list(dict.fromkeys(formula.columns + unit_columns + time_columns))
    table = read_table(settings, columns)
    individuals = _are_individuals(settings, formula, family, table)
    if not individuals:
        table.label_column = naming_column(table, terms, settings.row_label)
    labels = terms.grouping_columns + unit_columns + worded_factors(settings.factors, columns)
    named_na = with_level_na(settings.factors, formula.columns)
    counts = formula.count_columns if family.link.bounded or formula.trials else formula.events.columns()
    screen(table, columns, counts=counts, labels=labels, named_na=named_na)
    events, trials = read_response(formula, family, table, settings.factors)
    most = trials if family.link.bounded else np.where(trials == 0, 0, np.inf)  # events that a row could have
    groupings = read_groupings(terms, table, np.minimum(most, 2))
    check_reserved_name(formula, table)
    predictors, encoder = encode(terms, table, settings.factors, FEWEST if individuals else 0)
    if not all(name in table for name in terms.predictors):
        table.raise_problems()  # the coefficients are not known, and all that follows depends on them

    design = encoder.matrix(predictors)
    model = Model(
        family.name,
        events,
        trials,
        design,
        encoder.coefficients,
        intercept_of=[0 if encoder.has_intercept else -1] * design.shape[1],
        offset=encoder.offset(predictors),
        groupings=[
            GroupTerm(it.name, it.levels, it.index, own.names, encoder.matrix(predictors, own), own.blocks)
            for it, own in zip(groupings, encoder.effects, strict=True)
        ],
        units=read_units(settings.leave_out, table, groupings),
        scales_shape=formula.is_rate and family.parameter is not None,
    )
    new_rows = strata = None
    with _gathering(table):
        model = _with_priors(model, settings)
    if encoder.coefficients and not settings.prior_only:
        table.problems += unidentified(settings, encoder, predictors, design, events, most, table)
    table.problems += at_problems(settings.at, encoder, predictors, "predictor in the formula")
    table.problems += misnamed(settings, encoder, [it.name for it in groupings] + unit_columns)
    check_variation(model, table)
    table.problems += unsuited(settings, formula, family)
    table.problems += comparison_problems(settings, model)
    if settings.predict:
        shared = settings.model_dump(include={"missing", "decimal", "encoding", "dates", "suppressed"})
        source = Source(data=settings.predict, **shared)
        with _gathering(table):
            new_rows = read_new_rows(
                source, formula, family, encoder, groupings, settings, settings.predict_columns
            )
    elif settings.row_label:
        table.find(settings.row_label)
    if cells := settings.poststratify:
        with _gathering(table):
            strata = read_strata(cells, cells.size, cells.breakdowns, encoder, groupings, settings.select)
    table.raise_problems()

    periods = read_periods(settings.time, terms, table, settings.factors) if groupings else None
    table.raise_problems()

    events_name = plain_name(formula.events)
    trials_name = plain_name(formula.trials) if formula.trials else None
    if trials_name == events_name:  # both are in one column, as 12/150
        events_name, trials_name = "events", "trials"
    counted = {events_name: events.astype(np.int64)}
    if trials_name:
        counted[trials_name] = trials.astype(np.int64) if family.link.bounded else trials
    rows = rows_in_use(settings, terms, table, predictors, counted, individuals)
    if trials_name and not individuals:
        check_copies(rows, groupings, table)
    return Data(
        model,
        rows,
        _notes(settings, table, model, encoder, new_rows, strata),
        predictors,
        encoder,
        rows.index.tolist(),
        individuals,
        events_name,
        trials_name,
        new_rows,
        strata,
        _against_expected(settings, formula, family),
        family.link.bounded and is_risk_score(terms.offsets),
        periods,
        settings.suppress_below or 0,
    )


@contextmanager
def _gathering(table: Table) -> Iterator[None]:
    """Keep an InputError's problems with the table's, and go on."""
    try:
        yield
    except InputError as error:
        table.problems += error.problems


def _notes(
    settings: Settings,
    table: Table,
    model: Model,
    encoder: Encoder,
    new_rows: NewRows | None,
    strata: Strata | None,
) -> list[str]:
    notes = table.notes
    if encoder.coefficients and settings.priors:
        notes += identify.notes(model.design, encoder.coefficients, model.trials, encoder.has_intercept)
    if empty := np.count_nonzero(model.trials == 0):
        what = "trials" if model.family.link.bounded else "exposure"
        notes.append(f"Rows with zero {what} ({empty:,}) are kept. They add nothing to the likelihood.")
    if new_rows and settings.predict:
        notes += _of_file(settings.predict, new_rows.notes)
    if strata and settings.poststratify:
        notes += _of_file(settings.poststratify.data, strata.notes)
    return list(dict.fromkeys(notes))


def _of_file(path: Path, notes: list[str]) -> list[str]:
    """Each note with its file's name. A caution stays one."""
    return [type(note)(f"{path.name}: {note}") for note in notes]


def _are_individuals(settings: Settings, formula: Formula, family: Family, table: Table) -> bool:
    if settings.individuals is not None:
        return settings.individuals
    if not family.link.bounded:  # such as one death or none, over each person's time at risk
        return not np.any(read_count(formula.events, table.snapshot()) > 1)
    return formula.trials is None or not np.any(read_count(formula.trials, table.snapshot(), "total") > 1)


def _against_expected(settings: Settings, formula: Formula, family: Family) -> bool:
    if family.link.bounded or formula.trials is None:
        return False
    if settings.exposure_is_expected is None:
        return names_expected_counts(formula.trials)
    return settings.exposure_is_expected


def _with_priors(model: Model, settings: Settings) -> Model:
    if "Intercept" in settings.priors and not model.intercepts:
        raise InputError(
            "priors: with 0 + or - 1 there is no class 'Intercept'. Every coefficient is in 'b'."
        )
    return model.with_priors(settings.priors, settings.prior_only)
