"""The host of a local run imports the libraries once, and forks each job from itself.

A job's script hands itself over and waits, so that Snakemake sees an ordinary command. With no host, as on
a cluster, the script does its own work.
"""

import atexit
import json
import os
import signal
import socket
import sys
from contextlib import suppress
from functools import cache

ADDRESS = "RATEPOOL_HOST"  # the environment variable that holds its socket's path
STREAMS = (1, 2)


@cache
def start_host() -> str:
    """Its address, or empty text if it could not start. It ends with this process."""
    import shutil
    import subprocess
    import tempfile

    folder = tempfile.mkdtemp(prefix="ratepool-")  # which no other user can enter
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    # A job can connect at once, and waits until the host is ready. A socket needs a short path.
    with socket.socket(socket.AF_UNIX) as listener, suppress(OSError):
        listener.bind(f"{folder}/host")
        listener.listen()
        host = subprocess.Popen(
            [sys.executable, "-P", "-m", "ratepool.workflow.hosting", str(listener.fileno())],
            pass_fds=[listener.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        atexit.register(host.kill)
        return listener.getsockname()
    return ""


def hand_over() -> None:
    """If the run has a host, let it run this script, and exit as the script does."""
    address = os.environ.pop(ADDRESS, "")
    with socket.socket(socket.AF_UNIX) as connection:
        if not address or connection.connect_ex(address):
            return
        for number in (signal.SIGINT, signal.SIGTERM):  # the job stops when it hears no more
            signal.signal(number, lambda *_: connection.shutdown(socket.SHUT_WR))
        request = {"argv": sys.argv, "folder": os.getcwd(), "environment": dict(os.environ)}  # noqa: PTH109
        status = b""
        with suppress(OSError):
            socket.send_fds(connection, [b"\0"], STREAMS)
            connection.sendall(json.dumps(request).encode() + b"\n")
            status = connection.makefile("rb").read()  # to its end, when the job's last process has gone
        sys.exit(int(status) if status else "The job was stopped. Unless you did that, it may lack memory.")
