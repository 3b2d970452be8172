"""A file with a row per arm, or a row per study with numbered arms, as a table with a row per arm."""

import re
from collections.abc import Sequence

import numpy as np

from ratepool.arrays import Floats, Mask
from ratepool.designs.meta.rows import name_rows, part_of, screen_columns
from ratepool.designs.meta.values import COUNTED, Columns, columns_in, read_arm
from ratepool.designs.network.settings import NUMBER, Settings
from ratepool.formula.counts import perhaps_columns
from ratepool.problems import InputError, Mistake
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table, read_table

ROW, PLACE = "<row>", "<place>"  # columns that stacking adds: a name for each study, and where each arm was


def read_arms(settings: Settings, moderators: Sequence[str]) -> tuple[Table, dict[str, Floats]]:
    """The table, whose label column or else ROW names the studies; and the results by their config keys."""
    arms = settings.arms
    keys = {"treatment": arms.treatment, **arms.columns}
    named = [name for text in _numbered(keys, "1").values() for name in perhaps_columns(text)]
    of_arms = {
        key: rule for key, rule in settings.select.items() if arms.are_numbered and key == arms.treatment
    }
    of_rows = {key: rule for key, rule in settings.select.items() if key not in of_arms}
    wanted = [*named, *settings.study_columns, *moderators]
    table = read_table(settings.model_copy(update={"select": of_rows}), wanted)
    if settings.study:
        name_rows(table, settings.study_columns)
    slots = [_numbered(keys, number) for number in _numbers(table, keys)]
    _screen(table, settings, slots, moderators)
    if not all(name in table for name in [*settings.study_columns, *columns_in(table, slots)]):
        table.raise_problems()
    if not arms.are_numbered:
        return table, _results(table, keys)

    used = _used(table, slots)
    parts = [(part_of(table, rows), slot) for rows, slot in zip(used, slots, strict=True)]
    results = [_results(part, slot) for part, slot in parts]
    names = np.concatenate([part.text(slot["treatment"]) for part, slot in parts])
    rows = np.nonzero(used)[1]
    order = np.argsort(rows, kind="stable")
    long = table.only(rows[order])
    long.add_column(arms.treatment, names[order].tolist())
    long.add_column(PLACE, order.astype(str).tolist())
    long.add_column(ROW, [f"row {number}" for number in long.row_numbers])
    long.select(of_arms)
    kept = long.text(PLACE).astype(int)
    return long, {key: np.concatenate([each[key] for each in results])[kept] for key in arms.columns}


def numbers_in(columns: Sequence[str], pattern: str) -> list[str]:
    """What stands for <arm> in the columns that match, in order."""
    before, _, after = map(re.escape, fold(pattern).partition(NUMBER))
    regex = re.compile(rf"^{before}(\d+){after}$")
    return sorted({number for name in columns for number in regex.findall(fold(name))}, key=int)


def pattern_of(column: str) -> str:
    """A name with its last number as <arm>."""
    return re.sub(r"\d+(?=\D*$)", NUMBER, column)


def _numbers(table: Table, keys: Columns) -> list[str]:
    """A row per arm has one set of columns, with no number."""
    if NUMBER in (treatment := keys["treatment"]):
        if numbers_in(table.columns, treatment)[1:]:
            # Results with no column of treatments must not go unread.
            found = {
                number
                for text in keys.values()
                for number in numbers_in(table.columns, text)
                if NUMBER in text
            }
            return sorted(found, key=int)
        raise InputError(
            Mistake(
                f"arms: {table.place} needs a column such as '{treatment.replace(NUMBER, '1')}' for each of "
                f"two arms or more. It has {', '.join(table.columns)}."
            )
        )
    for pattern in map(pattern_of, table.columns):
        if NUMBER not in pattern or len(numbers_in(table.columns, pattern)) < 2:
            continue
        is_its_stem = treatment not in table and fold(pattern).startswith(fold(treatment))
        if is_its_stem or pattern == pattern_of(treatment):
            raise InputError(
                Mistake(
                    f"arms: {table.place} has numbered arms side by side. Write {NUMBER} for the number in "
                    f'each column\'s name, as in treatment: "{pattern}"'
                )
            )
    return [""]


def _numbered(keys: Columns, number: str) -> dict[str, str]:
    return {key: text.replace(NUMBER, number) for key, text in keys.items()}


def _used(table: Table, slots: list[dict[str, str]]) -> Mask:
    """Slots x rows: the arms that each study has. BUGS files fill the sizes of the others with a stand-in."""
    telling = [columns_in(table, [slot], ["treatment", "events", "mean"]) for slot in slots]
    used = ~np.array([np.all([table[name].missing for name in names], axis=0) for names in telling])
    used[0] |= ~used.any(axis=0)  # so that a study with none is reported
    return used


def _screen(table: Table, settings: Settings, slots: list[dict[str, str]], moderators: Sequence[str]) -> None:
    labels, unused = [*settings.study_columns, *(slot["treatment"] for slot in slots)], dict[str, Mask]()
    for slot, is_used in zip(slots, _used(table, slots), strict=True):
        for name in columns_in(table, [slot]):
            unused[name] = unused.get(name, True) & ~is_used
    results, counted = columns_in(table, slots), columns_in(table, slots, COUNTED)
    screen_columns(table, settings.factors, labels, results, counted, moderators, unused)


def _results(table: Table, slot: Columns) -> dict[str, Floats]:
    values = read_arm(table, {key: text for key, text in slot.items() if key != "treatment"})
    if "sd" in values:
        sd, total = (columns_in(table, [slot], [key])[0] for key in ("sd", "total"))
        no_spread = "leaves the arm no spread, and so no standard error."
        table.complain((values["sd"] == 0) & (values["total"] > 1), sd, no_spread)
        table.complain(values["total"] == 1, total, "is too few participants for a standard deviation.")
    return values
