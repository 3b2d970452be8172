"""Projects that run through the real Snakefile, on a copy of the workflow that has one more, cheap, kind."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from ratepool.shipped import workflow_root
from ratepool.workflow.host import ADDRESS

CONFIG = """\
seed: 1
analyses:
  - {name: a, model: pooled, data: a.csv}
  - {name: b, model: pooled, data: b.csv}
"""
DATA = "unit,events,trials,remark\nOslo,10,100,x\nLima,20,100,y\nPune,30,100,z\n"
WARM = Path(__file__).with_name("warm.py")
PREPARING = "withdrawing stale results and compiling"

# With a file called "hold" in the project, a fit waits on a child process as it would on a sampler.
# SIGUSR1 ends that child well.
HOLD = """
_fit = fit


def fit(*arguments):
    import pathlib, signal, subprocess

    if pathlib.Path("hold").exists():
        sampler = subprocess.Popen(["sleep", "3600"])
        pathlib.Path("sampler.partial").write_text(str(sampler.pid))
        pathlib.Path("sampler.partial").rename("sampler.pid")
        if sampler.wait() != -signal.SIGUSR1:
            raise RuntimeError("the chain crashed")
    return _fit(*arguments)
"""


@dataclass(frozen=True)
class Project:
    folder: Path
    workflow: Path
    host: str = ""  # the address of warm.py, if its runs are forked from that

    def __truediv__(self, name):
        return self.folder / name

    def copy(self, folder):
        """With new timestamps and without Snakemake's metadata, like results restored in a fresh checkout."""
        ignore = shutil.ignore_patterns(".snakemake")
        shutil.copytree(self.folder, folder, copy_function=shutil.copyfile, ignore=ignore)
        return replace(self, folder=folder)

    def with_own_workflow(self):
        own = shutil.copytree(self.workflow, self.folder.parent / "own workflow")
        return replace(self.cold(), workflow=own)

    def cold(self):
        """Its runs are new processes, each with its own host, just as a user's are.

        A signal to the run, a limit and a change of privileges reach only such a run.
        """
        return replace(self, host="")

    def edit(self, name, old, new):
        text = (self / name).read_text()
        assert old in text
        (self / name).write_text(text.replace(old, new, 1))

    def start(self, *arguments, through=(), **options):
        snakefile = [] if (self / "Snakefile").exists() else ["--snakefile", self.workflow / "Snakefile"]
        snakemake = [WARM] if self.host else ["-m", "snakemake"]
        variables = {"PYTHONPATH": str(self.workflow / "scripts"), "PWD": str(self.folder)}
        return subprocess.Popen(
            [*through, sys.executable, *snakemake, *snakefile, *arguments],
            cwd=self.folder,
            env=os.environ | variables | ({ADDRESS: self.host} if self.host else {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        output = process.communicate()[0]
        assert process.returncode == status, output
        assert "Traceback" not in output, output
        return output

    def rerun(self, *arguments, status=0):
        """The jobs that a run does, going by the logs that they leave."""
        shutil.rmtree(self / "results/logs", ignore_errors=True)
        self.run(*arguments, status=status)
        return {path.stem for path in self.folder.glob("results/logs/*.log")}

    def planned(self, *arguments):
        """The jobs that Snakemake would do, beside the one that prepares for them."""
        jobs = set(re.findall(r"^Job \d+: (.*)", self.run("--dry-run", *arguments), re.MULTILINE))
        return jobs - {PREPARING}

    def result(self, name):
        return (self / "results" / name).read_text()

    def files(self):
        """The bytes of every file under results/, by its path there."""
        paths = [path for path in (self / "results").rglob("*") if path.is_file()]
        return {path.relative_to(self / "results").as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(scope="session")
def workflow(tmp_path_factory):
    root = tmp_path_factory.mktemp("installed workflow")
    for folder in ("scripts", "stan", "profiles"):
        shutil.copytree(workflow_root() / folder, root / folder)
    shutil.copy(workflow_root() / "Snakefile", root)
    library = root / "scripts/ratepool"
    shutil.copytree(Path(__file__).parent / "pooled", library / "pooled")
    with (library / "kinds.py").open("a") as file:
        file.write('KINDS["pooled"] = Kind("pooled", "pooled.fitting")\n')
    with (library / "pooled/fitting/__init__.py").open("a") as file:
        file.write(HOLD)
    hosting = library / "workflow/hosting.py"  # need not import Stan's kinds for each cold run
    hosting.write_text(hosting.read_text().replace("KINDS.values()", '[KINDS["pooled"]]'))
    return root


@pytest.fixture(scope="session")
def warm_host(workflow):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/host")
        listener.listen()
        host = subprocess.Popen(
            [sys.executable, WARM, "serve", str(listener.fileno())],
            env=os.environ | {"PYTHONPATH": str(workflow / "scripts")},
            pass_fds=[listener.fileno()],
        )
        listener.close()  # so that a run is refused, and does not wait, if the host has died
        with host:
            yield f"{folder}/host"
            host.kill()


@pytest.fixture(scope="session")
def new_project(tmp_path_factory, workflow, warm_host):
    def make(files):
        project = Project(tmp_path_factory.mktemp("a project"), workflow, warm_host)
        for name, text in files.items():
            (project / name).write_text(text)
        return project

    return make


@pytest.fixture(scope="session")
def finished(new_project):
    project = new_project({"config.yaml": CONFIG, "a.csv": DATA, "b.csv": DATA})
    assert project.cold().rerun() == {"a.fit", "a.report", "b.fit", "b.report", "index"}
    return project


@pytest.fixture
def project(finished, tmp_path):
    return finished.copy(tmp_path / "my project")
