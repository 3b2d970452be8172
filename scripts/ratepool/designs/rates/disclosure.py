"""Whether analyses of one file, published together, could give away what one of them withholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import pandas as pd

from ratepool.designs.rates.data import Data
from ratepool.designs.rates.reporting.privacy import Privacy
from ratepool.designs.rates.reporting.suppression import Partition

WITHHELD = -1  # the cell of all the rows whose counts a table withholds


@dataclass(frozen=True)
class Published:
    """Each table as the cell of every row whose count a reader can learn, by its number in the file."""

    privacy: Privacy
    counted: list[pd.Series]
    estimated: list[pd.Series]  # the totals that coefficients nearly give

    @classmethod
    def of(cls, data: Data) -> Self:
        privacy = Privacy.of(data)

        def known(table: Partition) -> pd.Series:
            """The total of the withheld cells follows from the grand total."""
            cells = pd.Series(table.cell, data.rows.index).mask(table.uncounted[table.cell], WITHHELD)
            return cells[cells != WITHHELD] if privacy.withholds_total else cells

        return cls(privacy, list(map(known, privacy.tables)), list(map(known, privacy.margins)))

    def covers(self, other: Published) -> bool:
        """Whether it is as strict as the other, whose counts all follow from its own."""
        mine, theirs = self.privacy, other.privacy
        return (
            mine.fewest >= theirs.fewest
            and mine.threshold.least >= theirs.threshold.least
            and all(_follows(table, self.counted) for table in other.counted)
            and all(_follows(table, self.counted + self.estimated) for table in other.estimated)
        )


def gives_away(analyses: Sequence[Data]) -> bool:
    """Each report guards its own tables, so several are safe if one of them holds all that the rest count."""
    reports = [Published.of(data) for data in analyses]
    if not any(report.privacy.withholds_any for report in reports):
        return False
    return not any(all(one.covers(other) for other in reports) for one in reports)


def _follows(table: pd.Series, sources: list[pd.Series]) -> bool:
    """Whether its cells are sums of whole cells of one of the sources."""
    return table.empty or any(
        table.index.isin(source.index).all()
        and (table.reindex(source.index).groupby(source).nunique(dropna=False) == 1).all()
        for source in sources
    )
