"""Finds CmdStan, installing it with its own compiler into the cache when the user names none."""

import os
import re
from pathlib import Path

from platformdirs import user_cache_path

from ratepool.fitting import machine
from ratepool.problems import InputError

VERSION = "2.39.0"
OLDEST_VERSION = "2.37"  # cmdstanpy's limit


def cache() -> Path:
    return Path(os.environ.get("RATEPOOL_CACHE") or user_cache_path("ratepool")).expanduser().resolve()


def home() -> Path:
    """CmdStan's folder, which need not be installed yet."""
    return _chosen() or _prefix() / "bin" / "cmdstan"


def is_ours() -> bool:
    """Whether it is the one that ratepool installs, with its own compiler."""
    return _chosen() is None


def version() -> str:
    """The version that fits will use. This installs nothing."""
    if (chosen := _chosen()) is None:
        return VERSION
    makefile = chosen / "makefile"
    found = makefile.is_file() and re.search(r"CMDSTAN_VERSION := ([\d.]+)", makefile.read_text())
    if not found:
        problem = "which is not a CmdStan folder"
    elif _numbers(found[1]) < _numbers(OLDEST_VERSION):
        problem = f"which is version {found[1]}; {OLDEST_VERSION} or later is needed"
    elif not any(chosen.glob("src/cmdstan/main*.o")):
        problem = "where `make build` has not been run"
    else:
        return found[1]
    raise InputError(f"CMDSTAN is set to {chosen}, {problem}. Unset it, and ratepool installs its own.")


def install() -> None:
    """Install CmdStan, unless it is there already."""
    if _chosen() or (_prefix() / ".finished").exists():
        return
    machine.require_build_tools()
    from ratepool.fitting import conda  # slow to import, and needed once

    try:
        # GCC cannot read a path with a space from its specs file, so no real path is written there.
        conda.install(_prefix(), [f"cmdstan={VERSION}"], written_prefix="/nonexistent")
    except (InputError, OSError) as error:
        raise InputError(
            f"{error}\nThe first fit needs a network connection, and 1 GB free in {cache()} "
            "(set RATEPOOL_CACHE to use another folder). With no network, install CmdStan "
            f"{OLDEST_VERSION} or later with a C++ compiler and make, and set CMDSTAN to its folder."
        ) from None


def make_command() -> tuple[list[str], dict[str, str]]:
    """How to call CmdStan's make from `home()`: the command and its environment."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    prefix = home().parent.parent
    if not (prefix / "conda-meta").is_dir():  # conda's CmdStan links only with conda's compiler
        return ["make"], environment
    # Conda's activation adds hardening flags, and the user's flags are meant for another compiler.
    environment = {name: environment[name] for name in ("HOME", "TMPDIR", "SDKROOT") if name in environment}
    environment["PATH"] = os.pathsep.join([str(prefix / "bin"), os.environ.get("PATH", os.defpath)])
    # The makefiles quote TBB_LIB but not TBB_INC, which is relative so that the prefix may hold a space.
    tbb = ["TBB_INC=../../include", f"TBB_LIB={prefix / 'lib'}"]
    return ["make", f"CXX={compiler_in(prefix)}", *tbb], environment


def compiler_in(prefix: Path) -> str:
    """The name of conda-forge's C++ compiler: TRIPLE-g++, or TRIPLE-clang++ on macOS."""
    return max((path.name for path in (prefix / "bin").glob("*-*-*++")), default="c++")


def _chosen() -> Path | None:
    return Path(folder).expanduser().resolve() if (folder := os.environ.get("CMDSTAN")) else None


def _prefix() -> Path:
    return cache() / f"cmdstan-{VERSION}"


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
