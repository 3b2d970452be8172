"""A rates analysis's settings and files to checked counts, or to every problem with them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ratepool.arrays import Floats
from ratepool.designs.rates.comparing import comparison_problems
from ratepool.designs.rates.formula import is_risk_score, names_expected_counts, read_formula
from ratepool.designs.rates.groups import ROWS, naming_column, read_groupings, read_units, row_labels
from ratepool.designs.rates.new_rows import NewRows, read_new_rows
from ratepool.designs.rates.periods import Periods, read_periods
from ratepool.designs.rates.response import read_response
from ratepool.designs.rates.settings import Settings
from ratepool.designs.rates.strata import Strata, read_strata
from ratepool.designs.rates.variation import check_variation
from ratepool.formula import identify
from ratepool.formula.chosen import at_problems, value_problem
from ratepool.formula.counts import read_count
from ratepool.formula.design import LARGEST, encode, with_level_na, worded_factors
from ratepool.formula.encoder import Encoder, plain_name
from ratepool.formula.parse import Formula
from ratepool.model.families import Family
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.problems import Caution, InputError, suggestion
from ratepool.reading.body import MOST_LISTED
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
    _check_reserved_name(formula, table)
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
        table.problems += _unidentified(settings, encoder, predictors, design, events, most, table)
    table.problems += at_problems(settings.at, encoder, predictors, "predictor in the formula")
    table.problems += _misnamed(settings, encoder, [it.name for it in groupings] + unit_columns)
    check_variation(model, table)
    table.problems += _unsuited(settings, formula, family)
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

    if individuals or settings.suppress_below:
        rows = predictors.set_axis(table.row_numbers.astype(str))
        rows.attrs["private"] = True
    else:
        names = [
            name
            for name in dict.fromkeys([settings.row_label, *terms.grouping_columns])
            if name and name in table
        ]
        rows = predictors.set_axis(row_labels(table, names, predictors, [events, trials]))
    for name in terms.grouping_columns + time_columns:
        if name not in rows:
            rows[name] = table.text(name)
    events_name = plain_name(formula.events)
    trials_name = plain_name(formula.trials) if formula.trials else None
    if trials_name == events_name:  # both are in one column, as 12/150
        events_name, trials_name = "events", "trials"
    rows[events_name] = events.astype(np.int64)
    if trials_name:
        rows[trials_name] = trials.astype(np.int64) if family.link.bounded else trials
    if trials_name and not individuals:
        _check_copies(rows, groupings, table)
    notes = table.notes
    if encoder.coefficients and settings.priors:
        notes += identify.notes(design, encoder.coefficients, trials, encoder.has_intercept)
    if empty := np.count_nonzero(trials == 0):
        what = "trials" if family.link.bounded else "exposure"
        notes.append(f"Rows with zero {what} ({empty:,}) are kept. They add nothing to the likelihood.")
    if new_rows and settings.predict:
        notes += _of_file(settings.predict, new_rows.notes)
    if strata and settings.poststratify:
        notes += _of_file(settings.poststratify.data, strata.notes)
    return Data(
        model,
        rows,
        list(dict.fromkeys(notes)),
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


def _of_file(path: Path, notes: list[str]) -> list[str]:
    """Each note with its file's name. A caution stays one."""
    return [type(note)(f"{path.name}: {note}") for note in notes]


def _check_reserved_name(formula: Formula, table: Table) -> None:
    reserved = formula.terms.has_plain_intercept and "Intercept" in table.columns
    if reserved and set(table.text("Intercept")) != {"1"}:
        table.problems.append(
            f"formula: in brms, 0 + Intercept adds a column of ones, but {table.place} has a column of that "
            "name. Write I(Intercept) to use the file's, or rename it."
        )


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


def _unsuited(settings: Settings, formula: Formula, family: Family) -> Iterator[str]:
    """The report's settings that this family or response has no use for."""
    has_exposure = formula.trials is not None and not family.link.bounded
    if settings.exposure_is_expected and not has_exposure:
        yield (
            "exposure_is_expected: the model has no exposure. Set family: poisson, and add "
            "offset(log(expected)) to the formula."
        )
    if settings.predict_columns and not settings.predict:
        yield "predict_columns: there is no file to predict. Name one, as in predict: new.csv"
    if settings.new_trials and settings.new_trials % 1 and not has_exposure:
        yield f"new_trials: {settings.new_trials:g} is not a whole number, and the model has no exposure."


def _check_copies(rows: pd.DataFrame, groupings: list[Grouping], table: Table) -> None:
    """Exact copies, in a file that otherwise has one row per group, or per group and predictor value."""
    copies = rows.duplicated().to_numpy()
    alike = rows.iloc[:, :-2].duplicated().to_numpy() if groupings else ~copies  # but for their counts
    if table.source.distinct_rows or not copies.any() or (alike != copies).any():
        return
    found = table.list_rows(copies, MOST_LISTED)
    if 4 * copies.sum() <= len(rows):
        table.notes.append(
            Caution(f"These rows repeat an earlier row exactly, and were counted again: {found}.")
        )
    else:
        raise InputError(
            f"{table.place}, {found}: these repeat earlier rows exactly, as when a file is joined to itself. "
            "Delete them or, if they count different people, set distinct_rows: true"
        )


def _with_priors(model: Model, settings: Settings) -> Model:
    if "Intercept" in settings.priors and not model.intercepts:
        raise InputError(
            "priors: with 0 + or - 1 there is no class 'Intercept'. Every coefficient is in 'b'."
        )
    return model.with_priors(settings.priors, settings.prior_only)


def _unidentified(
    settings: Settings,
    encoder: Encoder,
    predictors: pd.DataFrame,
    design: Floats,
    events: Floats,
    trials: Floats,
    table: Table,
) -> list[str]:
    """Only what holds however the table's bad cells are mended.

    So a design column with a bad cell is left out, and a row with a bad count has one event in two trials.
    """
    known = (design.min(axis=0) > -LARGEST) & (design.max(axis=0) < LARGEST)
    if not known.all() and not table.problems:
        return [f"formula: '{encoder.coefficients[known.argmin()]}' is too large to compute. Use scale()."]
    given = settings.priors
    flat = [given.get(f"b_{name}", given.get("b", "flat")) == "flat" for name in encoder.coefficients]
    unread = np.isnan(events + trials)
    found = identify.flaws(
        design,
        encoder.coefficients,
        np.where(unread, 1, events),
        np.where(unread, 2, trials),
        flat & known,
        has_intercept=encoder.has_intercept,
        predictors=predictors.dropna(axis="columns"),
    )
    return [f"{table.place}: {flaw.message(given | flaw.priors('b_'))}" for flaw in found]


def _misnamed(settings: Settings, encoder: Encoder, units: list[str]) -> Iterator[str]:
    """Panels and labels that name what the model lacks."""
    labels, predictors = settings.labels, encoder.terms.predictors
    dividing = settings.poststratify.breakdowns if settings.poststratify else []
    labelled = [*predictors, *units, *(name for each in dividing for name in each)]
    named = {
        "panels": (settings.panels or [], predictors, "predictor"),
        "labels.columns": (labels.columns, labelled, "predictor or grouping"),
        "labels.levels": (labels.levels, labelled, "predictor or grouping"),
        "labels.units": (labels.units, units, "grouping"),
    }
    for key, (names, known, kind) in named.items():
        for name in names:
            if name not in known:
                hint = suggestion(name, known) if known else "The formula has none."
                yield f"{key}: '{name}' is not a {kind} in the formula. {hint}"
    for name in predictors:
        for value in labels.levels.get(name, {}):
            if problem := value_problem(name, value, encoder):
                yield f"labels.levels: {problem}"
