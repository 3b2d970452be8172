"""Compiles each Stan program once per machine, into a cache keyed by everything that shapes the result."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from ratepool.fitting import cmdstan, machine
from ratepool.fitting.compiler import cxx_flags
from ratepool.problems import InputError
from ratepool.shipped import workflow_root

if TYPE_CHECKING:
    from cmdstanpy import CmdStanModel

STAN_DIR = workflow_root() / "stan"
STANC_FLAGS = "--O1"
COMPILER_BYTES = 2_500_000_000  # the memory that one compile may take


def compiled(program: str, stan_dir: Path = STAN_DIR) -> CmdStanModel:
    """The model of `stan_dir`/`program`.stan."""
    from cmdstanpy import CmdStanModel

    return CmdStanModel(exe_file=executable(program, stan_dir))


def prepare(programs: Iterable[str], stan_dir: Path = STAN_DIR) -> None:
    """Install CmdStan and compile the programs side by side, as far as that is still to do."""
    names = list(dict.fromkeys(programs))
    if names:
        cmdstan.install()  # in the main thread, where Ctrl-C stops it
    if missing := [name for name in names if not _cached_path(name, stan_dir).exists()]:
        import psutil

        with ThreadPoolExecutor(max(1, psutil.virtual_memory().available // COMPILER_BYTES)) as pool:
            list(pool.map(lambda name: executable(name, stan_dir), missing))


def executable(program: str, stan_dir: Path = STAN_DIR) -> Path:
    """The compiled program. It appears in the cache whole or not at all."""
    target = _cached_path(program, stan_dir)
    cmdstan.install()  # even a compiled program needs its libraries
    if not target.exists():
        from filelock import FileLock  # slow to import

        try:
            with FileLock(target.with_suffix(".lock")):
                if not target.exists():
                    _compile(program, stan_dir, target)
        except OSError as error:
            raise InputError(
                f"{program}.stan could not be compiled into {cmdstan.cache()}: {error}"
            ) from None
    return target


def sources(program: str, stan_dir: Path = STAN_DIR) -> dict[str, str]:
    """The text of a program and of all that it includes, by file name."""
    texts: dict[str, str] = {}
    pending = [f"{program}.stan"]
    while pending:
        if (name := pending.pop()) not in texts:
            texts[name] = (stan_dir / name).read_text(encoding="utf-8")
            pending += re.findall(r'^\s*#include\s+["<]?([^\s">]+)', texts[name], re.MULTILINE)
    return texts


def _cached_path(program: str, stan_dir: Path) -> Path:
    # CmdStan's folder counts because the executable finds its shared libraries there.
    texts = sources(program, stan_dir)
    recipe = [texts, STANC_FLAGS, cxx_flags("".join(texts.values())), cmdstan.version(), str(cmdstan.home())]
    key = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:16]
    return cmdstan.cache() / "programs" / key / program


def _compile(program: str, stan_dir: Path, target: Path) -> None:
    machine.require_build_tools()
    make, environment = cmdstan.make_command()
    print(f"Compiling {program}.stan, once for this machine", file=sys.stderr)
    # make cannot build in a folder whose path has a space, as the cache's or the project's may.
    with tempfile.TemporaryDirectory(prefix="ratepool-") as scratch:
        built, texts = Path(scratch, program), sources(program, stan_dir)
        for name, text in texts.items():
            Path(scratch, name).parent.mkdir(exist_ok=True)
            Path(scratch, name).write_text(text, encoding="utf-8")
        stanc = f"STANCFLAGS={STANC_FLAGS} --include-paths={scratch} --filename-in-msg={program}.stan"
        compiler = f"CXXFLAGS_PROGRAM={cxx_flags(''.join(texts.values()))}"
        result = subprocess.run(
            [*make, "--silent", "PRECOMPILED_HEADERS=false", compiler, stanc, built],
            cwd=cmdstan.home(),
            env=environment,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            raise InputError(f"{program}.stan did not compile:\n{result.stderr.strip()[-4000:]}")
        Path(shutil.move(built, target.with_suffix(".partial"))).replace(target)
