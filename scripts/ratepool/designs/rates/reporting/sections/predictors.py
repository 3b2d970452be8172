"""The section on predictors: rates by combination, curves, contrasts and odds ratios."""

from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections.cells import chance, counted
from ratepool.designs.rates.reporting.sections.typical import MOST_UNSORTED
from ratepool.designs.rates.reporting.words import capital
from ratepool.reporting.numbers import estimate, level, listed
from ratepool.reporting.report import Listing, Plot, Section

MOST_DRAWN = 40


def sections(results: Results) -> list[Section]:
    tables = results.tables
    blocks: list[str | Plot | Listing] = []
    if "contrasts" in tables:
        blocks.append(" ".join([clearest(results), *_held(results)]))
    if "rates" in tables:
        blocks += _combinations(results)
    if "curves" in tables:
        blocks.append(_curves(results))
    if "contrasts" in tables:
        blocks += [_contrasts(results, basis, label) for basis, label in _bases(results).items()]
    blocks += _odds_ratios(results)
    return [Section("How the rate depends on the predictors", blocks)] if blocks else []


def clearest(results: Results) -> str:
    """The contrast that lies furthest from no difference, in units of its own uncertainty."""
    table, interval = results.tables["contrasts"], results.settings.interval
    ratios = table[(table["basis"] == "typical") & (table["measure"] == "ratio")]
    strength = np.log(ratios["median"]).abs() / np.log(ratios["upper"] / ratios["lower"])
    row = ratios.loc[strength.fillna(0).idxmax()]
    clear = row["lower"] > 1 or row["upper"] < 1
    if len(ratios) == 1:
        start = "There is a clear difference" if clear else "There is no clear difference"
    else:
        start = (
            "The clearest difference is"
            if clear
            else "No comparison shows a clear difference; the nearest is"
        )
    where = f" ({row['where']})" if row["where"] else ""
    place = f" in a typical {results.words.unit(results.grouping)}" if results.grouping else ""
    return f"{start} for {row['label']}{where}, where the ratio of rates{place} is {estimate(row, interval)}."


def reference_levels(results: Results) -> list[str]:
    words, references = results.words, results.model.data.encoder.reference_levels
    named = [f"“{words.value(name, value)}” for {words.column(name)}" for name, value in references.items()]
    return [f"The reference {'level is' if len(named) == 1 else 'levels are'} {listed(named)}."] * bool(named)


def _held(results: Results) -> list[str]:
    held = {name: value for name, value in results.choices.at.items() if name not in results.choices.factors}
    return [f"Unless they are being compared, numbers are held fixed ({results.words.case(held)})."] * (
        bool(held) and len(results.choices.at) > 1
    )


def _bases(results: Results) -> dict[str, str]:
    if results.grouping is None:
        return {"typical": "Estimated rate"}
    unit, units = results.words.unit(results.grouping), results.words.units(results.grouping)
    return {"typical": f"In a typical {unit}", "averaged": f"Averaged over {units}"}


def _combinations(results: Results) -> list[Plot | Listing]:
    words, table, bases = results.words, results.tables["rates"], _bases(results)
    typical, interval = table[table["basis"] == "typical"], level(results.settings.interval)
    columns = [
        ("Combination", typical["label"].map(capital)),
        (capital(words.events), map(counted, typical["events"])),
        (capital(words.trials), map(counted, typical["trials"])),
        ("Raw rate", typical["raw_rate"].map(words.rate)),
        *(
            (label, table[table["basis"] == basis].apply(words.rate_estimate, axis=1))
            for basis, label in bases.items()
        ),
    ]
    caption = f"The rate for each combination of factors: medians with {interval} intervals."
    if (typical["trials"] == 0).any():
        caption += f" Where there are no {words.trials}, the estimate rests on the formula alone."
    listing = _listing(columns, caption, "rates")
    if len(typical) > MOST_DRAWN:
        return [listing]
    low, high = (typical.loc[at] for at in (typical["median"].idxmin(), typical["median"].idxmax()))
    finding = (
        f"{bases['typical']}: from {words.rate(low['median'], low['mcse_median'])} ({low['label']}) to "
        f"{words.rate(high['median'], high['mcse_median'])} ({high['label']}). Lines are {interval} "
        "intervals."
    )
    if len(results.choices.at) > len(results.choices.factors):
        finding += " Raw rates pool all values of the numeric predictors, so they may lie apart."
    alt = "The estimated and raw rates for each combination of factors."
    return [Plot("combinations", partial(rates.combinations, table, words, bases), alt, finding), listing]


def _curves(results: Results) -> Plot:
    words, table = results.words, results.tables["curves"]
    names, shapes = [], []
    for name, curve in table.groupby("predictor", sort=False):
        directions = set()
        for _, line in curve.groupby("line", sort=False):
            signs = np.sign(np.diff(line["median"]))
            signs = signs[signs != 0]
            turns = signs[np.flatnonzero(np.diff(signs, prepend=0))]
            moves = [{1: "rises", -1: "falls"}[turn] for turn in turns]
            directions.add(" and then ".join(moves) if 0 < len(moves) < 3 else "changes")
        names.append(words.column(str(name)))
        shapes.append(f"{directions.pop() if len(directions) == 1 else 'changes'} with {names[-1]}")
    place = f" in a typical {words.unit(results.grouping)}" if results.grouping else ""
    return Plot(
        "curves",
        partial(rates.curves, table, words),
        f"The rate{place} across the range of {listed(names)}.",
        f"The best estimate of the rate{place} {listed(shapes)}. The bands, which are "
        f"{level(results.settings.interval)} intervals, show how sure that is.",
    )


def _contrasts(results: Results, basis: str, label: str) -> Listing:
    words, table = results.words, results.tables["contrasts"]
    differences, ratios = (
        table[(table["basis"] == basis) & (table["measure"] == measure)].to_dict("records")
        for measure in ("difference", "ratio")
    )
    scale = "percentage points" if words.per == 100 else words.suffix.strip()
    columns = [
        ("Comparison", [capital(row["label"]) for row in ratios]),
        ("Where", [row["where"] for row in ratios]),
        (f"Difference, {scale}", [estimate(words.scaled(row)) for row in differences]),
        ("Ratio of rates", [estimate(row) for row in ratios]),
        ("Probability higher", [chance(row["p_higher"], row["ess_bulk"]) for row in ratios]),
    ]
    start = "Contrasts" if results.grouping is None else f"Contrasts {label[0].lower()}{label[1:]}"
    caption = f"{start}: medians with {level(results.settings.interval)} intervals."
    if "curves" in results.tables:
        caption += " A number is compared at its quartiles, or at its extremes where those are equal."
    return _listing([column for column in columns if any(column[1])], caption, "contrasts")


def _odds_ratios(results: Results) -> list[str | Listing]:
    table = results.tables["estimates"]
    table = table[table["name"].str.startswith("odds_ratio_")]
    if table.empty:
        return []
    caption = [f"Odds ratios: medians with {level(results.settings.interval)} intervals."]
    if results.grouping:
        caption.append(f"They compare like with like, as within one {results.words.unit(results.grouping)}.")
    if any(column.dtype != "category" for _, column in results.model.data.predictors.items()):
        caption.append("For a number, the ratio is for a rise of 1 in its term.")
    if any(len(parts) > 1 for parts in results.model.data.encoder.parts):
        caption.append(
            "A term that is also in an interaction holds with the others at their reference or zero."
        )
    columns = [("Term", table["label"]), ("Estimate", table.apply(estimate, axis=1))]
    listing = _listing(columns, " ".join(caption + reference_levels(results)), "estimates")
    return [listing, *results.warnings(*table["name"])]


def _listing(columns: list, caption: str, source: str) -> Listing:
    """Columns come as pairs, since the user's words may give two of them one heading."""
    headings, cells = zip(*columns, strict=True)
    frame = pd.DataFrame(zip(*cells, strict=True), columns=list(headings))
    return Listing(frame, caption, source, len(frame) > MOST_UNSORTED)
