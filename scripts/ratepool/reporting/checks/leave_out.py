"""Cross-validation in words: outliers, influence, and what could not be checked."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
import xarray as xr

from ratepool.engine.crossvalidation import FEWEST
from ratepool.model.glmm import Model
from ratepool.reporting import numbers
from ratepool.reporting.checks import figures
from ratepool.reporting.checks.check import Check, in_sentence
from ratepool.reporting.checks.effects import LeftOutEffects
from ratepool.reporting.checks.influence import FALSE_ALARM, estimates_without, unit_table
from ratepool.reporting.checks.nouns import Nouns
from ratepool.reporting.checks.tracked import Tracked
from ratepool.reporting.checks.withheld import Withheld
from ratepool.reporting.numbers import capital
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot

PROSE = Prose(__file__, "leave_out")
MOST_NAMED = 6
MOST_LISTED = 50
MOST_DRAWN = 60
MOST_ROWS = 250_000  # beyond this the CSV has only the units that stand out


def leave_out(
    tree: xr.DataTree,
    model: Model,
    headlines: Mapping[str, Tracked],
    interval: float,
    nouns: Nouns,
    row_labels: Sequence[str] | None,
    withheld: Withheld,
    names_outliers: bool = True,
) -> Check:
    notes = tree["leave_one_out"].attrs
    units, without = unit_table(tree), estimates_without(tree, headlines, interval)
    word = nouns.unit
    if not notes["grouping"]:  # the fit knows rows only by their number
        names = dict(enumerate(row_labels or (), 1)) | {"": ""}
        units["unit"] = [names.get(row, f"row {row}") for row in units["unit"]]
        if len(without):
            without["without"] = [names.get(row, f"row {row}") for row in without["without"]]

    secret = withheld.units.get(notes["grouping"], ())
    units["named"] = ~units["unit"].isin(secret)
    blocks: list[str | Plot | Listing] = [
        _how(units, word, LeftOutEffects.of(tree, model, nouns), notes["pareto_limit"])
    ]
    if names_outliers:
        blocks.append(_outliers(units, nouns))
    if len(without) and (unnamed := without["without"].isin(secret)).any():
        blocks.append(_unnamed_influence(without[unnamed], word))
        without = without[~unnamed].reset_index(drop=True)
    units = units[units.pop("named")]
    if units.empty:
        return Check({}, blocks)
    tables = {}
    if len(without) and without["without"].ne("").any():
        tables["estimates_without"] = without
        blocks += _influence(without, headlines, word, interval)
    notable = ((units["outlier"] != "") & names_outliers) | (units["method"] != "weighted")
    if len(without):
        notable |= units["unit"].isin(
            without["without"][without["influential"] | without["changes_conclusion"]]
        )
    if notable.any():
        blocks.append(_listing(units[notable], without, headlines, word, names_outliers))
    return Check({"leave_one_out": units if len(units) <= MOST_ROWS else units[notable], **tables}, blocks)


def _named(units: pd.Series, unnamed: int = 0) -> str:
    names = [f"“{unit}”" for unit in units.head(MOST_NAMED)]
    if more := len(units) - len(names) + unnamed:
        names.append(f"{more:,} more" if names else f"{more:,} of them, not named here")
    return numbers.listed(names)


def _among(units: pd.DataFrame) -> str:
    """By name, as far as they may be named."""
    return _named(units["unit"][units["named"]], int((~units["named"]).sum()))


def _unnamed_influence(without: pd.DataFrame, word: str) -> str:
    moving = without["without"][without["influential"] | without["changes_conclusion"]].nunique()
    return PROSE.unnamed_influence(word, moving)


def _how(units: pd.DataFrame, word: str, effects: LeftOutEffects, pareto_limit: float) -> str:
    by_method = {method: _among(some) for method, some in units.groupby("method", observed=True)}
    weighted = (units["method"] == "weighted").sum()
    return PROSE.how(word, effects, len(units), weighted, by_method, pareto_limit, len(units) <= FEWEST)


def _outliers(units: pd.DataFrame, nouns: Nouns) -> str:
    found = {
        side: _among(odd.sort_values(f"p_as_{side}"))
        for side in ("high", "low")
        if len(odd := units[units["outlier"] == side])
    }
    if found:
        return PROSE.outliers(found, nouns, len(units), FALSE_ALARM)
    return PROSE.no_outlier(nouns.unit, all_predicted=units["p_as_low"].notna().all())


def _influence(
    without: pd.DataFrame, headlines: Mapping[str, Tracked], word: str, interval: float
) -> list[str | Plot | Listing]:
    findings = []
    for name, table in without.groupby("name", sort=False):
        headline, whole, rest = headlines[str(name)], table.iloc[0], table.iloc[1:]
        rest = rest.sort_values("shift", key=lambda shift: -shift.abs(), kind="stable")
        influential, flips = (rest["without"][rest[kind]] for kind in ("influential", "changes_conclusion"))
        findings.append(PROSE.influence(headline, whole, rest.iloc[0], influential, flips, _named))

    first = without[without["name"] == without["name"][0]]
    headline, rest = headlines[first["name"][0]], first.iloc[1:]
    drawn = rest.loc[
        rest["shift"].abs().nlargest(MOST_DRAWN if len(rest) <= MOST_DRAWN else 20).index
    ].sort_index()
    plot = Plot(
        "leave_one_out",
        partial(figures.without_each, first.iloc[0], drawn, headline, interval),
        f"The {in_sentence(headline.label)} without each {word} in turn, against that from all the data.",
        PROSE.drawn(findings[0], len(drawn), len(rest)),
    )
    return [plot, *findings[1:]]


def _listing(
    units: pd.DataFrame, without: pd.DataFrame, headlines: Mapping[str, Tracked], word: str, outliers: bool
) -> Listing:
    tail = units[["p_as_low", "p_as_high"]].min(axis=1)
    shown = units.loc[tail.fillna(1).nsmallest(MOST_LISTED).index].sort_index()
    cells = pd.DataFrame(
        {
            capital(word): shown["unit"],
            "Outlier": shown["outlier"].replace("", "no").mask(tail.isna(), numbers.MISSING),
            "Tail probability": tail.map(lambda p: "<0.000001" if p < 1e-6 else numbers.number(p, digits=1)),
            "Pareto k": shown["pareto_k"].map(lambda k: numbers.number(k, 0.1)),
            "Method": shown["method"].astype(str).str.replace("_", " "),
        },
        index=shown.index,
    )
    if len(without):
        first = without[without["name"] == without["name"][0]].set_index("without")
        headline = headlines[first["name"].iloc[0]]
        cells[f"{headline.label} without it"] = [
            headline.worded(first.loc[unit]) if unit in first.index else numbers.MISSING
            for unit in shown["unit"]
        ]
    caption = "Those that are outlying, influential or hard to leave out."
    if not outliers:
        cells, caption = (
            cells.drop(columns=cells.columns[1:3]),
            "Those that are influential or hard to leave out.",
        )
    if len(shown) < len(units):
        caption += f" The {len(shown)} most surprising of {len(units):,}."
    return Listing(cells, caption, "leave_one_out")
