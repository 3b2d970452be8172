"""The overview of an entry with parts or variants: every summary point, in one table and one figure."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from ratepool.designs.accuracy.reporting.figures import parts_plot
from ratepool.designs.accuracy.reporting.points import keyed
from ratepool.designs.accuracy.settings import MEASURES, Settings
from ratepool.reporting import numbers
from ratepool.reporting.overview import Addition, Finished, PartResult
from ratepool.reporting.overview.cells import checks_cell, ignores_data, interval_levels, linked
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Plot, Section

PROSE = Prose(__file__, "overview", MEASURES=MEASURES)
MOST_DRAWN = 30


def overview(parts: Sequence[PartResult], settings: Settings) -> Addition:
    points = {part.name: list(_points(part)) for part in parts}
    mains = [part for part in parts if not part.variant]
    wording = partial(_wording, points)
    rows = [row for part in mains for row in points[part.name]]
    if len(mains) == 1 or not rows:
        return Addition(wording=wording)

    table, listed = pd.DataFrame(rows).assign(number=range(1, len(rows) + 1)), []
    for part in mains:
        for row in table[table["part"] == part.name].to_dict("records") or [{}]:
            cells = {"Part": linked(part, row.get("heading", part.heading)), "No.": row.get("number", "")}
            cells["Studies"] = row.get("studies", numbers.MISSING)
            cells |= {
                measure.capitalize(): row.get(f"{measure}_text", numbers.MISSING) for measure in MEASURES
            }
            listed.append(cells | {"Checks": checks_cell(part)})
    levels = interval_levels([part for part in mains if isinstance(part, Finished)])
    blocks: list[str | Plot | Listing] = [
        Listing(pd.DataFrame(listed), PROSE.caption(levels), "summary_points")
    ]
    found = table[~table["prior_only"]]
    if 1 < len(found) <= MOST_DRAWN:
        alt = "Each part's summary sensitivity against its summary specificity."
        blocks.append(Plot("summary_points", partial(parts_plot, found), alt, PROSE.figure()))
    published = table.drop(columns=["heading", *(f"{measure}_text" for measure in MEASURES)])
    answer = [PROSE.ranges(found)] if len(found) > 1 else []
    return Addition(answer, [Section("Every part", blocks)], {"summary_points": published}, True, wording)


def _points(part: PartResult) -> Iterator[dict[str, Any]]:
    """A part's point of all its rows or else, where it compares tests, that of each."""
    totals, estimates = part.table("totals", text=["group"]), part.table("estimates")
    if not isinstance(part, Finished) or totals is None or estimates is None:
        return
    texts = {headline["name"]: headline["text"] for headline in part.summary["headlines"]}
    studies = dict(zip(totals["group"].fillna(""), totals["studies"], strict=True))
    for group in [""] if "" in studies else studies:
        row = {"part": part.name, "test": group, "studies": studies[group], "prior_only": ignores_data(part)}
        row["heading"] = f"{part.heading}: {group}" if group else part.heading
        for measure in MEASURES:
            name = keyed(measure, group)
            ends = estimates.set_index("name").loc[name]
            row |= {measure: ends["median"], f"{measure}_text": texts[name]}
            row |= {f"{measure}_{end}": ends[end] for end in ("lower", "upper")}
        yield row


def _wording(points: dict[str, list[dict[str, Any]]], parts: Sequence[PartResult]) -> pd.DataFrame:
    def cell(part: PartResult, measure: str) -> str:
        texts = [": ".join(filter(None, [row["test"], row[f"{measure}_text"]])) for row in points[part.name]]
        return "\n".join(texts) or numbers.MISSING

    return pd.DataFrame(
        {measure.capitalize(): [cell(part, measure) for part in parts] for measure in MEASURES}
    )
