"""How the rows of two runs differ: by label and value or, for individuals, by count and row number."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ratepool.reading.skipped import rows_text
from ratepool.reporting.numbers import count, listed
from ratepool.workflow.files import RESULTS
from ratepool.workflow.history import Summary
from ratepool.workflow.kept_rows import PUBLIC, KeptRows, read_rows

MOST_ROWS_LISTED = 200  # of each sort of change
MOST_ALIGNED = 20_000_000_000  # rows times changes
FEWEST_CHANGED = 5  # individuals, for the move of an estimate to be shown


def row_changes(before: Summary, now: Summary, folder: Path) -> list[str]:
    """`folder` is the results folder that `before` came from."""
    if before["rows_file"] == now["rows_file"]:
        return []
    old, new = read_rows(folder, before), read_rows(RESULTS, now)
    if old is None or new is None:
        return [
            f"Rows: {before['rows']:,} before and {now['rows']:,} now. Their changes cannot be listed, "
            "since the kept copy is missing or damaged."
        ]
    shared = [name for name in new.columns if name in old.columns]
    compare = _by_number if old.is_private or new.is_private else _by_label
    lines = compare(old, new, shared)
    lines += [f"Column now used: {name}" for name in new.columns if name not in shared]
    lines += [f"Column no longer used: {name}" for name in old.columns if name not in shared]
    is_same = (old.columns, old.cells) == (new.columns, new.cells)
    return lines if lines or is_same else ["The same rows or columns are in another order."]


def few_people_changed(before: Summary, now: Summary, folder: Path) -> bool:
    """Whether the move of an estimate between these runs could give away the outcome of a row."""
    if before["rows_file"] == now["rows_file"] or (PUBLIC / now["rows_file"]).exists():
        return False
    if growth := abs(now["rows"] - before["rows"]):
        return growth < FEWEST_CHANGED
    old, new = read_rows(folder, before), read_rows(RESULTS, now)
    if old is None or new is None:
        return True
    shared = [name for name in new.columns if name in old.columns]
    edited = (Counter(_cells(new, shared)) - Counter(_cells(old, shared))).total()
    return 0 < edited < FEWEST_CHANGED


def _cells(rows: KeptRows, columns: list[str]) -> list[tuple[str, ...]]:
    if columns == rows.columns:
        return rows.cells
    places = [rows.columns.index(name) for name in columns]
    return [tuple(line[place] for place in places) for line in rows.cells]


def _by_label(old: KeptRows, new: KeptRows, shared: list[str]) -> list[str]:
    earlier, later = (dict(zip(rows.labels, _cells(rows, shared), strict=True)) for rows in (old, new))

    def edits(label: str) -> str:
        cells = zip(shared, earlier[label], later[label], strict=True)
        return listed(f"{name} from {first} to {second}" for name, first, second in cells if first != second)

    def values(rows: KeptRows) -> Callable[[str], str]:
        by_label = dict(zip(rows.labels, rows.cells, strict=True))
        return lambda label: ", ".join(
            cell for cell in map(" ".join, zip(rows.columns, by_label[label], strict=True)) if cell != label
        )

    lines = []
    for verb, labels, describe in [
        ("added", [label for label in later if label not in earlier], values(new)),
        ("removed", [label for label in earlier if label not in later], values(old)),
        ("edited", [label for label in later if earlier.get(label, later[label]) != later[label]], edits),
    ]:
        lines += [f"Row {verb}: {label} ({describe(label)})" for label in labels[:MOST_ROWS_LISTED]]
        if rest := len(labels[MOST_ROWS_LISTED:]):
            lines.append(f"And {count(rest, 'more row')} {verb}.")
    return lines


def _by_number(old: KeptRows, new: KeptRows, shared: list[str]) -> list[str]:
    """The fewest edits that turn the old rows into the new. No value is shown."""
    kinds: dict[tuple[str, ...], int] = {}
    earlier, later = (
        [kinds.setdefault(line, len(kinds)) for line in _cells(rows, shared)] for rows in (old, new)
    )
    added, removed = (Counter(later) - Counter(earlier)).total(), (Counter(earlier) - Counter(later)).total()
    if earlier == later or (not added and not removed and _distance(earlier, later, 10) > 10):
        return []
    limit = min(MOST_ALIGNED // max(len(earlier), len(later)), 10 * (added + removed) + 100)
    if (distance := _distance(earlier, later, limit)) > limit:
        return [f"{count(added, 'row')} new and {removed:,} gone, an edited row counting as one of each."]
    steps = Levenshtein.editops(earlier, later, score_hint=distance)
    lines = []
    for verb, labels, place in [
        ("added", [new.labels[step.dest_pos] for step in steps if step.tag == "insert"], ""),
        (
            "removed",
            [old.labels[step.src_pos] for step in steps if step.tag == "delete"],
            " of the file as it was",
        ),
        ("edited", [new.labels[step.dest_pos] for step in steps if step.tag == "replace"], ""),
    ]:
        if labels:
            is_numbered = all(label.isdecimal() for label in labels)
            numbers = f": {rows_text(list(map(int, labels)), MOST_ROWS_LISTED)}{place}" if is_numbered else ""
            lines.append(f"{count(len(labels), 'row')} {verb}{numbers}.")
    return lines


def _distance(earlier: list[int], later: list[int], limit: int) -> int:
    return Levenshtein.distance(earlier, later, score_cutoff=limit)
