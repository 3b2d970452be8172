"""Cochrane reviews through `init` and `check` untouched, with each study's estimate against RevMan's.

python -m benchmarks.reviews FOLDER [--run N]. FOLDER has RevMan's CSV exports or data packages.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ratepool.config import CONFIG, read_config
from ratepool.designs.meta.authors import own_estimates
from ratepool.designs.meta.revman.exports import texts
from ratepool.designs.meta.revman.outcomes import Outcome
from ratepool.designs.meta.revman.review import read_review
from ratepool.problems import InputError
from ratepool.project.scaffold import start_project
from ratepool.workflow.loading import SplitEntry, load_entry

Finding = tuple[str, str, str]  # the heading that it is counted under, its kind, and where it is
NO_DATA = re.compile(r"No study had an event|no study has a result|say nothing of")


def examine(path: Path, folder: Path) -> Iterator[Finding]:
    try:
        start_project(folder, path, None, None)
        [entry] = read_config([folder / CONFIG]).entries
        split, review = load_entry(entry), read_review(entry.settings())  # the first is what `check` does
    except InputError as error:
        yield "Reviews", "REFUSED", f"{path.name}: {error.problems[0]}"
        return
    yield "Reviews", "pass init and check", ""
    assert isinstance(split, SplitEntry) and review
    by_outcome = defaultdict(list)
    for slot, loaded in split.analyses:
        by_outcome[".".join(slot.name.split(".")[:2])].append((slot, loaded.data))
    for outcome in review.outcomes:
        parts = by_outcome[outcome.number]
        first = parts[0][0]
        yield "Outcomes", _state(outcome, parts), f"{path.stem} {first.name} {first.reason}"
        for slot, data in parts:
            place = f"{path.stem} {slot.name}"
            if data is None:
                continue
            rows = _rows_of(outcome, slot.name)
            yield from (("Studies' rows", kind, place) for kind in _against_revman(outcome, rows, data))
            yield "Authors' figures", _authors(outcome, rows, data), place
            if kind := _rebuilt_against_given(outcome, rows, slot.name):
                yield "Rebuilt figures, where the file gives one", kind, place


def _state(outcome: Outcome, parts: list[tuple[Any, Any]]) -> str:
    (first, data), *_ = parts
    if data is not None:
        return "usable"
    if any(data is not None for _, data in parts):
        cause = "kept apart by the authors" if outcome.is_kept_apart else "with no overall estimate"
        return f"usable by subgroup, {cause}"
    has_estimates = (outcome.shown[1] < outcome.shown[2]).any() and not outcome.has_no_events
    reasons = [slot.reason for slot, _ in parts[1:]] or [first.reason]
    return "no data" if all(map(NO_DATA.search, reasons)) and not has_estimates else "NOT USABLE"


def _rows_of(outcome: Outcome, part: str) -> np.ndarray:
    if part == outcome.number:
        return outcome.applies(to_subgroups=False)
    return outcome.applies(to_subgroups=True) & (outcome.subgroup_of == part)


def _same(ours: Any, theirs: Any) -> bool:
    return np.allclose(ours, theirs, rtol=1e-5, atol=2e-6)  # RevMan exports six decimals


def _level(estimate: float, variance: float, is_ratio: bool, theirs: np.ndarray) -> float | None:
    """That at which an estimate and its limits are RevMan's."""
    for level in (0.95, 0.99, 0.9):
        ours = estimate + ndtri((1 + level) / 2) * np.sqrt(variance) * np.array([0, -1, 1])
        if _same(np.exp(ours) if is_ratio else ours, theirs):
            return level
    return None


def _against_revman(outcome: Outcome, rows: np.ndarray, data: Any) -> Iterator[str]:
    """For each of the file's rows, how the analysis's estimate and interval stand to RevMan's."""
    names = texts(outcome.table, outcome.export.study)[rows]
    own, by_peto = (
        dict(zip(data.trials.studies, np.transpose(own_estimates(data.trials, is_peto)), strict=True))
        for is_peto in (False, outcome.reading.is_peto)
    )
    is_ratio, uses = data.trials.measure.is_ratio, Counter(names)
    for name, theirs in zip(names, outcome.shown.T[rows], strict=True):
        estimate, variance = own.get(name, (np.nan, np.nan))
        if level := _level(estimate, variance, is_ratio, theirs):
            yield "the same" if level == 0.95 else f"the same, but the file's interval is of {level:.0%}"
        elif uses[name] > 1:
            yield "one of several rows of a study, which became one"
        elif not theirs[1] < theirs[2]:
            yield "no estimate in either" if np.isnan(estimate) else "no estimate in the file"
        elif name in by_peto and _level(by_peto[name][0], by_peto[name][1], is_ratio, theirs):
            yield "the file has Peto's odds ratio"
        else:
            yield "UNEXPLAINED"


def _authors(outcome: Outcome, rows: np.ndarray, data: Any) -> str:
    if data.authors:
        return data.authors.method
    return "none: the authors pooled nothing" if outcome.pooled_nothing(rows) else "none: not rebuilt"


def _rebuilt_against_given(outcome: Outcome, rows: np.ndarray, part: str) -> str | None:
    if not (given := outcome.headings.get(part)) or not given.figure:
        return None
    headings = {number: replace(heading, figure=()) for number, heading in outcome.headings.items()}
    rebuilt = replace(outcome, headings=headings).authors_figure(rows)
    return "the same" if rebuilt and _same(rebuilt[:3], given.figure) else "DIFFERENT"


def run(path: Path, folder: Path, cores: int) -> Iterator[Finding]:
    command = [sys.executable, "-c", "import sys; from ratepool.cli import main; sys.exit(main())"]
    subprocess.run([*command, "init", folder, "--data", path], check=True, capture_output=True)
    done = subprocess.run(
        [*command, "run", "--cores", str(cores)], cwd=folder, capture_output=True, text=True
    )
    tables = list(folder.glob("results/*/tables/overview.csv"))
    yield (
        "Runs",
        "ran to the end" if tables else "STOPPED",
        f"{path.stem} {'' if tables else done.stderr[-500:]}",
    )
    for table in tables:
        for row in pd.read_csv(table, dtype=str).query("verdict != 'not_analysed'").itertuples():
            yield "Fits", str(row.verdict), f"{path.stem} {row.part} {row.remarks}"


def summary(findings: list[Finding], examples: int) -> Iterator[str]:
    places = defaultdict[str, dict[str, list[str]]](lambda: defaultdict(list))
    for heading, kind, place in findings:
        places[heading][kind].append(place)
    for heading, kinds in places.items():
        total = sum(map(len, kinds.values()))
        yield f"{heading}: {total:,}"
        for kind, found in sorted(kinds.items(), key=lambda item: -len(item[1])):
            yield f"  {len(found):7,} {len(found) / total:7.2%}  {kind}"
            if 10 * len(found) < total:
                yield from (f"{'':20}{place}" for place in list(dict.fromkeys(found))[:examples])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--run", type=int, metavar="N", help="run N reviews, evenly spaced, to the end instead"
    )
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--examples", type=int, default=0, help="name so many cases of each rare kind")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the projects")
    options = parser.parse_args()
    paths = sorted(path.resolve() for path in options.folder.iterdir() if path.suffix in (".csv", ".zip"))
    if options.run:
        paths = [paths[at] for at in np.unique(np.linspace(0, len(paths) - 1, options.run).astype(int))]
    findings: list[Finding] = []
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            print(path.name, file=sys.stderr, flush=True)
            folder = (options.keep or Path(scratch)) / path.stem
            findings += run(path, folder, options.cores) if options.run else examine(path, folder)
    print("\n".join(summary(findings, options.examples)))


if __name__ == "__main__":
    main()
