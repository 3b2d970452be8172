"""An accuracy analysis's settings and file to its model, or to every problem with them."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from ratepool.designs.accuracy.bivariate import as_arms, bivariate_model, with_priors
from ratepool.designs.accuracy.counts import CELLS, SIDES, read_counts
from ratepool.designs.accuracy.settings import MEASURES, Settings
from ratepool.designs.meta.descriptors import Descriptors, describe
from ratepool.designs.meta.moderation import moderator_flaws, moderator_terms
from ratepool.designs.meta.source import MetaSource
from ratepool.designs.meta.studies import StudyRows
from ratepool.formula.chosen import at_problems
from ratepool.formula.design import encode, listed_levels
from ratepool.formula.encoder import Encoder
from ratepool.formula.levels import read_factor
from ratepool.formula.syntax import column_node
from ratepool.limits import MAX_SUBGROUPS
from ratepool.model.glmm import Model
from ratepool.problems import InputError, raise_if_any
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table


@dataclass(frozen=True)
class Data:
    model_input: Model
    counts: pd.DataFrame  # study, label, tp, fp, fn and tn
    rows: pd.DataFrame  # the values in use, by label
    notes: list[str]
    predictors: pd.DataFrame
    encoder: Encoder
    descriptors: Descriptors
    by: str | None  # the predictor whose levels each get a summary point
    compares_tests: bool  # so that an average over those levels would describe nothing

    @property
    def has_repeats(self) -> bool:
        """Some study has several results."""
        return bool(self.counts["study"].duplicated().any())

    @property
    def links_results(self) -> bool:
        """The model gives those a shared effect."""
        return len(self.model_input.names["cor"]) > 1


def load(settings: Settings) -> Data:
    table, counts = read_counts(settings, moderator_terms(settings.moderators).predictors)
    dividers = _levels_of_dividers(table, settings)
    moderators = (settings.moderators or "1").lstrip("~ ")
    terms = moderator_terms(" + ".join([*(column_node(name).text for name in dividers), moderators]))
    predictors, encoder = encode(terms, table, {**settings.factors, **dividers})
    descriptors = _describe(table, counts, settings)
    table.raise_problems()

    design = encoder.matrix(predictors)
    problems = at_problems(settings.at, encoder, predictors, "moderator")
    by = next(iter(dividers), None if settings.at else _only_factor(encoder))
    if by in settings.at:
        problems.append(f"at: each value of '{by}' has its own summary point. For one alone, use 'select'.")
    if not settings.prior_only:
        problems += [f"{table.place}: {text}" for text in _unfit(counts, predictors, encoder, settings)]
    try:
        model = bivariate_model(counts, design, encoder.coefficients)
        model = with_priors(model, design, settings.priors, settings.prior_only)
    except InputError as error:
        problems += error.problems
    raise_if_any(problems)

    counts = counts.astype(dict.fromkeys(CELLS, int))
    rows = pd.concat([predictors, counts[CELLS]], axis=1).set_axis(list(counts["label"]))
    notes = list(dict.fromkeys(table.notes))
    return Data(model, counts, rows, notes, predictors, encoder, descriptors, by, settings.test in dividers)


def _levels_of_dividers(table: Table, settings: Settings) -> dict[str, list[str]]:
    """Tests and subgroups are categories even where they are numbers. One alone needs no term."""
    found = {}
    for column in settings.dividers:
        levels = list(read_factor(table.snapshot(), column, None).categories)
        if len(levels) > MAX_SUBGROUPS:
            raise InputError(
                *table.problems,
                f"{table.place}: '{column}' has {len(levels):,} values, and at most {MAX_SUBGROUPS} can be "
                "compared. Analyse them apart with 'each', or give a measurement as one of the 'moderators'.",
            )
        if len(levels) > 1:
            found[column] = list(
                listed_levels(settings.factors, column) or table.categories(column) or levels
            )
        else:
            table.notes.append(f"Every row has the same {column}, so there is nothing to compare by it.")
    return found


def _only_factor(encoder: Encoder) -> str | None:
    factors = [name for name, levels in encoder.column_levels.items() if len(levels) <= MAX_SUBGROUPS]
    return factors[0] if factors and len(encoder.terms.predictors) == 1 else None


def _describe(table: Table, counts: pd.DataFrame, settings: Settings) -> Descriptors:
    forest = settings.forest
    if fold(forest.order) in MEASURES:  # which the file need not have as a column
        forest = forest.model_copy(update={"order": "file"})
    source = MetaSource.model_construct(data=settings.data, name=settings.name, model="meta", forest=forest)
    return describe(StudyRows(table, as_arms(counts)), source)


def _unfit(
    counts: pd.DataFrame, predictors: pd.DataFrame, encoder: Encoder, settings: Settings
) -> Iterator[str]:
    """What would leave a sensitivity or a specificity to the priors alone."""
    design, cells = encoder.matrix(predictors), settings.cells.model_dump()
    if causes := moderator_flaws(design, encoder.coefficients, predictors):
        yield from causes
        return
    for (side, keys), (right, wrong), measure in zip(
        SIDES.items(), reversed(SIDES.values()), MEASURES, strict=True
    ):
        has_people = (counts[list(keys)].sum(axis=1) > 0).to_numpy()
        absent = [
            f"{name} is '{level}'"
            for name, levels in encoder.column_levels.items()
            for level in levels
            if not has_people[predictors[name] == level].any()
        ]
        if not has_people.any():
            yield (
                f"no study has people {side} the condition, so there is no {measure}. Pool the other "
                f"proportion with model: meta and prevalence: {{events: {cells[right]}, "
                f"total: {cells[right]} + {cells[wrong]}}}"
            )
        elif absent:
            yield (
                f"no study has people {side} the condition where {' or '.join(absent)}, so that {measure} "
                "is unknown. Leave those rows out with 'select'."
            )
        else:
            for cause in moderator_flaws(design[has_people], encoder.coefficients, predictors[has_people]):
                yield f"Among the studies that have people {side} the condition: {cause}"
