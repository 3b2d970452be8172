"""An audit's overview: its units against its indicators or periods, with their flags."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from ratepool.designs.rates.formula import read_formula
from ratepool.designs.rates.reporting.words import inner_names, unit_nouns
from ratepool.designs.rates.settings import Settings
from ratepool.parts import spoken
from ratepool.reporting import numbers
from ratepool.reporting.overview import Addition, Finished, PartResult, Unfinished
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Cell, Listing, Plot, Section

PROSE = Prose(__file__, "overview")
RATES = ["standardised_median", "standardised_lower", "standardised_upper"]
COLUMNS = ["grouping", "unit", "label", *RATES, "flag"]
SIDES = {"bad": {"high": "worse", "low": "better"}, "good": {"high": "better", "low": "worse"}}
MOST_COLUMNS = 6  # of parts in one table, to fit a printed page
MOST_UNITS = 60  # in one table; beyond this it has the flagged ones alone
MOST_FLAGGED = 200
MOST_NAMED = 10


def overview(parts: Sequence[PartResult], settings: Settings) -> Addition | None:
    mains = [part for part in parts if not isinstance(part, Unfinished) and part.values and not part.variant]
    found = [table for part in mains if (table := _units(part)) is not None]
    if not found:
        return None
    flags = pd.concat(found, ignore_index=True)
    headings = {part.name: spoken(part.name, part.values) for part in mains}
    nested = inner_names(flags["grouping"].unique().tolist())
    blocks: list[str | Plot | Listing] = [PROSE.reading(len(found))]
    answer = []
    for grouping, table in flags.groupby("grouping", sort=False):
        noun = unit_nouns(settings.labels, str(grouping), nested)
        flagged = _flagged(table.assign(part=table["part"].map(headings)))
        answer.append(PROSE.answer(noun, table["unit"].nunique(), table["part"].nunique(), *flagged))
        blocks += _listings(table, mains, noun)
    if withheld := (flags["flag"] == "").sum():
        answer.append(PROSE.withheld(withheld))
    if unjudged := len(mains) - len(found):
        answer.append(PROSE.unjudged(unjudged))
    return Addition(answer, [Section("Who stands out", blocks)], {"flags": flags})


def _units(part: Finished) -> pd.DataFrame | None:
    """Its rows of flags.csv. None for a part that judges no unit."""
    table = part.table("units")
    if table is None:
        return None
    table = table.reindex(columns=COLUMNS)
    flags = table["flag"].astype(object)
    is_judged = flags.map(lambda flag: isinstance(flag, str) and flag.startswith(("alarm", "alert", "none")))
    if not is_judged.any():
        return None
    table["flag"] = flags.where(is_judged, "")
    table["label"] = table["label"].astype(object).fillna(table["unit"])
    table[RATES] = table[RATES].apply(pd.to_numeric, errors="coerce")  # a suppressed cell may hold a marker
    sides = SIDES.get(getattr(part.settings, "event_is", None) or "", {})
    table["direction"] = [sides.get(flag.partition("_")[2], "") for flag in table["flag"]]
    table.insert(0, "part", part.name)
    return table


def _side(flag: str, direction: str) -> str:
    return direction or flag.partition("_")[2]


def _flagged(table: pd.DataFrame) -> tuple[list[tuple[str, dict[str, list[str]]]], int, int]:
    """The first units with an alarm, each with its parts by side; how many have one; and only alerts."""
    alarms = table[table["flag"].str.startswith("alarm")]
    alerted = set(table["unit"][table["flag"].str.startswith("alert")]) - set(alarms["unit"])
    units = []
    for _, rows in alarms.groupby("unit", sort=False):
        sides: dict[str, list[str]] = {}
        for part, flag, direction in rows[["part", "flag", "direction"]].to_numpy():
            sides.setdefault(_side(flag, direction), []).append(part)
        units.append((rows["label"].iloc[0], sides))
    units.sort(key=lambda unit: (set(unit[1]) == {"better"}, -sum(map(len, unit[1].values()))))
    return units[:MOST_NAMED], len(units), len(alerted)


def _listings(table: pd.DataFrame, parts: Sequence[Finished], noun: tuple[str, str]) -> Iterator[Listing]:
    """The last column of `each` runs across. Each value of the others has tables of its own."""
    by_part = {name: rows.set_index("unit") for name, rows in table.groupby("part", sort=False)}
    panels: dict[str, list[Finished]] = {}
    for part in parts:
        if part.name in by_part:
            panels.setdefault(", ".join(list(part.values.values())[:-1]), []).append(part)
    for panel, members in panels.items():
        rows = table[table["part"].isin([part.name for part in members])]
        labels, total = _shown_units(rows), rows["unit"].nunique()
        width = math.ceil(len(members) / math.ceil(len(members) / MOST_COLUMNS))
        for start in range(0, len(members) if len(labels) else 0, width):
            cells = pd.DataFrame({noun[0]: labels.to_numpy()})
            for part in members[start : start + width]:
                heading, column = _column(part, by_part[part.name], labels.index)
                cells.insert(cells.shape[1], heading, column, allow_duplicates=True)
            across = list(members[0].values)[-1]
            yield Listing(cells, PROSE.caption(panel, noun, across, len(labels), total), "flags")


def _shown_units(rows: pd.DataFrame) -> pd.Series:
    """Labels by unit: those with most alarms first, then most alerts, then as in the file."""
    marked = rows.assign(
        alarms=rows["flag"].str.startswith("alarm"), alerts=rows["flag"].str.startswith("alert")
    )
    units = marked.groupby("unit", sort=False).agg({"label": "first", "alarms": "sum", "alerts": "sum"})
    units = units.sort_values(["alarms", "alerts"], ascending=False, kind="stable")
    if len(units) > MOST_UNITS:
        units = units[units["alarms"] + units["alerts"] > 0].head(MOST_FLAGGED)
    return units["label"]


def _column(part: Finished, rows: pd.DataFrame, units: pd.Index) -> tuple[str, list[Cell]]:
    usual = rows["standardised_median"].median()
    per, is_percent = _scale(part, usual)
    decimals = max(1, 1 - math.floor(math.log10(per * usual))) if usual > 0 else 1
    cells = []
    for unit in units:
        if unit not in rows.index:
            cells.append(Cell(numbers.MISSING))
            continue
        rate, flag, direction = rows.loc[unit, ["standardised_median", "flag", "direction"]]
        text = "withheld" if math.isnan(rate) else f"{per * rate:,.{decimals}f}{'%' if is_percent else ''}"
        if flag in ("", "none"):
            cells.append(Cell(text if flag or math.isnan(rate) else f"{text} (not judged)"))
            continue
        tier = flag.partition("_")[0]
        tone = "pass" if direction == "better" else "fail" if tier == "alarm" else "caution"
        cells.append(Cell(f"{text} ({tier}, {_side(flag, direction)})", tone=tone))
    column, value = list(part.values.items())[-1]
    heading = spoken(value, {column: value})
    if part.title and len(part.values) == 1:
        heading = part.title
    return heading if is_percent or per == 1 else f"{heading}, per {per:,}", cells


def _scale(part: Finished, usual: float) -> tuple[int, bool]:
    """The trials or exposure that rates are given per, and whether they are percentages."""
    settings = part.settings
    assert isinstance(settings, Settings)
    if settings.per:
        return settings.per, False
    if read_formula(settings.formula, settings.family)[1].link.bounded:
        return 100, True
    return 10 ** math.ceil(-math.log10(usual)) if 0 < usual < 0.1 else 1, False
