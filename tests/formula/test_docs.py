import re
from pathlib import Path

import pytest
import yaml

from ratepool.designs.rates.data import load
from ratepool.designs.rates.settings import Settings
from ratepool.formula.parse import parse_formula

PAGE = (Path(__file__).parents[2] / "docs" / "formulas.md").read_text(encoding="utf-8")


def test_the_example_loads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = ["A,public,10,3,20", "B,private,25,5,31", "C,public,40,1,12", "D,private,15,9,44"]
    Path("clinics.csv").write_text("\n".join(["clinic,kind,beds,ill,seen", *rows]))
    (analysis,) = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])["analyses"]
    assert load(Settings(**analysis)).encoder.coefficients == ["Intercept", "kindprivate", "log(beds)"]


@pytest.mark.parametrize("line", re.findall(r"\| `(\w+: [^`]+)` \|$", PAGE, re.MULTILINE))
def test_each_translation_from_brms_is_a_valid_setting(line):
    given = yaml.safe_load(line.replace("\\|", "|"))
    settings = Settings(**{"name": "a", "model": "rates", "data": "d.csv", "formula": "y ~ x"} | given)
    assert given.keys() <= settings.model_fields_set
    assert parse_formula(settings.formula).terms.predictors == ["x"]
