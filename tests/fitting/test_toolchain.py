"""The compile cache, mostly against a stand-in CmdStan whose make records each build."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from ratepool.fitting import cmdstan, compiler, toolchain
from ratepool.problems import InputError

MAKEFILE = """
CMDSTAN_VERSION := {version}
%: %.stan
\t@echo $(notdir $@) >> builds
\t@echo half > $@
\t@while [ -e hold ]; do sleep 0.05; done
\t@if grep -q broken $<; then echo 'Syntax error' >&2; exit 1; fi
\t@cat $(dir $<)*.stan > $@
"""
PROGRAMS = ["glmm", "glmm_integrated"]
PREPARE = "import sys, pathlib; from ratepool.fitting import toolchain; "
PREPARE += "toolchain.prepare(['one'], pathlib.Path(sys.argv[1])); "


@pytest.fixture
def home(tmp_path, monkeypatch):
    home = tmp_path / "my cmdstan"
    (home / "src/cmdstan").mkdir(parents=True)
    (home / "src/cmdstan/main.o").touch()
    (home / "makefile").write_text(MAKEFILE.format(version="2.38.0"))
    (home / "builds").touch()
    monkeypatch.setenv("CMDSTAN", str(home))
    monkeypatch.setenv("RATEPOOL_CACHE", str(tmp_path / "my cache"))
    return home


@pytest.fixture
def stan(tmp_path):
    folder = tmp_path / "my stan"
    folder.mkdir()
    (folder / "one.stan").write_text("functions {\n  #include shared.stan\n}\n")
    (folder / "shared.stan").write_text("// shared\n")
    (folder / "two.stan").write_text("// two\n")
    return folder


def builds(home):
    return (home / "builds").read_text().split()


def start_held_compile(home, stan):
    (home / "hold").touch()
    process = subprocess.Popen([sys.executable, "-c", PREPARE, stan], start_new_session=True)
    while not builds(home):
        assert process.poll() is None
        time.sleep(0.02)
    return process


def test_a_program_compiles_once_wherever_and_whenever_its_source_was_written(home, stan, tmp_path):
    first = toolchain.executable("one", stan)
    elsewhere = shutil.copytree(stan, tmp_path / "elsewhere", copy_function=shutil.copy)
    assert toolchain.executable("one", elsewhere) == first
    assert builds(home) == ["one"]
    assert first.is_relative_to(tmp_path / "my cache")
    assert sorted(path.name for path in stan.iterdir()) == ["one.stan", "shared.stan", "two.stan"]


def test_an_edited_include_recompiles_only_the_program_that_uses_it(home, stan):
    toolchain.prepare(["one", "two", "one"], stan)
    (stan / "shared.stan").write_text("// edited\n")
    os.utime(stan / "shared.stan", (0, 0))
    toolchain.prepare(["one", "two"], stan)
    assert sorted(builds(home)) == ["one", "one", "two"]
    assert "edited" in toolchain.executable("one", stan).read_text()


def test_other_flags_or_another_cmdstan_recompile(home, stan, monkeypatch):
    toolchain.executable("one", stan)
    monkeypatch.setattr(toolchain, "STANC_FLAGS", "--O0")
    toolchain.executable("one", stan)
    (home / "makefile").write_text(MAKEFILE.format(version="2.40.0"))
    toolchain.executable("one", stan)
    assert builds(home) == ["one"] * 3


def test_a_failed_compile_shows_the_error_and_is_not_cached(home, stan):
    (stan / "two.stan").write_text("broken")
    for _ in range(2):
        with pytest.raises(InputError, match=r"two.stan did not compile:\nSyntax error"):
            toolchain.prepare(["two"], stan)
    assert builds(home) == ["two", "two"]


def test_a_killed_compile_leaves_no_program_and_no_lock(home, stan):
    process = start_held_compile(home, stan)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    (home / "hold").unlink()
    assert "shared" in toolchain.executable("one", stan).read_text()
    assert builds(home) == ["one", "one"]


def test_two_projects_at_once_share_one_compile(home, stan):
    first = start_held_compile(home, stan)
    second = subprocess.Popen([sys.executable, "-c", PREPARE, stan])
    with pytest.raises(subprocess.TimeoutExpired):
        second.wait(timeout=1)
    (home / "hold").unlink()
    assert (first.wait(), second.wait()) == (0, 0)
    assert builds(home) == ["one"]


def test_a_cmdstan_from_conda_uses_that_environments_compiler_and_none_of_the_users_flags(
    home, stan, tmp_path, monkeypatch
):
    (tmp_path / "env/conda-meta").mkdir(parents=True)
    home = shutil.copytree(home, tmp_path / "env/bin/cmdstan")
    home.with_name("x86_64-conda-linux-gnu-g++").touch()
    (home / "makefile").write_text("CMDSTAN_VERSION := 2.39.0\n%: %.stan\n\techo $(CXX) $(CXXFLAGS) > $@\n")
    monkeypatch.setenv("CMDSTAN", str(home))
    monkeypatch.setenv("CXXFLAGS", "--meant-for-another-compiler")
    assert toolchain.executable("two", stan).read_text() == "x86_64-conda-linux-gnu-g++\n"


def test_the_cached_path_imports_nothing_slow(home, stan):
    toolchain.prepare(["one"], stan)
    script = PREPARE + "print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, stan], text=True).split()
    assert not {"cmdstanpy", "rattler", "filelock", "numpy"} & set(loaded)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda home: (home / "makefile").unlink(), "not a CmdStan folder"),
        (lambda home: (home / "makefile").write_text(MAKEFILE.format(version="2.9.0")), "2.37 or later"),
        (lambda home: (home / "src/cmdstan/main.o").unlink(), "make build"),
    ],
)
def test_an_unusable_cmdstan_is_explained(home, stan, damage, message):
    damage(home)
    with pytest.raises(InputError, match=f"CMDSTAN is set to .*{message}"):
        toolchain.prepare(["one"], stan)


@pytest.mark.slow
def test_cmdstan_installs_and_compiles_under_a_path_with_a_space(tmp_path, monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("RATEPOOL_CACHE", str(tmp_path / "my cache"))
    monkeypatch.setenv("CXXFLAGS", "--meant-for-another-compiler")
    (tmp_path / "unit.stan").write_text("parameters { real x; } model { x ~ std_normal(); }")
    density = toolchain.compiled("unit", tmp_path).log_prob({"x": 3})
    assert density["lp__"].item() == -4.5
    assert cmdstan.home().is_relative_to(tmp_path)


@pytest.mark.parametrize("program", PROGRAMS)
def test_stanc_keeps_every_vector_in_its_fast_layout(program, tmp_path):
    """One unsupported function, such as append_row, halves the speed of the whole program."""
    cmdstan.install()
    flags = [toolchain.STANC_FLAGS, "--debug-mem-patterns", f"--o={tmp_path / 'out.hpp'}"]
    command = [cmdstan.home() / "bin" / "stanc", *flags, "--include-paths=.", f"{program}.stan"]
    layouts = subprocess.check_output(command, cwd=toolchain.STAN_DIR, text=True)
    assert ": SoA" in layouts
    slow = re.findall(r"(\w+): AoS", layouts)
    # The gamma functions' arguments, and the one SD of a program that has only one.
    small = r"_capped_|_each_|_inverse_shape_" if program == "glmm" else r"hyper$|sd$"
    assert [name for name in slow if not re.search(small, name)] == []


def test_only_stans_own_distributions_need_its_headers():
    assert not any(compiler.needs_headers("".join(toolchain.sources(name).values())) for name in PROGRAMS)
    assert compiler.needs_headers("x ~ normal(0, 1);") and compiler.needs_headers("f(normal_lcdf(x | 0, 1))")
