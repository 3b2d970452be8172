"""One line on standard error, rewritten while long work goes on and cleared at its end."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

QUIET_SECONDS = 3.0  # before the line first shows
TICK_SECONDS = 1.0
CURRENT_SECONDS = 7  # for which a detail is shown. The sampler renews its own sooner

log = logging.getLogger("ratepool")


def announce(stage: str) -> None:
    log.info(stage, extra={"is_stage": True})


@contextmanager
def showing_progress() -> Iterator[None]:
    """The library's log goes to the line, and meanwhile to none of the caller's root handlers."""
    line, level, propagates = _Line(), log.level, log.propagate
    ticker = threading.Thread(target=line.keep_current, daemon=True)
    log.addHandler(line)
    log.setLevel(logging.INFO)
    log.propagate = False
    ticker.start()
    try:
        yield
    finally:
        log.removeHandler(line)
        log.setLevel(level)
        log.propagate = propagates
        line.finished.set()
        ticker.join()


class _Line(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.finished = threading.Event()
        self.started = self.detailed = time.monotonic()
        self.stage, self.detail = "Working", ""

    def emit(self, record: logging.LogRecord) -> None:
        if hasattr(record, "is_stage"):
            self.stage, self.detail = record.getMessage(), ""
        else:
            self.detail, self.detailed = record.getMessage(), time.monotonic()

    def keep_current(self) -> None:
        width = 0
        while not self.finished.wait(TICK_SECONDS if width else QUIET_SECONDS):
            now = time.monotonic()
            detail = self.detail if now - self.detailed < CURRENT_SECONDS else ""
            text = f"{self.stage} ({now - self.started:.0f} s). {detail}"
            width = max(width, len(text))
            print(f"\r{text:{width}}", end="", file=sys.stderr, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=sys.stderr, flush=True)
