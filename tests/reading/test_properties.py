"""Whatever way a table is saved, it is read back as it was or refused with a cause."""

import contextlib
import csv
import io

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ratepool.problems import InputError
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table
from ratepool.settings import Source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)

COLUMNS = ["unit", "size", "dose"]
labels = st.sampled_from(["NA", "007", "1.10", "null"]) | st.text("abzÉéñøüßŠ’019 ,;.\"'-$<", min_size=1).map(
    str.strip
).filter(bool)
rows = st.lists(
    st.tuples(labels, st.integers(0, 10**9), st.decimals(-(10**5), 10**5, places=3)), min_size=1, max_size=5
)


def spelled(number, decimal, thousands):
    return f"{number:,}".translate({ord(","): thousands, ord("."): decimal})


@st.composite
def saved_tables(draw):
    """The true rows, their row numbers, the decimal mark and the file."""
    truth = draw(rows)
    decimal = draw(st.sampled_from(".,"))
    thousands = draw(st.sampled_from(["", " ", "\u00a0", "'", "." if decimal == "," else ","]))
    padding = [""] * draw(st.integers(0, 2))
    case = draw(st.sampled_from([str.lower, str.upper, " {} ".format]))
    lines = draw(st.lists(st.sampled_from([[], ["Dose by unit and size"], ["Year", "2020"]]), max_size=3))
    lines.append([*map(case, COLUMNS), *padding])
    numbers = []
    for label, *values in truth:
        lines += [[]] * draw(st.integers(0, 1))
        lines.append([label, *(spelled(value, decimal, thousands) for value in values), *padding])
        numbers.append(len(lines))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    ).writerows(lines)
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    content = text.getvalue().encode(encoding)
    # The bytes of ÉŠ in Windows-1252 are also those of a letter in UTF-8, so no reader can tell.
    assume(encoding != "cp1252" or content.decode(errors="ignore").isascii())
    return truth, numbers, decimal, content


def read(folder, content, **keys):
    path = folder.getbasetemp() / "saved.csv"
    path.write_bytes(content)
    table = read_table(Source(data=path, **keys), COLUMNS)
    screen(table, COLUMNS, counts=["size"], labels=["unit"])
    return table, list(zip(table.text("unit"), table.counts("size"), table.numbers("dose"), strict=True))


@seeded
@given(saved=saved_tables())
def test_a_saved_table_reads_back_or_asks_for_the_decimal_mark(tmp_path_factory, saved):
    truth, numbers, decimal, content = saved
    table, found = read(tmp_path_factory, content)
    if table.problems:
        assert all("Give the decimal mark" in problem for problem in table.problems)
        table, found = read(tmp_path_factory, content, decimal=decimal)
    assert not table.problems
    assert found == [(label, size, float(dose)) for label, size, dose in truth]
    assert table.row_numbers.tolist() == numbers


@seeded
@given(
    saved=saved_tables(),
    place=st.floats(0, 1),
    cut=st.integers(0, 9),
    junk=st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b",", b";", b" "]),
)
def test_a_damaged_file_gives_valid_counts_or_a_message(tmp_path_factory, saved, place, cut, junk):
    content = saved[-1]
    at = int(place * len(content))
    with contextlib.suppress(InputError):
        table, found = read(tmp_path_factory, content[:at] + junk + content[at + cut :])
        assert table.problems or all(size >= 0 and size % 1 == 0 for _, size, _ in found)
