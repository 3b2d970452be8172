"""The tables of a meta-analysis as the columns and lines of its forest plot."""

import math
from collections.abc import Iterator, Mapping
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd

from ratepool.designs.meta.descriptors import Descriptors, symbol
from ratepool.designs.meta.reporting.forest import ForestColumn
from ratepool.designs.meta.reporting.forest_marks import Estimate, ForestLine
from ratepool.designs.meta.reporting.phrases import p_value, studies
from ratepool.designs.meta.reporting.results import Results
from ratepool.designs.meta.reporting.scale import share
from ratepool.reporting import numbers
from ratepool.reporting.numbers import ENDS, capital
from ratepool.reporting.style import wrap

LABEL, RUNNING = 32, 52  # letters in a line


def shows_shrunken(results: Results) -> bool:
    """Not among subgroups, whose studies the model draws towards the overall effect and not their own."""
    return "shrunken_median" in results.tables["studies"] and "subgroups" not in results.tables


def columns(results: Results) -> list[ForestColumn]:
    words, trials, descriptors = results.words, results.data.trials, results.data.descriptors
    listed = naming_columns(descriptors)
    if trials.outcome == "prevalence":
        listed.append(ForestColumn("", "n/N"))
    elif trials.outcome != "estimates":
        holds = {"counts": "n/N", "rates": "n/time", "means": "mean (SD), N"}[trials.outcome]
        for key, arm in (("treated_", words.treated), ("control_", words.control)):
            listed.append(ForestColumn(key, f"{wrap(capital(arm), 14)}\n{holds}"))
    elif np.isfinite(trials.participants).any():
        listed.append(ForestColumn("participants", "N"))
    listed.append(ForestColumn("plot", wrap(words.axis, 30), "plot"))
    if len(trials.studies) > 1:
        listed.append(ForestColumn("weight", "Weight"))
    headings = (
        {"observed": "Observed", "modelled": "Model"} if shows_shrunken(results) else {"observed": "Estimate"}
    )
    listed += [ForestColumn(key, f"{heading}\n({words.level} interval)") for key, heading in headings.items()]
    return listed + bias_columns(descriptors)


def naming_columns(descriptors: Descriptors) -> list[ForestColumn]:
    further = [ForestColumn(f"column_{name}", wrap(name, 14), "text") for name in descriptors.columns]
    return [ForestColumn("label", "Study", "text"), *further]


def bias_columns(descriptors: Descriptors) -> list[ForestColumn]:
    letters = zip(descriptors.judgements, ascii_uppercase, strict=False)
    return [ForestColumn(f"bias_{name}", letter, "symbol") for name, letter in letters]


def describing_cells(descriptors: Descriptors, row: Any) -> dict[str, str]:
    """A study's cells in those columns, from its row in the table of studies."""
    cells = {f"column_{name}": wrap(row[f"column_{name}"], 18) for name in descriptors.columns}
    cells |= {f"bias_{name}": symbol(row[f"bias_{name}"]) or "" for name in descriptors.judgements}
    return {"label": wrap(row["study"], LABEL), **cells}


def bias_key(judgements: pd.DataFrame) -> str:
    if judgements.empty:
        return ""
    domains = "; ".join(
        f"{letter}: {name}" for name, letter in zip(judgements, ascii_uppercase, strict=False)
    )
    used = {text.casefold(): symbol(text) for text in np.unique(judgements.to_numpy()) if symbol(text)}
    meanings = sorted(used.items(), key=lambda item: f"+?{numbers.MINUS}!".index(str(item[1])))
    return f"Risk of bias. {domains}. " + "; ".join(f"({mark}) {text}" for text, mark in meanings) + "."


def study_lines(results: Results) -> dict[int, ForestLine]:
    """By the study's row, in the order that the config asks for."""
    table, fixed, descriptors = results.tables["studies"], results.fixed, results.data.descriptors
    has_model, heaviest = shows_shrunken(results), table["weight"].max()
    arms, lines = _Arms(table), {}
    for at, row in zip(table.index, table.to_dict("records"), strict=True):
        observed = {"median": row["observed"], "lower": row["observed_lower"], "upper": row["observed_upper"]}
        shrunken = {key: row[f"shrunken_{key}"] for key in ENDS} if has_model else None
        is_known = not math.isnan(observed["median"])
        cells = {"weight": _weight(row["weight"]), **describing_cells(descriptors, row), **arms.cells(row)}
        cells["observed"] = fixed.estimate(observed) if is_known else "Not estimable"
        cells["modelled"] = fixed.estimate(shrunken) if shrunken else ""
        is_corrected = row["zero_cell"] and results.words.measure.is_ratio
        seen = ends(observed) if is_known else None
        lines[at] = ForestLine(
            "study", cells, ends(shrunken) if shrunken else None, seen, row["weight"] / heaviest, is_corrected
        )
    own = {"effect": table["observed"], "weight": -table["weight"]}
    return {at: lines[at] for at in in_order(table, descriptors, results.settings.forest.order, own)}


def arranged(results: Results, lines: dict[int, ForestLine]) -> list[ForestLine]:
    """Under their subgroups, or the levels of the only moderator, with a diamond for each."""
    moderators, table, body = results.moderators, results.tables["studies"], list[ForestLine]()
    if "subgroups" in results.tables:
        for row in results.tables["subgroups"].to_dict("records"):
            own = [line for at, line in lines.items() if table["subgroup"][at] == row["subgroup"]]
            body += [
                ForestLine("heading", {"label": wrap(row["subgroup"], RUNNING)}),
                *own,
                *_subtotal(results, row),
            ]
    elif len(moderators.names) == 1 and "moderator_levels" in results.tables:
        (name,), rows = moderators.names, results.tables["moderator_levels"].to_dict("records")
        for level, row in zip(moderators.levels(name), rows, strict=True):
            body.append(ForestLine("heading", {"label": wrap(f"{name}: {row['level']}", RUNNING)}))
            body += [line for at, line in lines.items() if table[f"moderator_{name}"][at] == level]
            body.append(_pooled(results, f"Pooled, {studies(row['studies'])}", row, {}))
    return body or list(lines.values())


def closing_lines(results: Results) -> list[ForestLine]:
    words, totals, pooled = results.words, results.row("totals"), results.estimate(results.name)
    cells = _Arms(results.tables["studies"]).cells(totals) | {"weight": _weight(1)}
    if totals["studies"] == 1:
        return [_pooled(results, f"With the prior{words.at_baseline}", pooled, {})]
    label = f"Pooled{words.at}" if words.at else f"All {studies(totals['studies'])}"
    lines = [_pooled(results, label + words.at_baseline, pooled, cells)]
    if words.varies:
        prediction, model = results.row("prediction_interval"), results.row("methods_compared")
        cells = {
            "label": "Prediction interval",
            _estimate_column(results): f"({results.fixed.span(prediction)})",
        }
        lines.append(ForestLine("prediction", cells, ends(prediction)))
        lines.append(
            _variation(results, results.estimate("tau"), model["i_squared"], is_remaining=bool(words.at))
        )
    if "subgroup_test" in results.tables:
        test = p_value(results.row("subgroup_test")["tail_probability"], "tail probability")
        lines.append(ForestLine("note", {"label": f"Subgroup differences: {test}"}))
    return lines


def cumulative_lines(results: Results) -> Iterator[ForestLine]:
    for row in results.tables["cumulative"].to_dict("records"):
        is_known = not math.isnan(row["median"])
        cells = {"label": str(row["year"]), "studies": numbers.count(row["studies"])}
        cells["participants"] = "" if pd.isna(row.get("participants")) else numbers.count(row["participants"])
        cells["modelled"] = results.fixed.estimate(row) if is_known else "Not estimable"
        yield ForestLine("study", cells, ends(row) if is_known else None)


class _Arms:
    """Writes a study's or a total's own figures. Measurements get the decimals that most of the file has."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.decimals = {
            key: _decimals(table.filter(regex=f"^(control|treated)_{key}$").to_numpy(float))
            for key in ("mean", "sd", "time")
        }

    def cells(self, row: Any) -> dict[str, str]:
        def figure(arm: str, key: str) -> str:
            value = row.get(arm + key)
            if pd.isna(value):
                return ""
            return f"{value:,.{self.decimals.get(key, 0)}f}".replace("-", numbers.MINUS)

        cells = {"participants": figure("", "participants")}
        for arm in ("", "treated_", "control_"):
            events, size = figure(arm, "events"), figure(arm, "total") or figure(arm, "time")
            if figure(arm, "mean"):
                cells[arm] = f"{figure(arm, 'mean')} ({figure(arm, 'sd')}), {size}"
            else:
                cells[arm] = f"{events}/{size}" if events else size
        return cells


def _decimals(values: np.ndarray) -> int:
    """Those that the values have, up to three digits of a middling one."""
    values = np.abs(values[np.isfinite(values) & (values != 0)])
    if not values.size:
        return 0
    most = max(0, 2 - math.floor(math.log10(np.median(values))))
    return next((at for at in range(most) if np.allclose(values, values.round(at), rtol=1e-9, atol=0)), most)


def in_order(
    table: pd.DataFrame, descriptors: Descriptors, order: str, own: Mapping[str, pd.Series]
) -> pd.Index:
    """The rows of a table of studies. `own` has what to sort on for the orders that a design defines."""
    keys: dict[str, Any] = {
        "file": table.index,
        "name": table["study"].str.casefold(),
        "year": descriptors.years,
        **own,
    }
    return pd.Series(keys.get(order, descriptors.order), table.index).sort_values(kind="stable").index


def _subtotal(results: Results, row: dict[str, Any]) -> Iterator[ForestLine]:
    """One study is its own estimate, and needs none."""
    if row["studies"] == 1:
        return
    cells = _Arms(results.tables["studies"]).cells(row) | {"weight": _weight(row["weight"])}
    yield _pooled(results, f"Subtotal, {studies(row['studies'])}", row, cells)
    if not pd.isna(row.get("tau_median")):
        yield _variation(results, {key: row[f"tau_{key}"] for key in ENDS}, row["i_squared"])


def _pooled(results: Results, label: str, row: Any, cells: dict[str, str]) -> ForestLine:
    is_known = not math.isnan(row["median"])
    text = results.fixed.estimate(row) if is_known else "Not estimable"
    cells = cells | {"label": wrap(label, LABEL - 6), _estimate_column(results): text}
    return ForestLine("pooled", cells, ends(row) if is_known else None)


def _variation(results: Results, tau: Any, i_squared: float, is_remaining: bool = False) -> ForestLine:
    text = f"{'Remaining tau' if is_remaining else 'Tau'} {results.fixed_tau.estimate(tau)}"
    if not math.isnan(i_squared):
        text += f"; I² {share(i_squared)}"
    return ForestLine("note", {"label": text})


def _estimate_column(results: Results) -> str:
    return "modelled" if shows_shrunken(results) else "observed"


def _weight(weight: float) -> str:
    return f"{100 * weight:.1f}%"


def ends(row: Any) -> Estimate:
    return row["median"], row["lower"], row["upper"]
