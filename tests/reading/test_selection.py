import pytest

from ratepool.problems import Caution, InputError

DATA = "site,cases,size\nOslo,1,9\nLima,2,10\nPune,3,100\noslo,4,2.5\nRiga,5,\n"


@pytest.mark.parametrize(
    ("select", "sites", "words"),
    [
        (
            {"site": {"not": ["Oslo", "Riga"]}},
            "Lima Pune oslo",
            "3 of 5 rows where site is not Oslo or Riga.",
        ),
        ({"cases": {"above": 2, "at_most": 4}}, "Pune oslo", "cases is above 2 and at most 4."),
        ({"cases": {"at_least": 2, "below": 4, "not": 3}}, "Lima", "at least 2 and below 4 and not 3."),
        (
            {"size": {"above": 9}, "site": {"not": "Riga"}},
            "Lima Pune",
            "size is above 9 and site is not Riga.",
        ),
        ({"site": {"exactly": "oslo"}}, "oslo", "Selected the rows where site is oslo."),
    ],
    ids=["not", "range", "both", "as-numbers", "exactly"],
)
def test_rules(read, select, sites, words):
    table = read(DATA, select=select)
    table.raise_problems()
    assert list(table.text("site")) == sites.split()
    assert table.notes[-1].endswith(words)


def test_a_missing_number_is_refused_or_dropped_in_plain_view(read):
    with pytest.raises(InputError, match=r"row 6.*select cannot compare it"):
        read(DATA, select={"size": {"below": 50}}).raise_problems()
    table = read(DATA, select={"size": {"below": 50}}, missing="drop")
    assert list(table.text("site")) == ["Oslo", "Lima", "oslo"]
    assert [note for note in table.notes if isinstance(note, Caution) and "row 6" in note]


@pytest.mark.parametrize(
    ("select", "message"),
    [
        ({"site": {"not": "Olso"}}, "Did you mean"),
        ({"site": {"above": 1}}, "is not a number"),
        ({"sise": {"above": 1}}, "no column"),
    ],
    ids=["value", "words", "column"],
)
def test_mistakes(read, select, message):
    with pytest.raises(InputError, match=message):
        read(DATA, select=select).raise_problems()
