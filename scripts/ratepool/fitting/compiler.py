"""The C++ compiler's flags for a Stan program. They change its speed and the compile's, and no result."""

import platform
import re
import shlex
import sys

from ratepool.fitting import cmdstan

ALWAYS = [
    "-O2",  # -O3 compiles slower and runs no faster
    "-fno-math-errno",
    "-DSTAN_NO_RANGE_CHECKS",  # make's own option of this name would rebuild CmdStan's main object too
    "-DEIGEN_NO_DEBUG",
]
ON_X86 = ["-msse4.2"]  # a faster exp. AVX would need another alignment than CmdStan's main object has
FOR_OUR_GCC = [
    "-flto=auto",  # generates the code on all cores
    # Or it spends its allowance for inlining on 16 copies of the log density, and has none left for autodiff.
    "-fno-inline-functions-called-once",
    "--param=large-function-insns=1000",
    "--param=large-function-growth=0",
]
FOR_OUR_HEADERS = [
    # The distributions and solvers take a quarter of a compile to parse. Their include guards skip them.
    *(f"-DSTAN_MATH_{mode}_{part}_HPP" for mode in ("PRIM", "REV") for part in ("PROB", "FUNCTOR")),
    # Each assignment builds two messages in case its sizes differ, which is a tenth of a small model's time.
    "-DSTAN_MATH_PRIM_ERR_CHECK_SIZE_MATCH_HPP",
    "-Dcheck_size_match(...)=eval(0)",
    "-includestan/math/prim/fun/eval.hpp",
]
DISTRIBUTION = r"~\s*(\w+)\(|(\w+)_(?:lu?p[dm]f|l?c?cdf|rng)\("
SOLVER = r"\b(ode|dae|solve|integrate|reduce|map|laplace)_"


def cxx_flags(program_text: str) -> str:
    flags = list(ALWAYS)
    if platform.machine() == "x86_64":
        flags += ON_X86
    if sys.platform == "linux" and cmdstan.is_ours():
        flags += FOR_OUR_GCC
    if cmdstan.version() == cmdstan.VERSION and not needs_headers(program_text):
        flags += FOR_OUR_HEADERS
    return shlex.join(flags)


def needs_headers(text: str) -> bool:
    """Whether a program calls one of Stan's solvers, or a distribution that it does not define."""
    code = re.sub(r"//.*", "", text)
    used = {"".join(names) for names in re.findall(DISTRIBUTION, code)}
    return bool(used - set(re.findall(r"\breal (\w+)_lpdf\(", code)) or re.search(SOLVER, code))
