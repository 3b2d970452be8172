"""The changes of an entry's parts as one change, which stays short however many they are."""

from collections import defaultdict
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path

from ratepool.reporting.numbers import count, listed
from ratepool.workflow.changes import Change, Move, compare_one
from ratepool.workflow.files import is_part
from ratepool.workflow.history import Summary

MOST_NAMED = 8  # parts in one line
MOST_IN_FULL = 3  # parts that moved, for all their headlines to be shown and not only the first
MOST_LINES = 200
MOST_MOVES = 50


def compare(before: dict[str, Summary], now: dict[str, Summary | None], folder: Path) -> list[Change]:
    """A Change for each entry that has one. `folder` is the results folder that `before` came from."""
    changes = []
    for name in filterfalse(is_part, now):
        old, new = before.get(name), now[name]
        if not old or not new or not ("parts" in old or "parts" in new):
            changes.append(compare_one(name, old, new, folder))
        elif "parts" not in old:
            changes.append(Change(name, inputs=["This analysis now has parts, so it cannot be compared."]))
        elif "parts" not in new:
            changes.append(
                Change(name, inputs=["This analysis no longer has parts, so it cannot be compared."])
            )
        else:
            changes.append(_compare_parts(name, before, now, folder))
    removed = [name for name in before if not is_part(name) and name not in now]
    changes += [Change(name, inputs=["This analysis was removed."]) for name in removed]
    return [change for change in changes if not change.is_empty]


def _compare_parts(
    name: str, before: dict[str, Summary], now: dict[str, Summary | None], folder: Path
) -> Change:
    old, new = ({slot["name"]: slot for slot in entry["parts"]} for entry in (before[name], now[name] or {}))
    changes, unchanged = [], 0
    for part, slot in new.items():
        earlier = before.get(old[part]["folder"]) if part in old else None
        if slot["reason"] and earlier:
            change = Change(part, flips=[f"It is no longer analysed. {slot['reason']}"])
        elif slot["reason"]:
            change = Change(part, inputs=[] if part in old else ["It is new, and cannot be analysed."])
        else:
            change = compare_one(part, earlier, now[slot["folder"]], folder)
        if not change.is_empty:
            changes.append(change)
        else:
            unchanged += 1
    changes += [Change(part, inputs=["This analysis was removed."]) for part in old if part not in new]
    inputs = _by_line({change.name: change.inputs for change in changes}, len(new))
    moves, left_out = _moves([change for change in changes if change.moves])
    if changes and unchanged:
        inputs.append(f"No change in {count(unchanged, 'other part')}.")
    flips = _by_line({change.name: change.flips for change in changes}, len(new))
    return Change(name, flips, inputs + left_out, moves)


def _by_line(lines: dict[str, list[str]], total: int) -> list[str]:
    """Each line once, after the parts that it is true of."""
    parts = defaultdict[str, list[str]](list)
    for part, own in lines.items():
        for line in own:
            parts[line].append(part)
    merged = [f"{_named(names, total)}: {line}" for line, names in parts.items()]
    rest = len(merged[MOST_LINES:])
    return [*merged[:MOST_LINES], f"And {count(rest, 'more change')}."] if rest else merged


def _named(names: list[str], total: int) -> str:
    quoted = [f"“{name}”" for name in names[:MOST_NAMED]]
    if len(names) == 1:
        return f"Part {quoted[0]}"
    if len(names) <= MOST_NAMED:
        return f"Parts {listed(quoted)}"
    return f"{total:,} parts" if len(names) == total else f"{len(names):,} parts, among them {listed(quoted)}"


def _moves(changes: list[Change]) -> tuple[list[Move], list[str]]:
    """The moves to show, and a line on any that are left out."""
    is_brief = len(changes) > MOST_IN_FULL
    moves = [
        replace(move, label=f"{change.name}: {move.label}")
        for change in changes
        for move in (change.moves[:1] if is_brief else change.moves)
    ]
    if len(moves) <= MOST_MOVES:
        return moves, ["The table has each part's first estimate alone."] if is_brief else []
    beyond = [move for move in moves if move.beyond_error != "no"]
    line = f"The first estimate stayed within Monte Carlo error in {count(len(moves) - len(beyond), 'part')}."
    if beyond:
        line += f" The table has {len(beyond[:MOST_MOVES]):,} of the {len(beyond):,} others."
    return beyond[:MOST_MOVES], [line]
