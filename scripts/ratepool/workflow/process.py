"""The process around a job: its log, its errors, and an end that leaves no sampler running."""

import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ratepool.problems import InputError

BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
log = logging.getLogger("ratepool")


@contextmanager
def job_process(name: str, log_path: str) -> Iterator[None]:
    """Enter this before NumPy is imported. Progress goes to the console, and everything to the log."""
    prepare_for_imports()
    _start_log(name, log_path)
    with tempfile.TemporaryDirectory(prefix="ratepool-") as scratch:
        tempfile.tempdir = scratch
        _stop_with_the_run(scratch)
        try:
            yield
        except Exception as error:
            log_failure(error, log_path)
            sys.exit(1)
    gc.freeze()  # spares the exit a last collection


def prepare_for_imports() -> None:
    os.environ.update(dict.fromkeys(BLAS_THREADS, "1"))  # or the order of a sum would follow the core count
    gc.set_threshold(100_000)  # imports and figures make millions of objects, and little garbage


def log_failure(error: Exception, log_path: str) -> None:
    gist = str(error).partition("\n")[0].rstrip(".:")
    unexpected = f"{type(error).__name__}: {gist}. {log_path} has the details."
    log.error(error if isinstance(error, InputError | OSError) else unexpected)
    log.debug("The job stopped here:", exc_info=True)


@contextmanager
def logging_as_part(name: str) -> Iterator[None]:
    """Each line starts with the part's name, and its progress goes to the log alone."""

    def mark(record: logging.LogRecord) -> bool:
        record.msg, record.args = f"part {name}: {record.getMessage()}", ()
        if record.levelno == logging.INFO:
            record.levelno = logging.DEBUG
        return True

    log.addFilter(mark)
    try:
        yield
    finally:
        log.removeFilter(mark)


def stop_with_parent() -> None:
    """For a forked worker, which must not outlive its job."""
    _stop_with_the_run(scratch=None)


def _start_log(name: str, path: str) -> None:
    logging.raiseExceptions = False  # a log that cannot be written is not the job's error
    logging.basicConfig(
        filename=path, filemode="w", encoding="utf-8", level=logging.INFO, format="%(asctime)s %(message)s"
    )
    logging.captureWarnings(True)
    console = logging.StreamHandler()
    console.setLevel(logging.INFO)
    console.setFormatter(logging.Formatter("%(analysis)s: %(message)s", defaults={"analysis": name}))
    log.setLevel(logging.DEBUG)
    log.addHandler(console)


def _stop_with_the_run(scratch: str | None) -> None:
    """On a signal, or when the parent dies, kill the samplers and leave before queued chains can start."""
    job, parent = os.getpid(), os.getppid()

    def stop(number: int, _frame: object = None) -> None:
        if os.getpid() == job:  # not one of its forked workers
            import psutil

            for child in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            if scratch:
                shutil.rmtree(scratch, ignore_errors=True)
        os._exit(128 + number)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        stop(signal.SIGHUP)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    threading.Thread(target=watch, daemon=True).start()
