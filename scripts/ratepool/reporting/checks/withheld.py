"""What the checks must not show, where the rows are individuals or small counts are suppressed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import xarray as xr

from ratepool.reporting.checks.check import Check
from ratepool.reporting.report import Listing


@dataclass(frozen=True)
class Withheld:
    units: Mapping[str, Collection[str]] = field(default_factory=dict)  # by grouping, or under "" the rows
    total: bool = False  # of events, and so the number of units with none
    bins: bool = False  # of the calibration plot
    fewest: int = 0  # rows in a bin that is shown
    parameters: Collection[str] = ()  # whose draws are not traced
    exact_statistics: bool = False  # of the data, which could be solved for a count that is withheld

    def results_alone(self, replicated: Check) -> Check:
        """The predictive checks as results alone. Even two digits of a statistic rule out most counts."""
        if not self.exact_statistics:
            return replicated
        checks = replicated.tables["predictive_checks"][["name", "label", "replicates", "result"]]
        blocks = [
            replace(block, cells=block.cells[["Check", "Result"]]) if isinstance(block, Listing) else block
            for block in replicated.blocks
        ]
        return replace(replicated, tables=replicated.tables | {"predictive_checks": checks}, blocks=blocks)

    def unnamed(self, tree: xr.DataTree) -> xr.DataTree:
        """The fit with a number in place of the name of each of these units' effects."""
        secret = {f"{name}[{unit}]": name for name, units in self.units.items() if name for unit in units}
        tree = tree.copy() if secret else tree
        for group in ("posterior", "group_effects") if secret else ():
            if group in tree.children and "unit" in tree[group].coords:
                names = tree[group].dataset["unit"].values
                shown = [
                    f"{secret[name]}[withheld {at}]" if name in secret else name
                    for at, name in enumerate(names, 1)
                ]
                tree[group] = tree[group].to_dataset().assign_coords(unit=shown)
        return tree
