"""The parts of one config entry: what they are called, and how their settings are put together."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

MAIN = "main"  # the one part of an entry that has only variants
SPLITTING_KEYS = ("each", "parts", "variants")
RIVAL_KEYS = ("formula", "family", "moderators")  # a variant that changes one is compared by its elpd
LONGEST_FOLDER = 50  # characters, of up to four bytes
BARE_NUMBER = re.compile(r"\d{1,3}|-?\d*\.\d+")  # a year speaks for itself
# Windows's devices, and names that look as if they had been given a hash.
TAKEN_FOLDER = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?|.*-[0-9a-f]{8}|", re.IGNORECASE)


@dataclass(frozen=True)
class Part:
    """One of the pieces into which `each`, or a kind's `split`, cuts an entry."""

    name: str  # short and stable, such as 1.2. The config's `parts` and overview.csv go by it
    title: str = ""  # shown after the name
    settings: dict[str, Any] = field(default_factory=dict)  # as a config would have them, in JSON's types
    reason: str = ""  # why it cannot be analysed, in sentences fit for readers


def spoken(name: str, values: Mapping[str, str]) -> str:
    """A name with its column before each bare number, as in "falls, quarter 7"."""
    words = [
        f"{column} {value}" if BARE_NUMBER.fullmatch(value) else value for column, value in values.items()
    ]
    return ", ".join(words) + name.removeprefix(", ".join(values.values()))


def is_piece(name: str, whole: str) -> bool:
    """As the subgroup 7.1.2 is of the outcome 7.1."""
    return name.startswith(f"{whole}.")


def merged(settings: Mapping[str, Any], *changes: Mapping[str, Any]) -> dict[str, Any]:
    """Blocks are merged key by key, other values are replaced, and a null takes its key away."""
    result = dict(settings)
    for change in changes:
        for key, value in change.items():
            if value is None:
                result.pop(key, None)
            elif isinstance(value, dict):
                earlier = result.get(key)
                result[key] = merged(earlier if isinstance(earlier, dict) else {}, value)
            else:
                result[key] = value
    return result


def folder_names(names: Sequence[str]) -> list[str]:
    """A safe folder for each name. Those that a disk could take for one another end in a hash."""
    plain = [_plain(name) for name in names]
    uses = Counter(folder.casefold() for folder in plain)
    folders = []
    for name, folder in zip(names, plain, strict=True):
        if uses[folder.casefold()] > 1 or TAKEN_FOLDER.fullmatch(folder):
            mark = hashlib.sha256(name.encode()).hexdigest()[:8]
            folder = f"{folder.replace('.', '_') or 'part'}-{mark}"
        folders.append(folder)
    return folders


def _plain(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFKC", name))[:LONGEST_FOLDER].strip("._-")
