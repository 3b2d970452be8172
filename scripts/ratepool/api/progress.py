"""One line, on standard error or in a notebook's output, that is rewritten while long work goes on."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

QUIET_SECONDS = 3.0  # before the line first shows
TICK_SECONDS = 1.0
WIDTH = 79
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
        if self.finished.wait(QUIET_SECONDS):
            return
        show = _in_notebook() if "ipykernel" in sys.modules else _on_stderr
        while not self.finished.is_set():
            detail = self.detail if time.monotonic() - self.detailed < CURRENT_SECONDS else ""
            show(f"{self.stage} ({self._elapsed}). {detail}", "")
            self.finished.wait(TICK_SECONDS)
        show(f"Took {self._elapsed}.", "\n")

    @property
    def _elapsed(self) -> str:
        return f"{time.monotonic() - self.started:,.0f} s"


def _on_stderr(text: str, end: str) -> None:
    print(f"\r{text[:WIDTH]:{WIDTH}}", end=end, file=sys.stderr, flush=True)


def _in_notebook() -> Callable[[str, str], None]:
    """There, standard error is shown in red, and a saved notebook keeps every line of it."""
    from IPython.display import DisplayHandle

    handle = DisplayHandle()
    handle.display({"text/plain": ""}, raw=True)
    return lambda text, _: handle.update({"text/plain": text}, raw=True)
