"""What a kind of analysis hands over to be written: tables, and a page as plain text and blocks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Plot:
    name: str  # the file's stem under figures/
    draw: Callable[[], Figure]
    alt: str
    finding: str  # what the figure shows, in words that come from the numbers


@dataclass(frozen=True)
class Listing:
    """A table on the page, with its cells already worded."""

    cells: pd.DataFrame
    caption: str
    source: str  # the key in `Report.tables` of the table that holds these numbers in full
    searchable: bool = False  # adds a search box, and sorting by each cell's leading number


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[str | Plot | Listing]  # a string is a paragraph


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
