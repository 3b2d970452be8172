"""What a file states of an outcome or subgroup: RevMan 5 in a row above it, and a package in a table."""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from ratepool.arrays import Mask
from ratepool.designs.meta.measures import MeasureName
from ratepool.designs.meta.revman.exports import SUBGROUP, SUBGROUP_NUMBER, VERSION_5, WEB, numbers, texts
from ratepool.reading.package import read_member
from ratepool.reading.spelling import fold
from ratepool.reading.table import Table
from ratepool.settings import Source

DATA_TYPES = {
    **dict.fromkeys(["dic", "dichotomous"], "counts"),
    **dict.fromkeys(["con", "continuous"], "means"),
    **dict.fromkeys(["iv", "generic inverse variance", "contrast level"], "estimates"),
    **dict.fromkeys(["ipd", "o-e and variance"], "estimates"),
}
MEASURE_NAMES = {
    **{name.replace("_", " "): name for name in get_args(MeasureName) if name != "proportion"},
    **dict.fromkeys(["or", "peto or", "peto odds ratio"], "odds_ratio"),
    **dict.fromkeys(
        ["smd", "std. mean difference", "standardized mean difference"], "standardised_mean_difference"
    ),
    **{"rr": "risk_ratio", "rd": "risk_difference", "md": "mean_difference", "hr": "hazard_ratio"},
}
METHODS = {"mh": "Mantel-Haenszel", "iv": "inverse variance", "peto": "Peto", "exp o e": "O-E and variance"}
MODELS = {"fixed": "common effect", "random": "random effects"}
ANSWERS = {"true": True, "false": False}


@dataclass(frozen=True)
class Heading:
    name: str = ""
    comparison: str = ""
    holds: str | None = None  # counts, means or estimates
    measure: str | None = None
    method: str = ""  # in words
    arm_names: tuple[str, str] = ("", "")  # control, treated
    has_overall: bool | None = None
    is_swapped: bool = False  # the authors analysed the non-events
    figure: tuple[float, ...] = ()  # the pooled estimate and its limits


def heading_rows(table: Table, outcomes: np.ndarray) -> Mask:
    """RevMan 5 heads each comparison, outcome and subgroup with a row that looks like a study."""
    marked = np.any([texts(table, column) != "" for column in ("Data Type", "Q", "df")], axis=0)
    marked |= numbers(table, VERSION_5.numbering[1]) == 0
    # Those columns are optional in an export. A heading also comes first, with no counts or with their sums.
    columns = [*VERSION_5.events, *VERSION_5.totals]
    counts = pd.DataFrame({column: numbers(table, column) for column in columns}).fillna(0)
    subgroups = np.nan_to_num(numbers(table, SUBGROUP_NUMBER))
    blocks = counts.groupby([outcomes, subgroups])
    sums_the_rest = (2 * counts == blocks.transform("sum")).all(axis=1) | (counts == 0).all(axis=1)
    over_subgroups = (subgroups == 0) & np.isin(outcomes, outcomes[subgroups > 0])
    in_headed_subgroup = (subgroups > 0) & np.isin(outcomes, outcomes[over_subgroups])
    is_first = (blocks.cumcount() == 0).to_numpy()
    return marked | (is_first & (sums_the_rest.to_numpy() | over_subgroups | in_headed_subgroup))


def in_rows(table: Table, outcomes: np.ndarray) -> dict[str, Heading]:
    """By number, such as 1.2 or 1.2.3. `table` has RevMan 5's heading rows, of these outcomes."""
    figures = np.column_stack([numbers(table, column) for column in VERSION_5.shown])
    rows = pd.DataFrame({fold(name): table.text(name) for name in table.columns}).to_dict("records")
    headings: dict[str, Heading] = {}
    for row, outcome, subgroup, figure in zip(
        rows, outcomes, numbers(table, SUBGROUP_NUMBER), figures, strict=True
    ):
        comparison = headings.get(f"{outcome.split('.')[0]}.0", Heading()).name
        headings[f"{outcome}.{subgroup:g}" if subgroup > 0 else outcome] = Heading(
            row["name"],
            comparison,
            **_method(row),
            arm_names=(row.get("group label 2", ""), row.get("group label 1", "")),
            figure=_figure(figure),
        )
    return headings


def in_package(source: Source) -> dict[str, Heading]:
    """By number. There are none unless the file is a data package."""
    headings = {}
    for ending in ("overall-estimates-and-settings.csv", "subgroup-estimates.csv"):
        frame = read_member(source, ending).rename(columns=fold)
        for row in frame.to_dict("records"):
            number = ".".join(filter(None, (row.get(fold(key)) for key in (*WEB.numbering, SUBGROUP_NUMBER))))
            control, treated = (
                row.get(f"{arm} group label") or row.get(f"{arm} intervention", "")
                for arm in ("control", "experimental")
            )
            headings[number] = Heading(
                row.get(fold(SUBGROUP)) or row.get("analysis name", ""),
                row.get("analysis group name", ""),
                **_method(row),
                arm_names=(control, treated),
                has_overall=ANSWERS.get(fold(row.get("overall estimates", ""))),
                is_swapped=fold(row.get("swap event and non-event", "")) == "true",
                figure=_figure(pd.to_numeric([row.get(fold(key)) for key in WEB.shown], errors="coerce")),
            )
    return headings


def _method(row: dict[str, str]) -> dict:
    def word(column: str) -> str:
        return fold(row.get(column, "").replace("_", " "))

    level = word("estimate ci") or word("ci/pi level")
    words = [
        METHODS.get(word("statistical method"), row.get("statistical method")),
        MODELS.get(word("analysis model").partition(" ")[0]),
        "Hartung-Knapp interval" if "hk" in word("ci method") and "random" in word("analysis model") else "",
        f"{level} interval" if level not in ("", "95%") else "",
    ]
    return {
        "holds": DATA_TYPES.get(word("data type")),
        "measure": MEASURE_NAMES.get(word("effect measure")),
        "method": ", ".join(filter(None, words)),
    }


def _figure(values: np.ndarray) -> tuple[float, ...]:
    """RevMan has zeros or nothing where it has no estimate."""
    estimate, lower, upper = values.tolist()
    return (estimate, lower, upper) if lower < upper and lower <= estimate <= upper else ()
