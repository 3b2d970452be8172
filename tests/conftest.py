import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from filelock import FileLock

from ratepool.designs.meta.arms import arm_model
from ratepool.designs.meta.trials import Trials
from ratepool.model.glmm import Model
from ratepool.model.terms import Grouping, GroupTerm
from ratepool.reporting.style import house_style

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session", autouse=True)
def _figures_in_style():
    """For the tests that call a plot's `draw` themselves."""
    with house_style():
        yield


@pytest.fixture(scope="session")
def worked_results(tmp_path_factory):
    """The results folder of a real run of the three worked analyses, made once for all workers."""
    base = tmp_path_factory.getbasetemp()
    project = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "worked analyses"
    with FileLock(f"{project}.lock"):
        shutil.copytree(ROOT / "data", project / "data", dirs_exist_ok=True)
        shutil.copy(ROOT / "config.yaml", project)
        run = subprocess.run(
            [Path(sys.executable).with_name("ratepool"), "run"], cwd=project, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stdout + run.stderr
    return project / "results"


def group_term(name, group):
    """From each row's level; or from that, the effects' columns by name, and their blocks."""
    index, effects, blocks = group if isinstance(group, tuple) else (group, {"Intercept": 1}, [0])
    design = np.column_stack([np.zeros(len(index)) + column for column in effects.values()])
    levels = [f"{name}{level}" for level in range(max(index) + 1)]
    return GroupTerm(name, levels, np.asarray(index), list(effects), design, blocks)


def model_of_counts(
    events, trials, predictors=None, groups=None, priors=None, family="binomial", offset=0.0, **options
):
    design = np.column_stack([np.ones(len(events)), *(predictors or {}).values()])
    events, trials, offset = (np.zeros(len(design)) + each for each in (events, trials, offset))
    terms = [group_term(name, group) for name, group in (groups or {}).items()]
    finest = max(terms, key=lambda term: len(term.levels), default=None)
    options = {"units": finest and Grouping(finest.name, finest.levels, finest.index)} | options
    names = ["Intercept", *(predictors or {})]
    model = Model(family, events, trials, design, names, [0] * len(names), offset, terms, **options)
    return model.with_priors(priors or {})


def model_of_trials(events, totals, moderators=None, priors=None):
    events, studies = np.array(events, float), [f"study{at}" for at in range(len(events))]
    design = np.column_stack([np.ones(len(events)), *(moderators or {}).values()])
    trials = Trials.of(studies, "counts", "odds_ratio", {"events": events, "total": totals + 0 * events})
    return arm_model(trials, design, ["Intercept", *(moderators or {})]).with_priors(priors or {})


@pytest.fixture(scope="session")
def model_of():
    return SimpleNamespace(counts=model_of_counts, trials=model_of_trials)
