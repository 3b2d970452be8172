"""The parameter table, and the model's part of the methods paragraph."""

from itertools import compress

import pandas as pd

from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import MOST_UNSORTED
from ratepool.designs.rates.reporting.sections.predictors import reference_levels
from ratepool.designs.rates.reporting.slopes import varying_curves
from ratepool.designs.rates.reporting.suppression import Partition
from ratepool.formula.curves import Spline
from ratepool.formula.encoder import in_curve, plain_name
from ratepool.model.terms import INTERCEPT, Grouping, GroupTerm
from ratepool.reporting.numbers import count, estimate, level, listed, number
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Section

PROSE = Prose(__file__, "methods")
MEDIAN_ODDS_RATIO = (
    "Larsen K, Merlo J (2005). Appropriate assessment of neighborhood effects on individual health: "
    "integrating random and fixed effects in multilevel logistic regression. American Journal of "
    "Epidemiology 161:81–88."
)
POSTSTRATIFICATION = (
    "Gelman A, Little TC (1997). Poststratification into many categories using hierarchical logistic "
    "regression. Survey Methodology 23:127–135."
)
FUNNEL_PLOTS = (
    "Spiegelhalter DJ (2005). Funnel plots for comparing institutional performance. Statistics in Medicine "
    "24:1185–1202."
)


def parameters(results: Results) -> list[Section]:
    """Less the pieces of a curve, which the page draws."""
    words, counts = results.words, results.model.counts
    pieces = list(compress(counts.names["b"], map(in_curve, words.encoder.parts)))
    table = results.tables.get("parameters")
    if table is None or table["name"].isin(pieces).all():
        return []
    table = table[~table["name"].isin(pieces)]
    rows = [
        {
            "Parameter": row["label"],
            "Name": row["name"],
            "Estimate": estimate(row),
            "Mean": number(row["mean"], row["mcse_mean"], digits=4),
            "SD": number(row["sd"], row["mcse_mean"], digits=2),
        }
        for row in table.to_dict("records")
    ]
    scale = f"On the {words.scale.name} scale"
    others = ["the correlations"] if counts.names["cor"] else []
    if words.dispersion:
        others.append(f"the {words.dispersion}")
    if others:
        scale += f", but for {listed(others)}"
    caption = f"{scale}. Estimates are medians with {level(results.settings.interval)} intervals."
    if counts.intercepts and words.has_size and not words.bounded and not words.against_expected:
        caption += f" The intercept is the log of the {words.events} in {words.amount(1)}."
    if pieces:
        caption += " The coefficients of the curves are in the CSV file."
    listing = Listing(
        pd.DataFrame(rows),
        " ".join([caption, *reference_levels(results)]),
        "parameters",
        len(rows) > MOST_UNSORTED,
        {"Estimate": table["median"], "Mean": table["mean"], "SD": table["sd"]},
    )
    return [Section("The model's parameters", [listing], folded=True)]


def privacy(results: Results) -> list[Section]:
    """What is withheld, if anything is."""
    words, withheld = results.words, results.model.privacy
    is_used = withheld.withholds_any or withheld.threshold.least
    if not is_used or (results.settings.prior_only and not withheld.rare.any()):
        return []
    counts = results.model.counts
    divided: list[tuple[Grouping, Partition]] = list(zip(counts.groupings, withheld.units, strict=True))
    if counts.units and withheld.left_out:
        divided.append((counts.units, withheld.left_out))
    divisions = [
        (words.units(one.name), len(one.levels), cells.small.sum(), (cells.uncounted & ~cells.small).sum())
        for one, cells in divided
    ]
    larger = withheld.withholds_total or (withheld.combinations.uncounted > withheld.combinations.small).any()
    return [Section("What is withheld", [PROSE.withheld(withheld, divisions, larger)])]


def model(results: Results) -> str:
    opening = PROSE.model(results, _totals(results), _group_effects(results))
    return " ".join([opening, *_splines(results), *reference_levels(results), PROSE.estimates(results)])


def references(results: Results) -> list[str]:
    cited = [] if results.grouping is None else [MEDIAN_ODDS_RATIO]
    cited += [POSTSTRATIFICATION] if results.model.data.strata else []
    return [*cited, FUNNEL_PLOTS] if results.comparisons else cited


def _splines(results: Results) -> list[str]:
    """A knot that comes from the data may be one person's value, so those of individuals are not given."""
    words, found = results.words, []
    for variable, basis in words.encoder.bases.items():
        if isinstance(basis, Spline):
            name = plain_name(variable)
            knots, ends = (
                [words.encoder.written(name, at, 6) for at in each] for each in (basis.knots, basis.ends)
            )
            found.append(PROSE.spline(words.column(name), knots, ends, results.model.data.individuals))
    return found


def _totals(results: Results) -> str:
    """Where subtraction would give a few people away, their exposure is as private as their events."""
    words, counts, withheld = results.words, results.model.counts, results.model.privacy.withholds_total
    events, rows = "" if withheld else f"{count(counts.events.sum())} ", count(len(counts.events), "row")
    if words.counts_rows or (withheld and not words.bounded):
        return f"{events}in {rows}"
    return f"{events}{words.among} {words.size(counts.trials.sum())} {words.trials}, in {rows}"


def _group_effects(results: Results) -> str:
    """Such as "intercepts for 12 clinics", or with slopes a phrase for each grouping."""
    words, terms = results.words, results.model.counts.groupings
    sizes = [f"{len(term.levels):,} {words.units(term.name)}" for term in terms]
    if not results.model.any_slopes:
        return f"intercepts for {listed(sizes)}" if terms else ""
    phrases = []
    for at, (term, size) in enumerate(zip(terms, sizes, strict=True)):
        effects = ["intercepts"] if INTERCEPT in term.effects else []
        if slopes := [slope.label for slope in results.estimands.slopes if slope.grouping == term.name]:
            effects.append(f"effects of {listed(slopes)}")
        if curves := varying_curves(results.model, at):
            effects.append(f"curves along {listed(map(words.column, curves))}")
        phrases.append(f"{' and '.join(effects)} for {size}{_correlated(term)}")
    return ", and ".join(phrases)


def _correlated(term: GroupTerm) -> str:
    if term.width == 1:
        return ""
    if not term.pairs:
        return " (uncorrelated)"
    return " (correlated)" if len(set(term.blocks)) == 1 else " (correlated within each bracket)"
