"""What one check contributes to a report."""

from dataclasses import dataclass, field

import pandas as pd

from ratepool.reporting.report import Listing, Plot


@dataclass(frozen=True)
class Check:
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    blocks: list[str | Plot | Listing] = field(default_factory=list)
    warnings: dict[str, str] = field(default_factory=dict)  # sentences for the top of the report, by subject


def in_sentence(label: str) -> str:
    """A label without its opening capital, unless that starts an abbreviation."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label
