"""From patients' rows, `init` proposes a period and a case mix, and never a consequence of treatment."""

import numpy as np
import pandas as pd
import pytest

from ratepool.designs.rates.data import load
from ratepool.designs.rates.settings import Settings
from ratepool.project.propose import propose
from ratepool.project.scaffold import start_project
from ratepool.project.vocabulary import risk_factor

ROWS = 600
RNG = np.random.default_rng(1)
DIED = (RNG.random(ROWS) < 0.2).astype(int)
AGE = RNG.integers(30, 95, ROWS)
DAYS = pd.Timestamp("2024-01-01") + pd.to_timedelta(RNG.integers(0, 700, ROWS), "D")
SEX = RNG.choice(["F", "M"], ROWS)
HOSPITAL = RNG.choice(["Ash", "Elm", "Oak", "Yew"], ROWS)


@pytest.fixture
def proposed(tmp_path):
    def proposed(died=DIED, **columns):
        pd.DataFrame({"hospital": HOSPITAL, "died": died, **columns}).to_csv(tmp_path / "a.csv", index=False)
        proposal = propose(tmp_path / "a.csv")
        load(Settings(**proposal.keys))
        return proposal

    return proposed


def test_the_case_mix_is_what_is_known_beforehand(proposed):
    proposal = proposed(age_band=AGE // 20, age=AGE, sex=SEX, length_of_stay=AGE % 9, admission_type=AGE % 3)
    assert proposal.keys["formula"] == "died ~ age + sex + factor(admission_type) + (1 | hospital)"
    assert "allows for case mix: 'age', 'sex'" in proposal.assumptions[-2]
    assert "not used: 'age_band' and 'length_of_stay'" in proposal.assumptions[-1]


def test_names_that_leave_no_doubt():
    before = "Age (years), ageAtAdmission, ASA grade, Charlson index, is_emergency, preop_hb, Previous MI"
    after = (
        "age at death, discharge_age, emergency readmission, postop_frailty, new diabetes, complications, "
        "los, preop_stay, change from baseline, surgeon_sex, stage, dosage, previous hospital, "
        "baseline_date, pre-eclampsia, history_grade"
    )
    assert [name for name in before.split(", ") if not risk_factor(name)] == []
    assert [name for name in after.split(", ") if risk_factor(name)] == []


@pytest.mark.parametrize("gap", ["", "unknown", "999"])
def test_an_incomplete_column_is_left_out_and_named(proposed, gap):
    proposal = proposed(age=[gap, *map(str, AGE[1:])])
    assert proposal.keys["formula"] == "died ~ 1 + (1 | hospital)"
    assert "no case mix" in proposal.assumptions[-3] and "Left out" in proposal.assumptions[-2]


def test_a_level_with_no_events_gets_a_prior(proposed):
    keys = proposed(sex=SEX, asa=np.where((AGE < 45) & (DIED == 0), "I", "II")).keys
    assert (keys["formula"], keys["priors"]) == ("died ~ sex + asa + (1 | hospital)", {"b": "normal(0, 2.5)"})


def test_few_events_bear_few_coefficients(proposed):
    proposal = proposed(died=(np.arange(ROWS) < 8).astype(int), age=AGE, sex=SEX)
    assert proposal.keys["formula"] == "died ~ age + (1 | hospital)"


@pytest.mark.parametrize(
    ("columns", "time"),
    [
        ({"operation_date": DAYS, "quarter": [f"{day.year} Q{day.quarter}" for day in DAYS]}, "quarter"),
        ({"discharge_date": DAYS, "quarter": DAYS.quarter, "operation_date": DAYS}, "operation_date"),
        ({"date_of_birth": DAYS, "month": DAYS.month_name()}, None),
    ],
)
def test_the_period(proposed, columns, time):
    assert proposed(**columns).keys.get("time") == time


def test_the_labels_suggested_for_means_are_those_of_means(tmp_path):
    (tmp_path / "a.csv").write_text(
        "study,control_mean,control_sd,control_n,treated_mean,treated_sd,treated_n\n"
        "A,5.1,1.2,30,4.2,1.1,31\nB,6.3,2.2,40,5.5,2.1,44\n"
    )
    start_project(tmp_path / "review", tmp_path / "a.csv", None, None)
    assert "# labels: {outcome: length of stay" in (tmp_path / "review/config.yaml").read_text()
