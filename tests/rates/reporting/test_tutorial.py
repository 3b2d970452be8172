"""The tutorial's data and config give what it says."""

import re
from pathlib import Path

import pytest

from ratepool.config import load_config
from ratepool.designs.rates.data import load
from ratepool.designs.rates.reporting import report
from ratepool.engine import fit
from ratepool.project.propose import propose

TUTORIAL = (Path(__file__).parents[3] / "docs" / "tutorial-rates.md").read_text(encoding="utf-8")
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def test_the_tutorial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for language, path in (("csv", "data/hospitals.csv"), ("yaml", "config.yaml")):
        Path(path).write_text(re.search(f"```{language}\n(.*?)```", TUTORIAL, re.DOTALL)[1])
    (settings,) = load_config(Path("config.yaml"))
    assert propose(settings.data).keys["formula"] == settings.formula

    data = load(settings)
    found = report(data, fit(data.model_input, settings, 1), settings)
    for ours, quoted in zip(found.answer, re.findall(r"^> (.+)", TUTORIAL, re.MULTILINE), strict=True):
        assert NUMBER.sub("", ours) == NUMBER.sub("", quoted)
        numbers, shown = ([float(one) for one in NUMBER.findall(text)] for text in (ours, quoted))
        assert numbers == pytest.approx(shown, rel=0.05)  # the last digit is Monte Carlo error
    units = found.tables["units"].set_index("unit")
    assert units["raw_rate"].idxmax() == "Brookfield"
    assert units.loc["Brookfield", ["rank_lower", "rank_upper"]].tolist() == [1, 10]
