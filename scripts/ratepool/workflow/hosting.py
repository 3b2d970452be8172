"""The process that `host.start_host` starts. It has one thread, so that it is safe to fork."""

import gc
import json
import logging
import os
import runpy
import select
import shutil
import signal
import socket
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, NoReturn

from ratepool.kinds import KINDS
from ratepool.workflow.host import STREAMS
from ratepool.workflow.process import prepare_for_imports


def serve(listener: socket.socket) -> None:
    run, folder = os.getppid(), Path(listener.getsockname()).parent
    tempfile.tempdir = str(folder)  # cmdstanpy makes a folder when it is imported
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that finished jobs need not be waited for
    prepare_for_imports()
    import_for_fits()
    jobs = 0
    while os.getppid() == run:
        if select.select([listener], [], [], 0.2)[0]:
            gc.freeze()  # so that no job's collections copy the shared memory
            with listener.accept()[0] as connection:
                if not os.fork():
                    listener.close()
                    _do_job(connection)
            jobs += 1
            if jobs == 2:  # `prepare` and the first fit need not wait for these
                import_for_reports()
    shutil.rmtree(folder, ignore_errors=True)  # the run was killed before it could


def import_for_fits() -> None:
    """Any error is left for the job to meet and tell of."""
    with suppress(Exception):
        import_module("h5netcdf")
        for step in ("preparation", "steps", "index"):
            import_module(f"ratepool.workflow.{step}")
        for kind in KINDS.values():
            kind.import_fitter()
            kind.import_data()


def import_for_reports() -> None:
    with suppress(Exception):
        for kind in KINDS.values():
            kind.import_reporting()
        import_module("ratepool.reporting.write").warm_up()


def _do_job(connection: socket.socket) -> NoReturn:
    status = 1
    try:
        _become_the_script(connection)
        runpy.run_path(sys.argv[0], run_name="__main__")
        status = 0
    except SystemExit as stop:  # the job has said why
        status = stop.code if isinstance(stop.code, int) else 1
    except Exception:
        traceback.print_exc()
    finally:
        with suppress(OSError):
            logging.shutdown()
            sys.stdout.flush()
            connection.sendall(str(status).encode())
        os._exit(status)


def _become_the_script(connection: socket.socket) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for received, stream in zip(socket.recv_fds(connection, 1, len(STREAMS))[1], STREAMS, strict=True):
        os.dup2(received, stream)
        os.close(received)
    script = connection.makefile("rb")
    request = json.loads(script.readline())
    sys.argv, tempfile.tempdir = request["argv"], None
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(request["environment"])
    threading.Thread(target=_stop_with, args=[script], daemon=True).start()


def _stop_with(script: BinaryIO) -> None:
    with suppress(OSError):
        script.read()
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
