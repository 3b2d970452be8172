"""Work as a job would do it, in a process that belongs to someone else and is left as it was."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import scipy.linalg  # noqa: F401  # its BLAS must be loaded to be limited
from threadpoolctl import ThreadpoolController

from ratepool.api.progress import showing_progress
from ratepool.problems import InputError

log = logging.getLogger("ratepool")
_libraries = ThreadpoolController()
_turn = threading.RLock()  # what is changed here, and by sampling and drawing, is shared by all threads


@contextmanager
def session(progress: bool = False) -> Iterator[None]:
    with (
        _turn,
        _libraries.limit(limits=1, user_api="blas"),  # or the order of a sum would follow the core count
        np.errstate(all="ignore"),
        warnings.catch_warnings(record=True, action="default") as caught,
        showing_progress() if progress else nullcontext(),
    ):
        try:
            yield
        except InputError as error:
            if public_call := error.__traceback__ and error.__traceback__.tb_next:
                public_call.tb_next = None  # the mistake is in the caller's line, and in none below it
            raise
    for warning in caught:  # as a job's go to its log
        log.debug("%s: %s", warning.category.__name__, warning.message)
