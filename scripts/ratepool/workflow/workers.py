"""Does the parts of an entry in forked workers, which inherit the job's imports and data."""

import gc
import logging
import multiprocessing
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor

from ratepool.workflow.process import log_failure, logging_as_part, stop_with_parent

Task = Callable[[int], None]  # takes a number of threads
QUIET_SECONDS = 15  # between two lines of progress
log = logging.getLogger("ratepool")
_tasks: dict[str, Task] = {}  # inherited by forking, since data need not pickle


def do_parts(tasks: Mapping[str, Task], threads: int, verb: str) -> None:
    """One that fails is logged and stops no other. Its missing result is what tells of it."""
    _tasks.update(tasks)
    workers = min(threads, len(tasks))
    gc.freeze()  # so that a collection after each part is quick, and copies no shared memory
    if workers < 2:
        _follow((_do(name, threads) for name in tasks), len(tasks), verb)
        return
    with ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), stop_with_parent) as pool:
        _follow(pool.map(_do, tasks, [threads // workers] * len(tasks)), len(tasks), verb)


def _do(name: str, threads: int) -> bool:
    with logging_as_part(name):
        try:
            _tasks[name](threads)
        except Exception as error:
            log_failure(error, "The job's log")
            return False
        finally:
            gc.collect()  # figures are cycles, and hold their pixels
    return True


def _follow(outcomes: Iterable[bool], total: int, verb: str) -> None:
    done, last = 0, time.monotonic()
    for position, succeeded in enumerate(outcomes, 1):
        done += succeeded
        if position == total or time.monotonic() - last > QUIET_SECONDS:
            log.info(f"{verb} {done:,} of {total:,}")
            last = time.monotonic()
