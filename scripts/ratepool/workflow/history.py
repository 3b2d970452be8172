"""The summaries of the last two finished runs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from ratepool.workflow.files import RESULTS, read_record, write_record
from ratepool.workflow.manifest import is_current

SUMMARY = "summary.json"
RUNS = "history/runs.json"
Summary = dict[str, Any]  # see results/README.md


class _Headline(BaseModel):
    name: str
    label: str
    value: float | None
    mcse: float | None
    text: str


class _Verdict(BaseModel):
    level: str
    cause: str


class _Software(BaseModel):
    code: dict[str, str]
    versions: dict[str, str]


class _Compared(BaseModel, strict=True):
    """What a comparison reads of a summary."""

    settings: dict[str, Any]
    software: _Software
    fit_key: str
    rows: int
    rows_file: str
    verdict: _Verdict
    headlines: list[_Headline]
    conclusions: dict[str, str]


class _Record(BaseModel):
    current: dict[str, _Compared]
    previous: dict[str, _Compared]


@dataclass(frozen=True)
class Runs:
    current: dict[str, Summary] = field(default_factory=dict)
    previous: dict[str, Summary] = field(default_factory=dict)

    @property
    def summaries(self) -> list[Summary]:
        return [*self.current.values(), *self.previous.values()]

    def then(self, summaries: dict[str, Summary]) -> Runs:
        """These runs and one more. Writing the same results again, as after a kill, makes no new run."""
        return Runs(summaries, self.previous if summaries == self.current else self.current)


def read_summary(folder: Path, key: str) -> Summary | None:
    """An analysis's summary, if its report is whole and was made from the inputs with this key."""
    return read_record(folder / SUMMARY) if is_current(folder, key) else None


def read_runs(results: Path = RESULTS) -> Runs:
    """No runs, if their record is absent or damaged."""
    record = read_record(results / RUNS) or {}
    try:
        _Record.model_validate(record)
    except ValidationError:
        return Runs()
    return Runs(record["current"], record["previous"])


def save_runs(runs: Runs) -> None:
    write_record(RESULTS / RUNS, {"current": runs.current, "previous": runs.previous})
