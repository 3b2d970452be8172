"""What the checks of the formula's assumptions found: for the answer, and for the section on fit."""

from functools import partial

import pandas as pd

from ratepool.designs.rates.reporting.figures import rates
from ratepool.designs.rates.reporting.misfits.check import AssumptionCheck
from ratepool.designs.rates.reporting.results import Results
from ratepool.reporting.numbers import listed, number
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot

PROSE = Prose(__file__, "misfits")
MOST_DRAWN = 6


def sentences(results: Results) -> list[str]:
    words, assumptions, found = results.words, results.assumptions, []
    if assumptions.doubtful:
        slopes, curves = (assumptions.failed(check) for check in ("slope", "curve"))
        varying = [*dict.fromkeys(words.column(one.predictor) for one in slopes)]
        bent = [*dict.fromkeys(words.column(one.predictor) for one in curves)]
        units = [*dict.fromkeys(words.units(one.grouping) for one in slopes)]
        found.append(PROSE.formula(words, varying, units, bent, assumptions.formula))
    for one in assumptions.failed("normality"):
        found.append(PROSE.normality(words, words.unit(one.grouping), words.units(one.grouping)))
    return found


def blocks(results: Results) -> list[str | Plot | Listing]:
    assumptions, words = results.assumptions, results.words
    if not assumptions.findings:
        return []
    rows = [
        (_assumption(results, one), _p_value(one.p_value), "does not fit" if one.fails else "no clear misfit")
        for one in assumptions.findings
    ]
    cells = pd.DataFrame(rows, columns=["The formula assumes", "p-value", "Result"])
    found: list[str | Plot | Listing] = [*sentences(results), Listing(cells, PROSE.caption(), "assumptions")]
    if len(table := assumptions.residuals):
        bent = [one.predictor for one in assumptions.failed("curve")]
        drawn = list(
            dict.fromkeys(name for name in [*bent, *table["predictor"]] if name in set(table["predictor"]))
        )
        table = table[table["predictor"].isin(drawn[:MOST_DRAWN])]
        alt = f"Observed over fitted {words.events} along {listed(map(words.column, drawn[:MOST_DRAWN]))}."
        found.append(Plot("residuals", partial(rates.residuals, table, words), alt, PROSE.residuals(words)))
    return found


def _assumption(results: Results, one: AssumptionCheck) -> str:
    words = results.words
    if one.check == "slope":
        return f"One effect of {words.column(one.predictor)} in all {words.units(one.grouping)}"
    if one.check == "curve":
        return f"No further bend along {words.column(one.predictor)}"
    return f"A normal spread between {words.units(one.grouping)}"


def _p_value(value: float) -> str:
    return "<0.0001" if value < 1e-4 else number(value, digits=1)
