"""Snakemake's command without the wait for imports, which would be most of a test's time.

`warm.py serve SOCKET` is one host for all the tests' runs, with Snakemake imported too. With any other
arguments this is `snakemake`, in a fork of that host.
"""

import atexit
import sys

from ratepool.workflow.host import hand_over

if sys.argv[1:2] == ["serve"]:
    import socket
    from importlib import import_module

    from snakemake import cli

    from ratepool.kinds import KINDS
    from ratepool.workflow import hosting, run

    hosting.prepare_for_imports()
    for kind in KINDS.values():
        kind.import_reporting()
    hosting.import_for_reports()
    cli.get_argument_parser()  # which imports the plugins
    for module in ("smart_open", "ratepool.workflow.loading", "ratepool.reporting.overview.general"):
        import_module(module)
    listener = socket.socket(fileno=int(sys.argv[2]))
    address = listener.getsockname()
    run.start_host = lambda: address
    hosting.serve(listener)
else:
    hand_over()

    from snakemake.cli import main

    atexit._clear()  # the host's own
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # which the end of a fork skips
