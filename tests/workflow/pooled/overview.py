import pandas as pd

from ratepool.reporting.overview import Addition
from ratepool.reporting.report import Cell, Listing, Section


def overview(parts, settings):
    if not settings.by_unit:
        return None
    fitted = [part for part in parts if part.headline]
    means = pd.DataFrame({"part": it.name, "mean": it.table("parameters")["mean"][0]} for it in fitted)
    cells = pd.DataFrame({"Unit": [Cell(part.title, part.link) for part in fitted]})
    section = Section("Units", [Listing(cells, "The units that were fitted.", "means")])
    return Addition(
        [f"The highest rate is in part {means['part'][means['mean'].idxmax()]}."], [section], {"means": means}
    )
