"""The first look at the columns in use: rows that total others, and missing or suppressed values."""

import json
import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import yaml

from ratepool.problems import BadCell, Caution, InputError
from ratepool.reading.body import MOST_LISTED
from ratepool.reading.column import DataColumn
from ratepool.reading.spelling import MARKER, YES_NO, fold
from ratepool.reading.table import Table
from ratepool.reading.totals import total_rows

MISSING = "is missing. Fill it in, or leave such rows out with missing: drop"
NOT_RANDOM = (
    "Suppression is not random: it usually hides the smallest counts. The results describe only the rows "
    "that remain, whose rates may be higher."
)
LIKE_A_MARKER = re.compile(r"\D+|\d+ ?(?:[-–]|to) ?\d+|[>≥]=? ?\d+")
MOST_SUGGESTED = 12


def screen(
    table: Table,
    columns: Sequence[str],
    *,
    counts: Sequence[str] = (),
    labels: Collection[str] = (),
    named_na: Collection[str] = (),
    unused: Mapping[str, np.ndarray] | None = None,
    may_have_totals: bool = True,
) -> None:
    """Refuse or drop the rows that cannot be used as they are.

    Of the `columns`, some hold `counts` and some `labels`. In those of `named_na`, NA is always a name.
    `unused` marks, by column, the rows that do not need their cell in it.
    """
    table.labels = set(map(fold, labels))
    known = [name for name in dict.fromkeys(columns) if table.find(name)]
    spare = {name: table.row_numbers[rows] for name, rows in (unused or {}).items()}
    if may_have_totals:
        _refuse_totals(table, [name for name in counts if name in known])

    missing, suppressed, valued = {}, {}, []
    for name in known:
        column, marked = table[name], _named_markers(table, table[name])
        rest = column.take(~marked)
        if name in counts or (name not in labels and (rest.is_numeric() or rest.is_yes_no())):
            valued.append(name)
            missing[name] = column.missing & ~marked
            usual = column.words_where(MARKER.fullmatch) & (table.source.missing == "drop")
            suppressed[name] = marked | usual
        else:
            is_dropped = table.source.missing == "drop" and name not in named_na  # as in R
            missing[name] = column.where({"", "#N/A", "NA" if is_dropped else ""}.__contains__) & ~marked
            suppressed[name] = marked & ~column.where(re.compile(r"\d").search)  # among bands, <5 is one more
        if name in spare:
            is_needed = ~np.isin(table.row_numbers, spare[name])
            missing[name], suppressed[name] = missing[name] & is_needed, suppressed[name] & is_needed

    whole = table.snapshot()
    hidden = _drop(table, whole, suppressed, "a suppressed value")
    if table.source.missing == "refuse":
        for name, mask in missing.items():
            table.complain(mask[~hidden], name, MISSING)
    else:
        _drop(table, whole, missing, "a missing value")
    if not len(table):
        raise InputError(*table.problems or [f"{table.place}: every row lacks a value in a column in use."])
    if len(table) < len(whole):
        table.before_dropping = whole
        table.notes.append(_dropped(len(whole) - len(table), int(hidden.sum()), len(whole)))
    _suggest_markers(table, valued, counts, spare)


def _named_markers(table: Table, column: DataColumn) -> np.ndarray:
    named = set(map(fold, table.source.suppressed))
    return column.where(lambda text: named and fold(text) in named)


def _drop(table: Table, whole: Table, by_column: dict[str, np.ndarray], cause: str) -> np.ndarray:
    """Leave out the rows that are marked in `whole`, and return which they were."""
    for name, mask in by_column.items():
        if (rows := np.isin(table.row_numbers, whole.row_numbers[mask])).any():
            table.leave_out(rows, f"Dropped for {cause} in '{name}': {table.list_rows(rows)}.")
    return ~np.isin(whole.row_numbers, table.row_numbers)


def _dropped(dropped: int, suppressed: int, rows: int) -> Caution:
    text = f"{dropped:,} of the {rows:,} rows {'was' if dropped == 1 else 'were'} left out"
    if not suppressed:
        return Caution(f"{text} for a missing value.")
    if suppressed == dropped:
        return Caution(f"{text} for a suppressed or unavailable value. {NOT_RANDOM}")
    causes = f"{dropped - suppressed:,} for a missing value and {suppressed:,} for a suppressed one"
    return Caution(f"{text}: {causes}. {NOT_RANDOM}")


def _suggest_markers(
    table: Table, valued: Sequence[str], counts: Sequence[str], spare: Mapping[str, np.ndarray]
) -> None:
    def is_word(text: str) -> bool:
        return text.casefold() not in YES_NO and bool(LIKE_A_MARKER.fullmatch(text) or MARKER.fullmatch(text))

    masks = {
        name: table[name].words_where(is_word if name in counts else MARKER.fullmatch)
        & ~np.isin(table.row_numbers, spare.get(name, []))
        for name in valued
    }
    found = dict.fromkeys(text for name, mask in masks.items() for text in table.text(name)[mask])
    markers = json.dumps([*table.source.suppressed, *list(found)[:MOST_SUGGESTED]], ensure_ascii=False)
    for name, mask in masks.items():
        table.complain(
            mask,
            name,
            f"is not a {'count' if name in counts else 'value'}. If it stands for one that is suppressed or "
            f"unavailable, leave such rows out with suppressed: {markers}",
        )


def _refuse_totals(table: Table, counts: Sequence[str]) -> None:
    parts = [
        table[name].counted("events") for name in counts if "%" not in name or not table.is_numeric(name)
    ]
    parts += [table[name].counted("total") for name in counts if table[name].has_total.any()]
    values = np.array([column.rough_numbers for column in parts]).reshape(len(parts), len(table)).T
    others = table.others(counts)
    if not (totals := total_rows(others, values)).any():
        return
    rows = table.list_rows(totals, MOST_LISTED)
    if table.source.distinct_rows:
        table.notes.append(f"Kept under distinct_rows, though like totals of other rows: {rows}.")
        return
    subject = "this is a total of other rows, whose people"
    if totals.sum() > 1:
        subject = "these are totals of other rows, or divide the same people in another way, so people"
    problem = (
        f"{table.place}, {rows}: {subject} would be counted twice. "
        f"{_way_to_select(others, totals) or 'Delete every total and subtotal'}. "
        "If the rows really count different people, set distinct_rows: true"
    )
    table.problems.append(BadCell(problem))
    table.set_aside(totals)


def _way_to_select(columns: Sequence[DataColumn], totals: np.ndarray) -> str | None:
    """A setting that keeps just the other rows, if a few values of one column mark them."""
    ways = []
    for column in columns:
        kept = np.unique(column.codes[~totals])
        is_few = 0 < len(kept) <= min(MOST_SUGGESTED, (~totals).sum() / 3)
        if (
            column.name
            and is_few
            and all(column.distinct[kept])
            and not np.isin(column.codes[totals], kept).any()
        ):
            ways.append((column.name, column.distinct[kept].tolist()))
    if not ways:
        return None
    name, values = min(ways, key=lambda way: len(way[1]))
    rule = yaml.safe_dump(
        {name: values if values[1:] else values[0]}, default_flow_style=True, allow_unicode=True, width=1000
    )
    return f"Keep the others with select: {rule.strip()}"
