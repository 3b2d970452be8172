"""What tells a reader how old a page is. No date enters a key."""

import os
import re
from datetime import UTC, datetime
from typing import Any

from ratepool.workflow.files import PAGES, RESULTS
from ratepool.workflow.manifest import listed_files, publishing

WARNING = (
    '<div class="verdict fail" id="out-of-date"><p><span class="badge fail">Out of date</span> '
    "The latest run, at {now}, found mistakes in the config or the data and stopped. "
    "Everything below is from an earlier run. <code>ratepool check</code> lists the mistakes.</p></div>"
)
AFTER_HEADING = re.compile(r'</h1>(<div class="verdict fail" id="out-of-date">.*?</div>)?')


def dated(timestamp: float | None = None) -> str:
    """A time, by default the present, as in "2026-03-01 14:05 UTC"."""
    moment = datetime.now(UTC) if timestamp is None else datetime.fromtimestamp(timestamp, UTC)
    return f"{moment:%Y-%m-%d %H:%M} UTC"


def today() -> str:
    """SOURCE_DATE_EPOCH is the usual way to fix the date of a build."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    return dated(float(fixed) if fixed else None).split()[0]


def fitted_on(tree: Any) -> str:
    """The day that a report shows, so that writing it again changes nothing. Today, for an unsaved fit."""
    return tree.attrs.get("fitted_on") or today()


def mark_index_out_of_date() -> None:
    """Put a warning at the top of an index that we wrote. It loses its key, so a good run replaces it."""
    files = listed_files(RESULTS)
    if RESULTS / "index.html" not in [*files.ours, *files.others]:
        return
    pages = {name: (RESULTS / name).read_bytes() for name in PAGES if (RESULTS / name).is_file()}
    index = pages["index.html"].decode(errors="replace")
    pages["index.html"] = AFTER_HEADING.sub(f"</h1>{WARNING.format(now=dated())}", index, count=1).encode()
    with publishing(RESULTS, None) as staging:
        for name, content in pages.items():
            (staging / name).write_bytes(content)
