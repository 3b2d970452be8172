"""An entry's settings to its results, by the calls that the workflow's jobs make."""

from collections.abc import Mapping
from typing import Any

from ratepool.api.keywords import as_typed
from ratepool.api.made import Made
from ratepool.api.progress import announce
from ratepool.api.results import AnalysisResults
from ratepool.config import read_entry
from ratepool.fitting.machine import require_unix
from ratepool.kinds import KINDS
from ratepool.problems import InputError, raise_if_any
from ratepool.settings import Analysis
from ratepool.workflow.loading import Loaded, SplitEntry, load_entry

NAME = "Analysis"  # and so the title, unless either is given


def analyse(keywords: Mapping[str, Any], threads: int) -> AnalysisResults:
    require_unix()
    announce("Reading the data")
    given = {key: value for key, value in keywords.items() if value is not None}
    settings, found = _checked({"name": NAME} | as_typed(given))
    if isinstance(found, SplitEntry):
        return _in_parts(settings, found, threads)
    return _fitted(found, threads)


def _checked(typed: dict[str, Any]) -> tuple[Analysis, Loaded | SplitEntry]:
    """Or else the problems of the settings and of the data together."""
    config = read_entry(typed)
    try:
        found = [(entry.settings(), load_entry(entry)) for entry in config.entries]
    except InputError as error:
        raise InputError(*config.problems, *error.problems) from None
    raise_if_any(config.problems)
    return found[0]


def _fitted(loaded: Loaded, threads: int, which: str = "") -> Made:
    assert loaded.settings
    announce(f"Fitting{which}")
    tree = KINDS[loaded.settings.model].fit(loaded.data.model_input, loaded.settings, threads)
    announce(f"Summarising{which}")
    return Made(loaded.settings, loaded.data, tree)


def _in_parts(settings: Analysis, split: SplitEntry, threads: int) -> AnalysisResults:
    """As in a run, a part that goes wrong stops no other, and fails the verdict."""
    from ratepool.api.gathered import Gathered  # slow to import

    due = {slot.name: loaded for slot, loaded in split.analyses if not slot.reason}
    parts, errors = {}, {}
    for position, (name, loaded) in enumerate(due.items(), 1):
        try:
            parts[name] = _fitted(loaded, threads, f" part {position:,} of {len(due):,}")
        except InputError:  # of the machine, such as no compiler, so the rest would fail too
            raise
        except Exception as error:
            errors[name] = f"It stopped with {type(error).__name__}: {error}"
    announce("Making the overview")
    return Gathered(settings, split, parts, errors)
