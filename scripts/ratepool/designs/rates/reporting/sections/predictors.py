"""The section on predictors: average effects, rates by combination, curves, and odds or rate ratios."""

from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.rates.reporting.estimates import curve_ratio_names
from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.results import Results
from ratepool.designs.rates.reporting.sections import curves
from ratepool.designs.rates.reporting.sections.cells import MOST_UNSORTED, chance, counted, sized
from ratepool.formula.encoder import in_curve
from ratepool.reporting.numbers import capital, estimate, level
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "predictors")
MOST_DRAWN = 40


def sections(results: Results) -> list[Section]:
    tables = results.tables
    blocks: list[str | Plot | Listing] = []
    if "effects" in tables:
        blocks += [clearest(results), _effects(results)]
    if "rates" in tables:
        blocks += [*_held(results), *_combinations(results)]
    if "curves" in tables:
        blocks += curves.blocks(results)
    blocks += _ratios(results)
    return [Section(f"How the {results.words.noun} depends on the predictors", blocks)] if blocks else []


def clearest(results: Results) -> str:
    """The average effect whose interval lies furthest from none or, failing any, the nearest to clear.

    One that the formula gets wrong does not count.
    """
    table, doubtful = results.tables["effects"], results.assumptions.doubtful
    ratios = table[table["measure"] == "ratio"]
    sound = ratios[~ratios["predictor"].isin(doubtful)]
    among = sound if len(sound) else ratios
    strength = np.maximum(among["lower"], 1 / among["upper"])
    if not (strength > 1).any():
        strength = np.log(among["median"]).abs() / np.log(among["upper"] / among["lower"])
    row = among.loc[strength.fillna(0).idxmax()]
    if sound.empty:
        return PROSE.unsure(row)
    return PROSE.clearest(
        row, len(ratios) == 1, len(sound) < len(ratios), results.unit, results.settings.interval
    )


def doubtful_ratios(results: Results) -> set[str]:
    """The names of the odds or rate ratios of predictors that lack a slope or a curve."""
    encoder, doubtful = results.model.data.encoder, results.assumptions.doubtful
    on_curves = {name for column in doubtful for name in curve_ratio_names(results.words.scale, column)}
    return on_curves | {
        f"{results.words.scale.key}_{name}"
        for name, parts in zip(encoder.coefficients, encoder.parts, strict=True)
        if any(set(doubtful) & set(part.variable.columns()) for part in parts)
    }


def reference_levels(results: Results) -> list[str]:
    words, references = results.words, results.model.data.encoder.reference_levels
    named = [f"“{words.value(name, value)}” for {words.column(name)}" for name, value in references.items()]
    return [PROSE.reference_levels(named)] if named else []


def _held(results: Results) -> list[str]:
    held = {name: value for name, value in results.choices.at.items() if name not in results.choices.factors}
    return [PROSE.held(results.words.case(held))] if held and len(results.choices.at) > 1 else []


def _bases(results: Results) -> dict[str, str]:
    if results.grouping is None:
        return {"typical": f"Estimated {results.words.noun}"}
    unit, units = results.words.unit(results.grouping), results.words.units(results.grouping)
    return {"typical": f"In a typical {unit}", "averaged": f"Averaged over {units}"}


def _combinations(results: Results) -> list[Plot | Listing]:
    words, table, bases = results.words, results.tables["rates"], _bases(results)
    typical, interval = table[table["basis"] == "typical"], level(results.settings.interval)
    columns = [
        ("Combination", typical["label"].map(capital)),
        (capital(words.events), map(counted, typical["events"])),
        (capital(words.trials), [sized(trials, words) for trials in typical["trials"]]),
        (f"Raw {words.noun}", typical["raw_rate"].map(words.for_table.rate)),
        *(
            (label, table[table["basis"] == basis].apply(words.for_table.rate_estimate, axis=1))
            for basis, label in bases.items()
        ),
    ]
    caption = f"The {words.noun} for each combination of factors: medians with {interval} intervals."
    if (typical["trials"] == 0).any():
        caption += f" Where there are no {words.trials}, the estimate rests on the formula alone."
    values = {label: table.loc[table["basis"] == basis, "median"] for basis, label in bases.items()}
    values[f"Raw {words.noun}"] = typical["raw_rate"]
    listing = _listing(columns, words.with_unit(caption), "rates", values)
    if len(typical) > MOST_DRAWN:
        return [listing]
    low, high = (typical.loc[at] for at in (typical["median"].idxmin(), typical["median"].idxmax()))
    has_numbers = len(results.choices.at) > len(results.choices.factors)
    finding = PROSE.combinations(words, bases["typical"], low, high, results.settings.interval, has_numbers)
    alt = f"The estimated and raw {words.noun}s for each combination of factors."
    return [Plot("combinations", partial(rates.combinations, table, words, bases), alt, finding), listing]


def _effects(results: Results) -> Listing:
    words, table, doubtful = results.words, results.tables["effects"], results.assumptions.doubtful
    differences, ratios = (
        table[table["measure"] == measure].to_dict("records") for measure in ("difference", "ratio")
    )
    scale = "percentage points" if words.is_percent else words.suffix.strip()
    columns = [
        ("Comparison", [capital(row["label"]) for row in ratios]),
        (
            f"Difference, {scale}" if scale else "Difference",
            [estimate(words.scaled(row)) for row in differences],
        ),
        ("Ratio of rates", [estimate(row) for row in ratios]),
        (
            "Probability higher",
            [
                "not known" if row["predictor"] in doubtful else chance(row["p_higher"], row["ess_bulk"])
                for row in ratios
            ],
        ),
    ]
    numbers = set(table["predictor"]) - set(results.choices.factors)
    curved = {name for name in numbers if words.encoder.is_curved(name)}
    along = sorted(words.column(name) for name in curved if not words.encoder.sole_bands(name))
    caption = PROSE.effects(words, results.unit, level(results.settings.interval), numbers > curved, along)
    values = {
        columns[1][0]: [row["median"] for row in differences],
        "Ratio of rates": [row["median"] for row in ratios],
        "Probability higher": [None if row["predictor"] in doubtful else row["p_higher"] for row in ratios],
    }
    return _listing(columns, " ".join([caption, *_unsound(results)]), "effects", values)


def _unsound(results: Results) -> list[str]:
    doubtful = [results.words.column(name) for name in results.assumptions.doubtful]
    return [PROSE.unsound(doubtful)] if doubtful else []


def _ratios(results: Results) -> list[str | Listing]:
    table = results.tables["estimates"]
    table = table[table["name"].isin([one.name for one in results.estimands.ratios])]
    if table.empty:
        return []
    caption = [
        f"{capital(results.words.scale.ratio)}s: medians with {level(results.settings.interval)} intervals."
    ]
    if results.model.any_slopes:
        caption.append("They compare like with like, as within one group whose slopes are typical.")
    elif results.grouping:
        caption.append(f"They compare like with like, as within one {results.words.unit(results.grouping)}.")
    columns_of = results.model.data.encoder.parts
    if any(part.level is None for parts in columns_of if not in_curve(parts) for part in parts):
        unless = ", unless two values are named" if results.words.encoder.bases else ""
        caption.append(f"For a number, the ratio is for a rise of 1 in its term{unless}.")
    if any(len(parts) > 1 for parts in columns_of if not in_curve(parts)):
        caption.append(
            "A term that is also in an interaction holds with the others at their reference or zero."
        )
    columns = [("Term", table["label"]), ("Estimate", table.apply(estimate, axis=1))]
    listing = _listing(
        columns,
        " ".join(caption + reference_levels(results) + _unsound(results)),
        "estimates",
        {"Estimate": table["median"]},
    )
    return [listing, *results.warnings(*table["name"])]


def _listing(columns: list, caption: str, source: str, values: dict) -> Listing:
    """Columns come as pairs, since the user's words may give two of them one heading."""
    headings, cells = zip(*columns, strict=True)
    frame = pd.DataFrame(zip(*cells, strict=True), columns=list(headings))
    return Listing(frame, caption, source, len(frame) > MOST_UNSORTED, values)
