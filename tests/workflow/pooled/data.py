from dataclasses import dataclass

import pandas as pd

from ratepool.arrays import Floats
from ratepool.reading.screening import screen
from ratepool.reading.table import read_table

COLUMNS = ["unit", "events", "trials"]


@dataclass(frozen=True)
class Totals:
    events: Floats
    trials: Floats


@dataclass(frozen=True)
class Data:
    model_input: Totals
    rows: pd.DataFrame
    notes: list[str]


def load(settings):
    table = read_table(settings, COLUMNS)
    table.label_column = "unit"
    screen(table, COLUMNS, counts=["events", "trials"], labels=["unit"])
    table.raise_problems()
    events, trials = table.counts("events"), table.counts("trials")
    table.raise_problems()
    rows = pd.DataFrame({"events": events, "trials": trials}, index=list(table.text("unit")))
    return Data(Totals(events, trials), rows, table.notes)
