"""What differs between two runs: rows, settings, headline estimates, conclusions and verdicts."""

import json
import math
import re
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

from ratepool.reporting.numbers import MINUS, listed
from ratepool.reporting.report import METHODS_AGREE
from ratepool.workflow.files import RESULTS, is_part
from ratepool.workflow.history import Summary
from ratepool.workflow.row_changes import FEWEST_CHANGED, few_people_changed, row_changes

STANDARD_ERRORS = 3  # two would flag one estimate in twenty when only the seed has changed
WITHHELD = (
    "How the estimates and conclusions moved is withheld, since it could show what the report keeps private: "
    f"fewer than {FEWEST_CHANGED} rows may have changed, or a setting that says what to withhold."
)
WRITTEN = re.compile(rf"(?P<value>[-{MINUS}]?\d[\d,]*(\.\d+)?(e[-+{MINUS}]\d+)?)(?P<unit>.*)")
PRIVACY_SETTINGS = ("individuals", "suppress_below")
FIRST_RELEASE = {  # what it did, where it had no setting
    "pooling": "arms",
    "margin": 1.0,
    "forest": {"columns": [], "risk_of_bias": [], "order": "file"},
}


@dataclass(frozen=True)
class Move:
    label: str
    before: str
    now: str
    by: str
    beyond_error: str


@dataclass(frozen=True)
class Change:
    name: str
    flips: list[str] = field(default_factory=list)  # of the verdict and the conclusions
    inputs: list[str] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.flips or self.inputs or self.moves)


def compare_one(name: str, before: Summary | None, now: Summary | None, folder: Path) -> Change:
    """`folder` is the results folder that `before` came from."""
    if now is None:
        return Change(name, inputs=["This analysis did not finish, so it cannot be compared."])
    if before is None:
        return Change(name, inputs=["This analysis is new."])
    implied = {key: value for key, value in FIRST_RELEASE.items() if key in now["settings"]}
    inputs = row_changes(before, now, folder)
    inputs += _setting_changes(implied | before["settings"], now["settings"])
    inputs += _software_changes(before["software"], now["software"])
    if _could_tell(before, now, folder):
        return Change(name, _verdict_flips(before, now), [*inputs, WITHHELD])
    moved = before["rows_file"] != now["rows_file"] or before["headlines"] != now["headlines"]
    flips, asides = _conclusion_changes(before, now)
    moves = _moves(before, now) if moved else []
    inputs += asides + (_relabelled(before, now) if moves else [])
    return Change(name, _verdict_flips(before, now) + flips, inputs, moves)


def without_telling_results(before: dict[str, Summary], now: dict[str, Summary]) -> dict[str, Summary]:
    """The earlier summaries, less the results whose difference from the present ones is withheld."""
    blank: Summary = {"answer": [], "alarms": [], "misfits": [], "headlines": [], "conclusions": {}}

    def may_tell(name: str) -> bool:
        if name not in now:
            return is_part(name)  # a part may be gone because a few individuals left it
        return "parts" in before[name] or _could_tell(before[name], now[name], RESULTS)

    return {name: summary | blank if may_tell(name) else summary for name, summary in before.items()}


def _could_tell(before: Summary, now: Summary, folder: Path) -> bool:
    """Under other privacy settings, the earlier results may hold just what is now withheld."""
    is_reset = any(before["settings"].get(key) != now["settings"].get(key) for key in PRIVACY_SETTINGS)
    return is_reset or few_people_changed(before, now, folder)


def _verdict_flips(before: Summary, now: Summary) -> list[str]:
    old, new = before["verdict"]["level"], now["verdict"]["level"]
    return [f"The verdict went from {old} to {new}. {now['verdict']['cause']}"] if old != new else []


def _conclusion_changes(before: Summary, now: Summary) -> tuple[list[str], list[str]]:
    """Of the findings, and of what is only an aside."""
    flips, asides = list[str](), list[str]()
    for question, answer in now["conclusions"].items():
        earlier = before["conclusions"].get(question)
        if earlier is None and before["conclusions"] and before["fit_key"] != now["fit_key"]:
            opening, change = "A conclusion has no earlier one in the same words.", f"Now: {_quote(answer)}"
        elif earlier not in (None, answer):
            opening, change = "A conclusion flipped.", f"Before: {_quote(earlier)} Now: {_quote(answer)}"
        else:
            continue
        if question == METHODS_AGREE:
            asides.append(f"{question} {change}")
        else:
            flips.append(f"{opening} {question} {change}")
    return flips, asides


def _quote(answer: str) -> str:
    return f"“{answer.removesuffix('.')}”."


def _relabelled(before: Summary, now: Summary) -> list[str]:
    """An estimate may now be for other predictor values, or another size of trial."""
    old = {headline["name"]: headline["label"] for headline in before["headlines"]}
    return [
        f"“{headline['label']}” is compared with what was “{old[headline['name']]}”."
        for headline in now["headlines"]
        if old.get(headline["name"], headline["label"]) != headline["label"]
    ]


def _moves(before: Summary, now: Summary) -> list[Move]:
    if now["verdict"]["level"] == "fail":
        return []  # an old estimate could be taken for this fit's
    old, new = ({headline["name"]: headline for headline in run["headlines"]} for run in (before, now))
    return [_move(old.get(name), new.get(name)) for name in new | old]


def _move(old: dict[str, Any] | None, new: dict[str, Any] | None) -> Move:
    label = (new or old or {})["label"]
    texts = [headline["text"] if headline else "not reported" for headline in (old, new)]
    if not old or not new or None in (old["value"], new["value"], old["mcse"], new["mcse"]):
        return Move(label, texts[0], texts[1], "–", "–")
    error = math.hypot(old["mcse"], new["mcse"])
    beyond = not math.isclose(old["value"], new["value"], abs_tol=STANDARD_ERRORS * error)
    return Move(label, texts[0], texts[1], _shown_difference(*texts), "yes" if beyond else "no")


def _shown_difference(before: str, now: str) -> str:
    """Of the estimates as they are written, so that it has their unit and decimals."""
    old, new = (WRITTEN.fullmatch(text.partition(" (")[0]) for text in (before, now))
    if not old or not new or old["unit"] != new["unit"]:
        return "–"
    first, second = (Decimal(one["value"].replace(",", "").replace(MINUS, "-")) for one in (old, new))
    difference = round(second - first, min(len(f"{one:f}".partition(".")[2]) for one in (first, second)))
    by = f"{difference:+,f}" if difference else f"{abs(difference):f}"
    return by.replace("-", MINUS) + new["unit"].replace("%", " points")


def _setting_changes(old: Any, new: Any, path: tuple[str, ...] = ()) -> list[str]:
    if old == new:
        return []
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and isinstance(old[0], dict):
        old, new = ({str(at): block for at, block in enumerate(blocks, 1)} for blocks in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        # A setting that came with a later release has not changed while it is unset.
        keys = [key for key in new | old if path or key in old or new[key]]
        return [line for key in keys for line in _setting_changes(old.get(key), new.get(key), (*path, key))]
    return [f"Setting changed: {'.'.join(path)} from {_shown(old)} to {_shown(new)}"]


def _software_changes(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    lines = [
        f"Version changed: {tool} from {old['versions'][tool]} to {version}"
        for tool, version in new["versions"].items()
        if old["versions"].get(tool, version) != version
    ]
    code = [part for part, digest in new["code"].items() if old["code"].get(part, digest) != digest]
    return [*lines, f"Code changed: {listed(code)}"] if code else lines


def _shown(value: Any) -> str:
    if value is None:
        return "the default"
    return f"“{value}”" if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
