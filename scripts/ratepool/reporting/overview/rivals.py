"""Variants that are other models of the same counts, ranked by how well they predict what was left out."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from ratepool.parts import RIVAL_KEYS
from ratepool.problems import InputError
from ratepool.reporting.comparison import CLEAR, SMALL_DIFFERENCE, compare, obstacles, units_left_out
from ratepool.reporting.numbers import MINUS, MISSING
from ratepool.reporting.overview import Addition, Cell, Finished
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "rivals")
FEW_UNITS = 100  # below which the standard error tends to be too small


@dataclass(frozen=True)
class Held(Finished):
    """A part whose draws are in memory, and in no folder."""

    tree: xr.DataTree


def compare_rivals(families: Sequence[Sequence[Finished]]) -> Addition:
    """Each family is a main analysis and then its variants."""
    findings, tables, listed, apart = [], [], [], []
    for main, *variants in filter(None, families):
        rivals = [variant for variant in variants if _model(variant) != _model(main)]
        if main.variant or not rivals:
            continue
        table, units, problems = _ranked(main, rivals)
        apart += problems
        if table is not None:
            by_name = {part.name: part for part in (main, *rivals)}
            findings.append((main.name, PROSE.finding(table.to_dict("records"), units, FEW_UNITS)))
            listed += [_cells(row, by_name[row["part"]]) for row in table.to_dict("records")]
            tables.append(table)
    if not tables:
        return Addition(sections=[Section("Rival models", list(apart))] if apart else [])
    every = pd.concat(tables, ignore_index=True)
    listing = Listing(pd.DataFrame(listed), PROSE.caption(SMALL_DIFFERENCE, CLEAR), "comparison")
    blocks: list[str | Plot | Listing] = [PROSE.method(), listing]
    if len(findings) == 1:
        answer = findings[0][1]
    else:
        answer = PROSE.over_parts(len(findings), _beaten(every))
        blocks += [PROSE.of_part(name, finding) for name, finding in findings]
    return Addition([answer], [Section("Rival models", [*blocks, *apart])], {"comparison": every})


def _model(part: Finished) -> list[str]:
    return [str(value) for key in RIVAL_KEYS if (value := getattr(part.settings, key, None))]


def _ranked(main: Finished, rivals: list[Finished]) -> tuple[pd.DataFrame | None, str, list[str]]:
    """The table, the units that were left out, and why any rival is not in it."""
    with ExitStack() as files:
        trees = {part.name: files.enter_context(_opened(part)) for part in (main, *rivals)}
        problems = []
        for rival in rivals:
            failed = [PROSE.failed(part.name) for part in (main, rival) if part.verdict == "fail"]
            if found := failed or obstacles({name: trees[name] for name in (main.name, rival.name)}):
                problems += found
                del trees[rival.name]
        problems = list(dict.fromkeys(problems))
        if len(trees) < 2:
            return None, "", problems
        try:
            table = compare(trees).rename_axis("part").reset_index()
        except InputError as error:
            return None, "", [*problems, *(PROSE.of_part(main.name, text) for text in error.problems)]
        units = units_left_out(trees[main.name])
    table.insert(1, "main", main.name)
    return table, units, problems


def _opened(part: Finished) -> AbstractContextManager[xr.DataTree]:
    if isinstance(part, Held):
        return nullcontext(part.tree)
    return xr.open_datatree(part.folder / "posterior.nc", engine="h5netcdf")


def _beaten(table: pd.DataFrame) -> list[str]:
    """The main analyses that a rival clearly beats."""
    return table["main"][(table["part"] == table["main"]) & (table["standing"] == "worse")].tolist()


def _cells(row: dict, part: Finished) -> dict[str, str | Cell]:
    is_best = row["standing"] == "best"
    return {
        "Analysis": Cell(part.name, part.link),
        "Model": "; ".join(_model(part)) or MISSING,
        "elpd": _figure(row["elpd"]),
        "Difference": MISSING if is_best else _figure(row["elpd_diff"]),
        "SE": MISSING if is_best else _figure(row["se_diff"]),
        "Predicts": PROSE.standing(row["standing"]),
    }


def _figure(value: float) -> str:
    return f"{round(value, 1) + 0.0:,.1f}".replace("-", MINUS)
