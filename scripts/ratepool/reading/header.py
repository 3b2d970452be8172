"""Finding the header among title rows, and its names where it has several rows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ratepool.reading.spelling import Row, filled, filled_width, fold, is_figure, is_value, tidy

SAMPLE_ROWS = 150  # the header is among these
ROWS_COMPARED = 30
MOST_HEADER_ROWS = 3
LETTERS = ("y", "n", "t", "f")  # yes and no, but also the names of columns


@dataclass(frozen=True)
class Header:
    rows: range  # positions in the file
    names: list[str]
    valued: frozenset[int]  # the columns that hold numbers, or yes and no
    matches: int  # how many of the wanted names it has
    plausibility: tuple[float, ...]  # for choosing among ways of splitting the same text

    def fits(self, row: Row) -> bool:
        """Whether a row looks like data: of this table or, being mostly figures, of any."""
        cells, width = filled(row), sum(map(bool, self.names))
        figures = sum(map(is_figure, cells.values()))
        if figures >= 2 and 2 * figures > len(cells):
            return True
        if not self.valued:
            return len(cells) >= width > 1
        in_place = sum(is_value(cells[column]) for column in self.valued & cells.keys())
        return in_place >= max(min(2, len(self.valued)), len(self.valued) / 2) and 2 * len(cells) >= width


NO_HEADER = Header(range(0), [], frozenset(), 0, ())  # a DataFrame's names are in no row


def find_header(rows: Sequence[Row], wanted: Sequence[str], stated: int | None = None) -> Header:
    """The row with most of the wanted names and, failing that, with most words standing over values.

    `stated` is the row's number, where the user has given it.
    """
    start = (stated or 1) - 1
    cells = {
        index: found
        for index, row in enumerate(rows[start : start + SAMPLE_ROWS], start)
        if (found := filled(row))
    }
    values = {index: {at for at, text in row.items() if is_value(text)} for index, row in cells.items()}
    with_figures = {index for index, row in cells.items() if any(map(is_figure, row.values()))}
    names_wanted, order = set(map(fold, wanted)), list(cells)

    candidates, valued_above = [], 0
    for place, index in enumerate(order[:1] if stated else order):
        following = order[place + 1 :][:ROWS_COMPARED]
        width = filled_width(rows[index])
        below = [other for other in following if 2 * len(rows[other]) > width]
        below = [other for other in below if other in with_figures] or below  # without any further headers
        times_filled = Counter(at for other in below for at in cells[other])
        times_valued = Counter(at for other in below for at in values[other])
        valued = frozenset(at for at, times in times_valued.items() if 2 * times > times_filled[at])

        ways = [*_under_headings(rows, index), _names(rows, index)]
        first, names = max(ways, key=lambda way: len(names_wanted & set(map(fold, way[1]))))
        figures = {at for at in values[index] if cells[index][at].casefold() not in LETTERS}
        words = {at for at, name in enumerate(names) if name} - figures
        matches = len(names_wanted & set(map(fold, names))) if below or not following else 0
        headed = max(len(words & times_valued.keys()) - len(figures), 0)
        # Of two such rows with no data between, the upper is a title. With no values, the first is it.
        rank = (
            matches,
            headed,
            0 if headed else len(words),
            -len(figures),
            -valued_above,
            not _repeated(names),
            index if headed else -index,
        )
        alike = [
            len(rows[other]) == len(rows[index]) or filled_width(rows[other]) == width for other in following
        ]
        share = sum(alike) / max(len(alike), 1)
        plausibility = (
            matches,
            matches > 0 and share > 0.5,
            headed > 0,
            width > 1,
            share > 0.5,
            share if matches else 0,  # split at spaces, a title may hold the wanted names too
            headed,
            share,
        )
        candidates.append((rank, Header(range(first, index + 1), names, valued, matches, plausibility)))
        valued_above += bool(values[index] & valued)
    nothing = Header(range(start, start + 1), [], frozenset(), 0, ())
    return max(candidates, key=lambda candidate: candidate[0])[1] if candidates else nothing


def _names(rows: Sequence[Row], last: int) -> tuple[int, list[str]]:
    """The header's first row and its names. A name that repeats or is blank takes the heading above it."""
    own = [" ".join(tidy(cell).split()) for cell in rows[last]]
    names = own
    for index in range(last - 1, max(last - MOST_HEADER_ROWS, -1), -1):
        above, repeated = filled(rows[index]), _repeated(names)
        if not repeated or not above:
            break
        if len(set(above.values())) == len(own) and own[0] not in ("", above.get(0)):
            break  # a whole header, over a row of data
        heading, joined = "", []
        for at, name in enumerate(names + [""] * (max(above) + 1 - len(names))):
            text = " ".join(above.get(at, "").split())
            if text:  # as a merged cell does, it spans the columns up to the next
                heading = text if at and name and name != text else ""
            if name in repeated and not heading:
                return last, own  # the headings do not start at their first columns
            joined.append(f"{heading} {name}" if name in repeated else name or text)
        names = joined
        if not _repeated(names):
            return index, names
    return last, own


def _under_headings(rows: Sequence[Row], last: int) -> Iterator[tuple[int, list[str]]]:
    """The same, where headings such as two arms' stand over blocks of equal width with different names."""
    own = [" ".join(tidy(cell).split()) for cell in rows[last][: filled_width(rows[last])]]
    above = filled(rows[last - 1]) if last else {}
    if not above or max(above) >= len(own) or any(map(is_figure, above.values())):
        return
    headings, names = [""], []
    for at, name in enumerate(own):
        text = " ".join(above.get(at, "").split())
        headings.append((text or headings[-1]) if at and name and name != text else "")
        names.append(f"{headings[-1]} {name}" if headings[-1] else name or text)
    widths = [len(list(block)) for heading, block in groupby(headings) if heading]
    if len(widths) > 1 and min(widths) == max(widths) > 1 and not _repeated(names):
        yield last - 1, names


def _repeated(names: list[str]) -> set[str]:
    return {name for name, times in Counter(names).items() if name and times > 1}
