"""What a kind of analysis hands over to be written: tables, and a page as plain text and blocks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

# A conclusion that is no finding, so a change in it is no flip
METHODS_AGREE = "Do the classical methods agree with this model?"


@dataclass(frozen=True)
class Plot:
    name: str  # the file's stem under figures/
    draw: Callable[[], Figure]
    alt: str
    finding: str  # what the figure shows, in words that come from the numbers
    of: str = ""  # what its spots are, such as a grouping's units, so that a listing of those can find them


@dataclass(frozen=True)
class Cell:
    """A cell of a `Listing` that is more than text. A searchable one shows only the text."""

    text: str
    link: str = ""  # relative to the page
    tone: str = ""  # pass, caution or fail, for its colour
    marks: str = ""  # of its footnotes
    keeps_lines: bool = False  # as they are, with no further breaks

    def __str__(self) -> str:
        return self.text


class Subheading(str):
    """A block of a section that heads what follows."""


class SmallPrint(str):
    """A paragraph that explains the table above it."""


@dataclass(frozen=True)
class Listing:
    """A table on the page, with its cells already worded."""

    cells: pd.DataFrame
    caption: str
    source: str  # the key in `Report.tables` of the table that holds these numbers in full
    searchable: bool = False  # adds a search box, and sorting
    values: Mapping[str, ArrayLike] = field(default_factory=dict)  # by heading, what rounded cells sort on
    of: str = ""  # what its first column names, as in `Plot`


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[str | Plot | Listing]  # a string is a paragraph
    folded: bool = False  # a specialist's detail, which opens on a click


@dataclass(frozen=True)
class Page:
    """A short page for one unit, to be sent by itself. It has no links, and its plots get no files."""

    name: str  # any text, from which its file's name is made
    title: str
    answer: list[str]
    sections: list[Section]


@dataclass(frozen=True)
class Verdict:
    level: Literal["pass", "caution", "fail"]
    cause: str
    advice: str = ""  # the config line most likely to help


@dataclass(frozen=True)
class Headline:
    """An estimate that is followed from run to run."""

    name: str
    label: str
    value: float
    mcse: float
    text: str  # the value and its interval, as the report words them


@dataclass(frozen=True)
class Report:
    verdict: Verdict
    tables: dict[str, pd.DataFrame]
    answer: list[str]  # two or three sentences; none after a failed fit
    sections: list[Section]
    headlines: list[Headline] = field(default_factory=list)
    conclusions: dict[str, str] = field(default_factory=dict)  # question to an answer with no numbers in it
    misfits: list[str] = field(default_factory=list)  # those of the answer's sentences that undermine it
    pages: list[Page] = field(default_factory=list)
    alarms: list[str] = field(default_factory=list)  # those of the answer's sentences that single out a unit


def blocks_of[T](sections: Sequence[Section], kind: type[T]) -> list[T]:
    return [block for section in sections for block in section.blocks if isinstance(block, kind)]
