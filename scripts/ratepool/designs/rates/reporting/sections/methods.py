"""The parameter table, and the model's part of the methods paragraph."""

import pandas as pd

from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.predictors import reference_levels
from ratepool.designs.rates.reporting.sections.typical import MOST_UNSORTED
from ratepool.reporting.numbers import count, estimate, level, listed, number
from ratepool.reporting.report import Listing, Section

MEDIAN_ODDS_RATIO = (
    "Larsen K, Merlo J (2005). Appropriate assessment of neighborhood effects on individual health: "
    "integrating random and fixed effects in multilevel logistic regression. American Journal of "
    "Epidemiology 161:81–88."
)
FUNNEL_PLOTS = (
    "Spiegelhalter DJ (2005). Funnel plots for comparing institutional performance. Statistics in Medicine "
    "24:1185–1202."
)


def parameters(results: Results) -> list[Section]:
    if "parameters" not in results.tables:
        return []
    rows = [
        {
            "Parameter": row["label"],
            "Name": row["name"],
            "Estimate": estimate(row),
            "Mean": number(row["mean"], row["mcse_mean"], digits=4),
            "SD": number(row["sd"], row["mcse_mean"], digits=2),
        }
        for row in results.tables["parameters"].to_dict("records")
    ]
    caption = (
        f"On the log-odds scale. Estimates are medians with {level(results.settings.interval)} intervals."
    )
    listing = Listing(
        pd.DataFrame(rows),
        " ".join([caption, *reference_levels(results)]),
        "parameters",
        len(rows) > MOST_UNSORTED,
    )
    return [Section("The model's parameters", [listing])]


def privacy(results: Results) -> list[Section]:
    """What is withheld, if anything is."""
    words, withheld = results.words, results.model.privacy
    if not withheld.withholds_any or (results.settings.prior_only and not withheld.rare.any()):
        return []
    sentences = [
        f"Each row of the data is taken to be one person, so nothing is shown of a group of fewer than "
        f"{withheld.fewest} rows. All rows count in the model."
    ]
    for grouping, division in zip(results.model.counts.groupings, withheld.units, strict=True):
        if small := division.small.sum():
            units = f"{len(grouping.levels):,} {words.units(grouping.name)}"
            sentences.append(
                f"Of the {units}, {small:,} {'is' if small == 1 else 'are'} left out for that reason."
            )
        if further := (division.uncounted & ~division.small).sum():
            sentences.append(
                f"Of the larger {words.units(grouping.name)}, {further:,} {'is' if further == 1 else 'are'} "
                "left out, since subtraction would give a small group away."
            )
    if withheld.secret_coefficients.any():
        sentences.append(
            "The rates, contrasts and coefficients that rest on a level with so few rows are left out. To "
            "see them, merge it with another level."
        )
    if withheld.withholds_total or (withheld.combinations.uncounted > withheld.combinations.small).any():
        sentences.append(
            "Some larger counts are withheld too, since subtraction would give the small ones away."
        )
    return [Section("What is withheld", [" ".join(sentences)])]


def model(results: Results) -> str:
    words, counts, settings = results.words, results.model.counts, results.settings
    groupings = [f"{len(one.levels):,} {words.units(one.name)}" for one in counts.groupings]
    kind = "multilevel logistic regression" if groupings else "logistic regression"
    intercepts = f" and normally distributed intercepts for {listed(groupings)}" * bool(groupings)
    total = "" if results.model.privacy.withholds_total else f"{count(counts.events.sum())} "
    sentences = [
        f"We modelled the number of {words.events} ({total}among "
        f"{count(counts.trials.sum())} {words.trials}, in {count(len(counts.events), 'row')}) by Bayesian "
        f"{kind}, with a binomial likelihood{intercepts}. In brms notation the formula was "
        f"{settings.formula}.",
        *reference_levels(results),
        "A shortest interval is the highest-density one.",
    ]
    if groupings:
        sentences.append(
            "A typical group has an intercept of zero. Rates averaged over groups and predictions for a "
            "new group integrate over all the intercepts by quadrature. Variation between groups is given "
            "as the median odds ratio (Larsen and Merlo 2005)."
        )
    if results.comparisons:
        sentences.append(
            "A unit's adjusted rate is the posterior mean of its rows' rates, weighted by trials, and its "
            "expected count uses the posterior medians of those rates with its own intercept at zero. "
            "Units were ranked by their intercepts within each draw, and were called clearly different "
            f"where the intercept's {level(results.choices.unit_interval)} interval left out zero. Funnel "
            "plots (Spiegelhalter 2005) have interpolated binomial limits."
        )
    return " ".join(sentences)


def references(results: Results) -> list[str]:
    return [MEDIAN_ODDS_RATIO] * (results.grouping is not None) + [FUNNEL_PLOTS] * bool(results.comparisons)
