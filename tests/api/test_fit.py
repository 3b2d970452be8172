"""A fit from Python: what it hands over, what it withholds, and what it leaves alone."""

import io
import logging
import os
import pickle
import re
import subprocess
import sys
import threading
from pathlib import Path

import arviz_stats
import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import ratepool
from ratepool.api import analysing, progress

ROOT = Path(__file__).parents[2]
FORMULA = "bikes | trials(total) ~ bike_route + (1 | block_id)"
BICYCLES = pd.read_csv(ROOT / "data" / "bicycles.csv")
QUICK = {"model": "rates", "sampler": {"draws": 400}}


@pytest.fixture(scope="module")
def fit():
    frame = BICYCLES.assign(block_id=BICYCLES["block_id"].map("{:03}".format))
    labels = {"events": "<i>$x^$ 自転車"}
    return ratepool.fit(frame, formula=FORMULA, title="<b>Bikes</b>", labels=labels, unit_pages=True, **QUICK)


@pytest.fixture(scope="module")
def failed():
    return ratepool.fit(BICYCLES, model="rates", formula=FORMULA, sampler={"draws": 10, "retries": 0})


def test_the_page_in_the_docs_runs_and_finds_the_truth(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "python.md").read_text("utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names := {})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["regions.pdf", "report.html"]
    assert names["ranking"]["standing"].to_dict() == {"with age": "best", "without": "worse"}
    assert names["p_odds_tripled"] > 0.9  # the truth is exp(1.6), about 5

    posterior, coverage = names["fit"].idata["posterior"], names["coverage"]
    b, r = posterior["b"].to_numpy(), posterior["r"].sel(unit=["region[1]", "region[2]"]).to_numpy()
    assert names["p_first_is_higher"] == pytest.approx(np.mean(r[..., 0] > r[..., 1]))
    first = expit(b[..., :1] + b * [0, 1, 1] + r[..., :1]) @ [0.4, 0.35, 0.25]
    by_region = coverage[1:].set_index(coverage["region"][1:].astype(int))
    expected = np.quantile(first, [0.5, 0.025, 0.975])
    assert by_region.loc[1, ["median", "lower", "upper"]].tolist() == pytest.approx(expected, abs=0.002)
    assert (by_region["upper"] - by_region["lower"]).idxmax() == 13
    assert coverage["upper"][0] < names["survey"]["vaccinated"].mean()
    assert list(names["by_age"].parts) == list(names["survey"]["age"].unique())


def test_tables_keep_labels_as_text_and_are_the_callers_own(fit):
    assert fit.tables["units"]["unit"].min() == "001"
    table = fit.parameters
    table["median"] = 0.0
    assert fit.parameters["median"].all()
    assert fit.tables.get("unit") is None
    with pytest.raises(ratepool.InputError, match=r"^There is no table 'unit'. Did you mean 'units'\?$"):
        fit.tables["unit"]


def test_arviz_reads_the_draws(fit):
    summary = arviz_stats.summary(fit.idata, var_names=["b", "sd"], round_to="none")
    assert summary["mean"].tolist() == pytest.approx(fit.parameters["mean"].tolist())
    assert arviz_stats.loo(fit.idata).elpd == pytest.approx(
        fit.tables["leave_one_out"]["elpd"].sum(), abs=0.3
    )


@pytest.mark.filterwarnings("error:Glyph")
def test_a_figure_keeps_its_look_under_the_callers_style(fit):
    def pixels():
        fit.figures["typical_rate"].savefig(raw := io.BytesIO(), format="rgba")
        return raw.getvalue()

    usual = pixels()
    with mpl.style.context(["default", {"font.size": 30, "lines.linewidth": 9, "axes.grid": True}]):
        before = dict(mpl.rcParams.copy())
        assert pixels() == usual  # and no glyph is missing, nor "$x^$" parsed
        assert dict(mpl.rcParams.copy()) == before
    assert fit.figures["typical_rate"]._repr_png_()[0].startswith(b"\x89PNG")


def test_it_shows_its_answer_and_verdict_with_text_as_text(fit):
    assert " ".join(fit.answer[0].split()) in " ".join(repr(fit).split())
    html = fit._repr_html_()
    assert "Verdict on the computation: pass" in html
    assert "&lt;b&gt;Bikes" in html
    assert "<i>" not in html


def test_the_report_is_one_file_with_no_dead_link_and_forks_nothing(fit, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fork", lambda: pytest.fail("forked"))
    page = fit.report(tmp_path / "new" / "bikes.html").read_text("utf-8")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["bikes.html"]
    assert page.count("<img ") == len(fit.figures)
    for link in re.findall(r'(?:href|src)="([^"]*)"', page):
        assert link.startswith("data:") or f'id="{link.removeprefix("#")}"' in page
    with pytest.raises(ratepool.InputError, match="never overwritten"):
        fit.export(tmp_path)
    with pytest.raises(ratepool.InputError, match=r"ends in \.html"):
        fit.report(tmp_path / "bikes.pdf")


def test_a_failed_fit_withholds_its_estimates(failed, fit):
    assert (failed.verdict, failed.answer, failed.summary["headlines"]) == ("fail", [], [])
    assert "rhat" in failed.tables["diagnostics"]
    assert failed.idata["posterior"].sizes["draw"] == 10
    assert "withheld" in repr(failed)
    assert "withheld" in failed._repr_html_()
    for ask in (
        lambda: failed.estimates,
        lambda: failed.parameters,
        lambda: failed.tables["units"],
        lambda: failed.figures["caterpillar"],
        lambda: failed.predict(BICYCLES),
        lambda: failed.poststratify(BICYCLES, "total"),
        lambda: ratepool.compare({"a": fit, "b": failed}),
    ):
        with pytest.raises(ratepool.InputError, match=r"withheld.*Try the setting sampler"):
            ask()


def test_predictions_are_the_draws_own_and_line_up_with_the_frame(fit):
    rows = pd.DataFrame({"bike_route": [True, False], "block_id": ["003", None], "total": 50}, [70, 60])
    rows = rows.astype({"bike_route": int})
    posterior = fit.idata["posterior"]
    b, own = posterior["b"].to_numpy(), posterior["r"].sel(unit="block_id[003]").to_numpy()
    known = fit.predict(rows)
    assert known.dims == ("chain", "draw", "row")
    assert known.sel(row=70).to_numpy() == pytest.approx(expit(b.sum(axis=-1) + own))
    typical = fit.predict(rows, groups="typical").sel(row=60)
    assert typical.to_numpy() == pytest.approx(expit(b[..., 0]))
    assert known.sel(row=60).std() > 3 * typical.std()
    counts = fit.predict(rows, scale="count", seed=2)
    assert counts.mean(("chain", "draw")).values == pytest.approx(
        50 * known.mean(("chain", "draw")), rel=0.15
    )
    assert fit.predict(rows.set_axis([5, 5]))["row"].values.tolist() == [0, 1]


def test_rows_left_out_of_a_prediction_are_not_left_out_silently(fit):
    rows = pd.DataFrame({"bike_route": [None, 1]}, ["a", "b"])
    with pytest.raises(ratepool.InputError, match="row 0, column 'bike_route': the value is missing"):
        fit.predict(rows)
    with pytest.warns(UserWarning, match="1 of the 2 rows was left out"):
        assert fit.predict(rows, missing="drop")["row"].values.tolist() == ["b"]
    with pytest.raises(ratepool.InputError, match="'group' is not a setting"):
        fit.predict(rows, group="new")


def test_compare_refuses_other_data(fit):
    other = ratepool.fit(BICYCLES.assign(bikes=BICYCLES["bikes"] // 2), formula=FORMULA, **QUICK)
    with pytest.raises(ratepool.InputError, match="different counts"):
        ratepool.compare({"a": fit, "b": other})
    with pytest.raises(ratepool.InputError, match="by their names"):
        ratepool.compare([fit, other])


def test_a_fit_and_an_error_survive_pickling(fit):
    again = pickle.loads(pickle.dumps(fit))
    assert again.estimates.equals(fit.estimates)
    assert again.predict(BICYCLES[:2]).equals(fit.predict(BICYCLES[:2]))
    assert pickle.loads(pickle.dumps(ratepool.InputError("a", "b"))).problems == ("a", "b")


def test_a_part_that_cannot_be_fitted_or_goes_wrong_stops_no_other(monkeypatch):
    fitted = analysing._fitted

    def all_but_the_third(loaded, *others):
        return 1 / 0 if loaded.settings.title.endswith("3") else fitted(loaded, *others)

    monkeypatch.setattr(analysing, "_fitted", all_but_the_third)
    frame = BICYCLES.assign(block_id=BICYCLES["block_id"].where(BICYCLES["street_type"] != 2, 0))
    whole = ratepool.fit(frame, formula=FORMULA, each="street_type", **QUICK)
    assert whole.tables["overview"]["verdict"].tolist()[1:] == ["not_analysed", "not_finished"]
    assert "  2: No fit\n" in repr(whole)
    assert (whole.verdict, list(whole.parts)) == ("fail", ["1"])
    for ask, message in [
        (lambda: whole.parts["2"], "only one group"),
        (lambda: whole.parts["3"], "ZeroDivisionError"),
        (lambda: whole.estimates, r"\.parts\['1'\]"),
        (lambda: whole.idata, r"\.parts\['1'\]"),
    ]:
        with pytest.raises(ratepool.InputError, match=message):
            ask()


def test_progress_is_one_line_that_is_rewritten(monkeypatch):
    shown, stream = threading.Event(), io.StringIO()
    stream.flush = lambda: "40%" in stream.getvalue() and shown.set()
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)
    with progress.showing_progress():
        progress.announce("Fitting")
        logging.getLogger("ratepool").info("Sampling: %d%%", 40)
        assert shown.wait(60)
    assert re.search(r"\rFitting \(\d+ s\)\. Sampling: 40%.*\rTook \d+ s\. +\n$", stream.getvalue())
    assert stream.getvalue().count("\n") == 1


UNTOUCHED = """
import sys
import ratepool
assert not {"numpy", "pandas", "pydantic", "matplotlib"} & set(sys.modules)

import logging, os, random, signal, threading
import matplotlib, numpy, pandas, scipy.linalg, threadpoolctl

def state():
    log = logging.getLogger("ratepool")
    return [
        dict(dict.items(matplotlib.rcParams)), random.getstate(), numpy.random.get_state()[1].tolist(),
        numpy.geterr(), logging.root.level, logging.root.handlers[:], log.level, log.handlers[:],
        log.propagate, dict(os.environ), os.listdir(), signal.getsignal(signal.SIGINT), sys.stdout,
        threading.active_count(),
        [one["num_threads"] for one in threadpoolctl.threadpool_info()], "matplotlib.pyplot" in sys.modules,
    ]

logging.basicConfig()
numpy.seterr(all="raise")
matplotlib.use("pdf")
matplotlib.rcParams["font.size"] = 17
before = state()
settings = {"model": "rates", "formula": sys.argv[2], "sampler": {"draws": 400}}
fit = ratepool.fit(pandas.read_csv(sys.argv[1]), **settings)
fit.figures["caterpillar"]
assert state() == before, [at for at, (now, was) in enumerate(zip(state(), before)) if now != was]
with sys.modules["ratepool.api.session"].session():  # on large data, more threads would change the draws
    assert {one["num_threads"] for one in threadpoolctl.threadpool_info()} == {1}
print(fit.parameters["mean"].tolist())
"""


def test_importing_is_light_and_fitting_leaves_the_process_as_it_was(fit, tmp_path):
    command = [sys.executable, "-c", UNTOUCHED, ROOT / "data" / "bicycles.csv", FORMULA]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout == f"{fit.parameters['mean'].tolist()}\n"
    assert not re.search("Warning|INFO", done.stderr)
