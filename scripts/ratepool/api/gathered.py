"""The results of an entry with parts or variants that was run in this process."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from ratepool.api.made import Made, Reported
from ratepool.api.results import PAGE
from ratepool.api.tables import read_csv
from ratepool.kinds import KINDS
from ratepool.reporting.overview import TEXT_COLUMNS, Finished, Unfinished
from ratepool.reporting.overview.general import overview
from ratepool.reporting.overview.rivals import Held
from ratepool.settings import Analysis
from ratepool.workflow.keys import fit_key
from ratepool.workflow.loading import Loaded, SplitEntry
from ratepool.workflow.slots import Slot


class Gathered(Reported):
    parts: dict[str, Made]

    def __init__(
        self, settings: Analysis, split: SplitEntry, parts: dict[str, Made], errors: dict[str, str]
    ) -> None:
        """`errors` has what went wrong in each part that could be analysed, and is not among `parts`."""
        self.settings, self.split, self.parts, self.errors = settings, split, parts, errors
        self.folders = {slot.name: Path(slot.folder).relative_to(settings.name) for slot, _ in split.analyses}
        problems = {slot.name: "\n".join(one.problems) for slot, one in split.analyses if slot.reason}
        self.unfinished = problems | errors
        listed = [self._listed(slot, loaded) for slot, loaded in split.analyses]
        own = KINDS[settings.model].overview(listed, settings)
        super().__init__(settings, overview(listed, own), split.notes)
        self.summary["parts"] = [asdict(slot) for slot, _ in split.analyses]

    def export(self, folder: Path) -> None:
        for name, part in self.parts.items():
            part.export(folder / self.folders[name])
        super().export(folder)

    def __getstate__(self) -> tuple:
        return self.settings, self.split, self.parts, self.errors

    def _listed(self, slot: Slot, loaded: Loaded) -> Finished | Unfinished:
        names = (slot.name, slot.title, slot.main, slot.variant, slot.values)
        if not (made := self.parts.get(slot.name)):
            return Unfinished(*names, slot.reason, loaded.settings)
        summary = made.summary | {"model_key": fit_key(made.settings, made.data.model_input)}
        folder = self.folders[slot.name]
        link = (folder / PAGE).as_posix()
        return _Part(*names, made.settings, summary, folder, list(made.table_names), link, made.draws, made)


@dataclass(frozen=True)
class _Part(Held):
    made: Made

    def table(self, name: str, text: Sequence[str] = TEXT_COLUMNS) -> pd.DataFrame | None:
        return read_csv(self.made.csv(name), text) if name in self.tables else None
