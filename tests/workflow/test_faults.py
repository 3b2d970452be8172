"""Interrupted and failed runs, through the real Snakefile."""

import os
import resource
import signal
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

MINE = {"a/tables/before.csv": b"before", "a/figures/during.png": b"during"}
REFIT = {"a.fit", "a.report", "index"}


def wait_until(condition):
    deadline = time.monotonic() + 600  # a first run compiles
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def in_session(leader):
    found = []
    for process in psutil.process_iter():
        with suppress(OSError):
            found += [process] * (os.getsid(process.pid) == leader and not has_ended(process))
    return found


@contextmanager
def running(project):
    def as_in_a_terminal():  # a test runner in the background passes on an ignored SIGINT
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with project.start(start_new_session=True, preexec_fn=as_in_a_terminal) as run:
        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


@contextmanager
def in_mid_fit(project):
    """A run whose refit of `a` waits on its sampler. The user saves one file before it, and one during."""
    (project / "results/a/tables/before.csv").write_text("before")
    project.edit("a.csv", "Lima,20", "Lima,29")
    (project / "hold").touch()
    with running(project) as run:
        wait_until(lambda: (project / "sampler.pid").exists() or run.poll() is not None)
        (project / "results/a/figures/during.png").write_text("during")
        yield run, psutil.Process(int((project / "sampler.pid").read_text()))
    (project / "hold").unlink()
    assert {name: (project / "results" / name).read_bytes() for name in MINE} == MINE


def assert_recovers(project, jobs=REFIT):
    assert project.rerun() == jobs
    assert MINE.items() <= project.files().items()
    left = list((project / "results").rglob("*"))
    assert not [path for path in left if path.is_symlink() or path.name.startswith(".")]


def assert_nothing_old_remains(project):
    assert {data for name, data in project.files().items() if name.startswith("a/")} <= {*MINE.values()}
    assert not (project / "results/index.html").exists() or "Not finished: a" in project.result("index.html")
    assert (project / "results/b/report.html").exists()


def test_a_second_run_is_refused_and_a_killed_one_recovers(project):
    with in_mid_fit(project.cold()) as (run, sampler):
        assert "Another run is at work" in project.run(status=1)
        assert not has_ended(sampler)
        os.killpg(run.pid, signal.SIGKILL)
    assert_nothing_old_remains(project)
    assert_recovers(project)
    assert "Row edited: Lima" in project.result("changes.md")


@pytest.mark.parametrize("how", ["ctrl-c", "kill snakemake alone", "terminate the job", "kill its script"])
def test_no_sampler_outlives_its_run(project, how):
    with in_mid_fit(project.cold()) as (run, sampler):
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
        elif how == "kill snakemake alone":
            run.kill()
        elif how == "terminate the job":
            sampler.parent().terminate()
        else:
            [script] = [one for one in in_session(run.pid) if "fit.py" in " ".join(one.cmdline())]
            script.kill()
        wait_until(lambda: has_ended(sampler))
        assert "Traceback" not in run.communicate()[0]
        assert run.returncode != 0
    assert_nothing_old_remains(project)
    if how == "ctrl-c":
        assert_recovers(project)


def test_a_crashed_chain_fails_its_analysis_and_the_others_finish(project):
    project.edit("config.yaml", "b.csv", "b.csv, title: Renamed")
    with in_mid_fit(project) as (run, sampler):
        sampler.kill()
        output = run.communicate()[0]
    assert run.returncode == 1
    assert "a: RuntimeError: the chain crashed" in output
    assert "Traceback" in project.result("logs/a.fit.log")
    assert_nothing_old_remains(project)
    assert "Renamed" in project.result("index.html")


def test_data_edited_during_a_run_never_yield_a_report(project):
    with in_mid_fit(project) as (run, sampler):
        project.edit("a.csv", "Lima,29", "Lima,30")
        sampler.send_signal(signal.SIGUSR1)
        output = run.communicate()[0]
    assert run.returncode == 1
    assert "a: Its data changed during this run" in output
    assert not (project / "results/a/report.html").exists()
    assert_recovers(project)


def test_a_full_disk_leaves_no_partial_file_and_the_next_run_recovers(project):
    project.edit("config.yaml", "a.csv", "a.csv, draws: 100000")
    output = project.cold().run(
        status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000,) * 2)
    )
    assert "File too large" in output
    assert_nothing_old_remains(project)
    assert project.rerun() == REFIT


def test_a_failed_verdict_fails_every_run_and_shows_no_estimate(project):
    project.edit("config.yaml", "a.csv", "a.csv, draws: 10")
    project.edit("config.yaml", "b.csv", "b.csv, title: Renamed")
    output = project.run(status=1)
    assert "FAIL     a\n         Too few draws.\n         Try in the config: draws: 2000" in output
    assert "draws" in project.result("a/tables/diagnostics.csv")
    assert not (project / "results/a/tables/parameters.csv").exists()
    assert project.result("index.html").count("The pooled rate is") == 1
    assert "Renamed" in project.result("b/report.html")

    assert project.rerun(status=1) == {"index"}
    assert "The verdict went from pass to fail" in project.result("changes.md")
    assert "FAIL" in project.run("results/a/report.html", status=1)


def test_nothing_that_the_user_wrote_is_lost(project):
    mine = ["a/tables/parameters.csv", "a/tables/mine.csv", "a/report.html", "b/notes.txt", "changes.md"]
    for name in mine:
        (project / "results" / name).write_text(f"my {name}")
    project.edit("config.yaml", "  - {name: b, model: pooled, data: b.csv}\n", "")
    assert "It is now parameters.kept-1.csv" in project.run()
    kept = {path.read_bytes() for path in (project / "results").rglob("*") if path.is_file()}
    assert {f"my {name}".encode() for name in mine} <= kept
    assert project.result("a/tables/parameters.csv").startswith("name,")


def test_files_among_the_tables_stay_there_even_if_saved_during_a_run(project):
    with in_mid_fit(project) as (run, sampler):
        sampler.send_signal(signal.SIGUSR1)
        run.communicate()
    assert run.returncode == 0
    assert_recovers(project, set())


@pytest.mark.parametrize("how", ["ctrl-c", "crash"])
def test_stans_chains_end_with_the_run(new_project, how):
    config = (
        "analyses: [{name: a, model: rates, data: a.csv, formula: 'events | trials(trials) ~ (1 | unit)', "
        "sampler: {draws: 50000}}]"
    )
    project = new_project({"config.yaml": config, "a.csv": "unit,events,trials\nx,10,90\ny,20,90\nz,30,90\n"})
    with running(project.cold()) as run:

        def chains():
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process(run.pid).children(recursive=True)
                return [process for process in family if "method=sample" in process.cmdline()]

        chain, *_ = wait_until(chains)
        if how == "ctrl-c":
            os.killpg(run.pid, signal.SIGINT)
        else:
            chain.kill()
        assert "Traceback" not in run.communicate()[0]
        assert run.returncode != 0
        wait_until(lambda: not in_session(run.pid))
    assert not any(project.folder.glob("results/a/*"))
    assert "Not finished: a" in project.result("index.html")


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:200],
        lambda text: text.replace('"current"', '"currant"'),
        lambda text: text.replace('"headlines": [', '"headlines": [7, '),
    ],
)
def test_a_damaged_history_is_set_aside_and_the_run_says_so(project, damage):
    damaged = damage(project.result("history/runs.json"))
    (project / "results/history/runs.json").write_text(damaged)
    assert "runs.json is damaged" in project.run()
    assert "The record of the run before was damaged" in project.result("changes.md")
    assert project.result("history/runs.kept-1.json") == damaged
    assert "Nothing to be done" in project.run()
