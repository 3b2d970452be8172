"""`init` proposes means, events over time, estimates and prevalences as it does counts."""

import numpy as np
import pytest

from ratepool.designs.meta.data import load
from ratepool.designs.meta.settings import Settings
from ratepool.project.propose import propose

MEANS = "Ash,5.1,1.2,25,6.3,1.5,36 / Elm,4,2,16,5,3,9"
RATES = "Ash,9,413.5,19,398 / Elm,8,263,17,245"
RATIOS = "Ash,2,1,4 / Elm,0.5,0.4,0.625"
LOGS = "Ash,0.693147,0.353653 / Elm,-0.693147,0.113851"


@pytest.fixture
def proposed(tmp_path):
    def proposed(text):
        (tmp_path / "data.csv").write_text(text.replace(" / ", "\n"))
        return propose(tmp_path / "data.csv").keys

    return proposed


@pytest.fixture
def trials(proposed):
    return lambda text: load(Settings(**proposed(text))).trials


@pytest.mark.parametrize(
    "text",
    [
        f"study,m1i,sd1i,n1i,m2i,sd2i,n2i / {MEANS}",
        f"study,mean.e,sd.e,n.e,mean.c,sd.c,n.c / {MEANS}",
        f"study,Mt,SDt,Nt,Mc,SDc,Nc / {MEANS}",
        f"Author,Drug mean (mmHg),Drug SD,Drug N,Placebo mean (mmHg),Placebo SD,Placebo N / {MEANS}",
        f"Trial,Zed pain mean,Zed pain std dev,Zed n,Sham pain mean,Sham pain std dev,Sham n / {MEANS}",
        f",Treatment,,,Control,, / Study,Mean,SD,Total,Mean,SD,Total / {MEANS}",
        "study,m_zed,se_zed,n_zed,m_sham,se_sham,n_sham / Ash,5.1,.24,25,6.3,.25,36 / Elm,4,.5,16,5,1,9",
        "study,Zed mean (SD),Zed N,Sham mean (SD),Sham N / "
        "Ash,5.1 (1.2),25,6.3 (1.5),36 / Elm,4 (2),16,5 (3),9",
        "study,arm,mean,sd,n / Ash,Zed,5.1,1.2,25 / Ash,Sham,6.3,1.5,36 / Elm,Zed,4,2,16 / Elm,Sham,5,3,9",
    ],
)
def test_means(trials, text):
    found = trials(text)
    expected = [[[6.3, 5.1], [5, 4]], [[1.5, 1.2], [3, 2]], [[36, 25], [9, 16]]]
    np.testing.assert_allclose([found.means, found.sds, found.totals], expected)


@pytest.mark.parametrize(
    "text",
    [
        f"study,x1i,t1i,x2i,t2i / {RATES}",
        f"study,event.e,time.e,event.c,time.c / {RATES}",
        f"Study,Zed strokes,Zed person-years,Placebo strokes,Placebo person-years / {RATES}",
        f"Study,Drug events,Drug years at risk,Control events,Control years at risk / {RATES}",
        f"study,infections_coated,line_days_coated,infections_standard,line_days_standard / {RATES}",
        "study,drug,events,py / Ash,Zed,9,413.5 / Ash,Sham,19,398 / Elm,Zed,8,263 / Elm,Sham,17,245",
    ],
)
def test_events_over_time(trials, text):
    found = trials(text)
    assert (found.measure.name, found.events.tolist()) == ("rate_ratio", [[19, 9], [17, 8]])
    assert found.totals.tolist() == [[398, 413.5], [245, 263]]


@pytest.mark.parametrize(
    ("text", "measure"),
    [
        (f"study,HR,lower,upper / {RATIOS}", "hazard_ratio"),
        (f"Study,Odds Ratio,Lower 95% CI,Upper 95% CI / {RATIOS}", "odds_ratio"),
        (f"study,aOR,LCL,UCL / {RATIOS}", "odds_ratio"),
        (f"study,rr,rr.lb,rr.ub / {RATIOS}", "risk_ratio"),
        (f"study,Death or stroke,ci_low,ci_high / {RATIOS}", "ratio"),
        (f"study,logHR,SE / {LOGS}", "hazard_ratio"),
        (f"study,lnor,selnor / {LOGS}", "odds_ratio"),
        (f"study,IRR,standard error / {LOGS}", "rate_ratio"),
        (
            "study,log_rr,lower,upper / Ash,0.693147,0,1.386294 / Elm,-0.693147,-0.916291,-0.470004",
            "risk_ratio",
        ),
        ("Study,HR (95% CI) / Ash,2 (1-4) / Elm,0.5 (0.4 to 0.625)", "hazard_ratio"),
        ("Study,HR,95% CI / Ash,2,1-4 / Elm,0.5,0.4–0.625", "hazard_ratio"),
    ],
)
def test_ratios(trials, text, measure):
    found = trials(text)
    assert found.measure.name == measure
    np.testing.assert_allclose(
        [found.estimates, found.errors], [np.log([2, 0.5]), [0.353653, 0.113851]], 1e-5
    )


@pytest.mark.parametrize(
    ("text", "measure"),
    [
        ("study,effect,lower,upper / Ash,2,1,3 / Elm,3.5,0.5,6.5", "difference"),
        (f"study,SMD,Std. Error / {LOGS}", "standardised_mean_difference"),
        (f"study,mean difference,se / {LOGS}", "mean_difference"),
        (f"study,yi,vi / {LOGS}", "CHOOSE(difference or ratio)"),
        ("study,effect,lower,upper / Ash,1.00,0.99,1.01 / Elm,1.02,1.00,1.05", "CHOOSE(difference or ratio)"),
    ],
)
def test_a_difference_is_named_or_symmetric_and_is_otherwise_left_open(proposed, text, measure):
    assert proposed(text)["measure"] == measure


def test_counts_mixed_with_estimates(trials):
    found = trials("study,rt,nt,rc,nc,RR,lower,upper / Ash,2,48,5,50,,, / Elm,,,,,2,1,4 / Fir,1,25,3,20,,,")
    assert (found.measure.name, found.has_arms.tolist()) == ("risk_ratio", [True, False, True])


def test_counts_are_preferred_to_their_own_estimates_and_to_ages(proposed):
    header = "study,deaths_zed,n_zed,deaths_sham,n_sham,OR,lower,upper"
    header += ",age_mean_zed,age_sd_zed,age_mean_sham,age_sd_sham"
    keys = proposed(f"{header} / Ash,2,48,5,50,.4,.1,2,60,9,61,8 / Elm,1,25,3,20,.2,.02,2,55,7,54,9")
    assert (keys["control"], "effect" in keys) == ({"events": "deaths_sham", "total": "n_sham"}, False)


@pytest.mark.parametrize(
    "text", [f"study,mean1,sd1,n1,mean2,sd2,n2 / {MEANS}", f"study,e1,py1,e2,py2 / {RATES}"]
)
def test_the_control_is_never_guessed(proposed, text):
    assert all("CHOOSE(" in column for column in proposed(text)["control"].values())


def test_studies_of_one_arm_are_a_prevalence_and_hospitals_are_not(proposed):
    rows = "cases,n,year / A,4,50,2001 / B,9,70,2002 / C,3,40,2005"
    keys = proposed(f"study,{rows}")
    assert (keys["prevalence"], keys["year"]) == ({"events": "cases", "total": "n"}, "year")
    assert proposed(f"hospital,{rows}")["model"] == "rates"


@pytest.mark.parametrize("time", ["bed_days", "`years at risk`", "exposure"])
def test_a_rate_by_group(proposed, time):
    keys = proposed(f"ward,falls,{time.strip('`')} / A,4,1200 / B,9,3400 / C,2,800")
    assert keys["formula"] == f"falls | rate({time}) ~ 1 + (1 | ward)"
