"""The config proposed for a file is right, or leaves open what the file does not settle."""

import openpyxl
import pytest

from ratepool.cli import main
from ratepool.designs.meta.data import load as load_meta
from ratepool.designs.meta.settings import Settings as MetaSettings
from ratepool.designs.rates.data import load as load_rates
from ratepool.designs.rates.settings import Settings as RatesSettings
from ratepool.problems import InputError
from ratepool.project.propose import propose


@pytest.fixture
def proposed(tmp_path):
    def proposed(text):
        (tmp_path / "My Counts.csv").write_text(text.replace(" / ", "\n"))
        return propose(tmp_path / "My Counts.csv")

    return proposed


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("ward,falls,stays / 1,0,47 / 2,18,148 / 3,8,119", "falls | trials(stays) ~ 1 + (1 | ward)"),
        (
            "Ward name;Stays;Falls / A;47;0 / B;1.480;18 / C;119;8",
            "Falls | trials(Stays) ~ 1 + (1 | `Ward name`)",
        ),
        (
            "who,won,played,since / a,0,4,2004 / b,30,90,1954 / c,9,40,1962",
            "won | trials(played) ~ 1 + (1 | who)",
        ),
        ("site,n,n_events / a,40,4 / b,90,30 / c,40,9", "n_events | trials(n) ~ 1 + (1 | site)"),
        (
            "site,failed,passed / a,4,40 / b,30,9 / c,9,40",
            "passed | trials(passed + failed) ~ 1 + (1 | site)",
        ),
        ("ward,falls,stays / 101,0,47 / 205,18,148 / 340,8,119", "falls | trials(stays) ~ 1 + (1 | ward)"),
        ("falls,stays / 0,47 / 18,148 / 8,119", "falls | trials(stays) ~ 1"),
        (
            "id,ward,age,pulse,died,smokes / 1,a,50,70,yes,0 / 2,a,61,80,no,1 / 3,b,44,66,no,1 / "
            "4,b,70,90,yes,0 / 5,c,39,72,no,0 / 6,c,58,75,no,1",
            "died ~ 1 + (1 | ward)",
        ),
        (
            "Hospital,FACID,# of Deaths,# of Cases / A,204010735,4,41 / B,204010739,9,160 / C,204010776,2,75",
            "`# of Deaths` | trials(`# of Cases`) ~ 1 + (1 | Hospital)",
        ),
        (
            "Country,District,n,d / N,A,61,280000 / N,B,70,351000 / S,C,33,199000",
            "n | trials(d) ~ 1 + (1 | District)",
        ),
        (
            "No.,site,wheeze,pupils / 1,a,9,40 / 2,b,4,90 / 3,c,7,55",
            "wheeze | trials(pupils) ~ 1 + (1 | site)",
        ),
        ("site,deaths / a,4/40 / b,9/90 / c,2/55", "deaths | trials(deaths) ~ 1 + (1 | site)"),
        (
            "site,deaths,death rate,patients / a,4,10,40 / b,9,10,90 / c,2,4,50",
            "deaths | trials(patients) ~ 1 + (1 | site)",
        ),
    ],
)
def test_rates(proposed, text, formula):
    proposal = proposed(text)
    assert (proposal.keys["name"], proposal.keys["formula"], proposal.questions) == ("my_counts", formula, [])
    assert len(load_rates(RatesSettings(**proposal.keys)).rows) == text.count(" / ")
    assert formula.split(" |")[0].split(" ~")[0].strip("`") in proposal.assumptions[0]


@pytest.mark.parametrize(
    ("text", "unchosen"),
    [
        (
            "School,Enrollment,Exempt (%) / A,125,4 / B,51,2 / C,210,9",
            "CHOOSE(round(`Exempt (%)` * Enrollment / 100))",
        ),
        ("site,deaths,total cost / a,4,4051 / b,9,1610 / c,2,7533", "trials(CHOOSE(`total cost`))"),
        ("site,deaths,infections,patients / a,4,5,40 / b,9,1,90 / c,2,3,50", "CHOOSE(deaths or infections)"),
        (
            "site,deaths,admissions,population / a,4,50,400 / b,9,70,900 / c,2,30,500",
            "(admissions or population)",
        ),
        ("study,tp,fn,fp,tn / a,30,4,5,70 / b,20,9,1,90 / c,12,2,3,50", "CHOOSE(tp or fn or fp or tn) |"),
        ("sex,smokes,age / 0,1,50 / 1,1,61 / 1,0,44", "CHOOSE(sex or smokes) ~"),
        (
            "ward,surgeon,died / " + " / ".join(f"w{n % 3},s{n % 4},{n % 2}" for n in range(12)),
            "CHOOSE(ward or surgeon)",
        ),
    ],
)
def test_a_choice_without_evidence_is_left_open(proposed, text, unchosen):
    proposal = proposed(text)
    assert unchosen in proposal.keys["formula"]
    assert proposal.questions


TREATED_FIRST = "Ash,2,48,5,50 / Elm,1,25,3,20"


@pytest.mark.parametrize(
    "text",
    [
        f"study,event.e,n.e,event.c,n.c / {TREATED_FIRST}",
        f"Author,Zed relapses,Zed N,Placebo relapses,Placebo N / {TREATED_FIRST}",
        f"trial,ai,n1i,ci,n2i / {TREATED_FIRST}",
        f"name,rt,nt,rc,nc / {TREATED_FIRST}",
        f"study,ee,ne,ec,nc / {TREATED_FIRST}",
        f"study,n_died_drug,n_drug,n_died_usual_care,n_usual_care / {TREATED_FIRST}",
        "Study ID,exp_events,exp_total,control_events,control_total / Ash 04,2,48,5,50 / Elm 06,1,25,3,20",
        "Study,Treatment n/N,Control n/N / Ash,2/48,5/50 / Elm,1/25,3/20",
        "Study,Drug deaths n (%),Drug N,Control deaths n (%),Control N / "
        "Ash,2 (4%),48,5 (10%),50 / Elm,1 (4%),25,3 (15%),20",
        "Study,T.1,N.1,R.1,T.2,N.2,R.2 / Ash,Placebo,50,5,Zed,48,2 / Elm,Placebo,20,3,Zed,25,1",
        "Study,T.1,N.1,R.1,T.2,N.2,R.2 / Ash,Zed,48,2,Placebo,50,5 / Elm,Zed,25,1,Placebo,20,3",
        "study,a,b,c,d / Ash,2,46,5,45 / Elm,1,24,3,17",
        "study,a,b,c,d,ab,cd / Ash,2,46,5,45,48,50 / Elm,1,24,3,17,25,20",
        "study,tpos,tneg,cpos,cneg / Ash,2,46,5,45 / Elm,1,24,3,17",
        "study,total,drug dead,drug alive,sham dead,sham alive / Ash,98,2,46,5,45 / Elm,45,1,24,3,17",
        ",Control,,Treatment, / Study,Events,Total,Events,Total / Ash,5,50,2,48 / Elm,3,20,1,25",
        "author,year,et,nt,ec,nc / Ash,2001,2,48,5,50 / Ash,2005,1,25,3,20",
        "Study,Arm,N,R / Ash,Zed,48,2 / Ash,Placebo,50,5 / Elm,Placebo,20,3 / Elm,Zed,25,1",
        "centre,given,n,died / Ash,Zed,48,2 / Ash,usual care,50,5 / Elm,usual care,20,3 / Elm,Zed,25,1",
        "study,treated,n,events / Ash,1,48,2 / Ash,0,50,5 / Elm,0,20,3 / Elm,1,25,1",
    ],
)
def test_two_arms(proposed, text):
    trials = load_meta(MetaSettings(**proposed(text).keys)).model_input
    assert (trials.events.tolist(), trials.totals.tolist()) == ([[5, 2], [3, 1]], [[50, 48], [20, 25]])


@pytest.mark.parametrize(
    "text",
    [
        f"study,r1,n1,r2,n2 / {TREATED_FIRST}",
        f"study,red_cured,red_total,blue_cured,blue_total / {TREATED_FIRST}",
        f"study,tight_control_events,tight_control_n,liberal_events,liberal_n / {TREATED_FIRST}",
        f"study,placebo_events,placebo_n,usual_care_events,usual_care_n / {TREATED_FIRST}",
        f"study,old_treatment_events,old_treatment_n,new_drug_events,new_drug_n / {TREATED_FIRST}",
        "Study,T.1,N.1,R.1,T.2,N.2,R.2 / Ash,Placebo,50,5,Zed,48,2 / Elm,Zed,25,1,Placebo,20,3",
        "Study,Arm,N,R / Ash,Zed,48,2 / Ash,Other,50,5 / Elm,Other,20,3 / Elm,Zed,25,1",
        "Study,Arm,N,R / Ash,1,48,2 / Ash,2,50,5 / Elm,2,20,3 / Elm,1,25,1",
    ],
)
def test_the_control_is_never_guessed(proposed, text):
    keys = proposed(text).keys
    assert "CHOOSE(" in (keys["arms"]["control"] if "arms" in keys else keys["control"]["events"])


def test_of_several_treatments_the_user_picks_one(proposed):
    rows = "A,Zed,40,3 / A,Placebo,41,7 / B,Other,30,3 / B,Placebo,30,5 / C,Placebo,22,6 / C,Zed,20,4"
    arms = proposed(f"Study,Arm,N,R / {rows}").keys["arms"]
    assert (arms["control"], arms["treated"]) == ("Placebo", "CHOOSE(Zed or Other)")


def started(tmp_path, capsys, text):
    (tmp_path / "d.csv").write_text(text.replace(" / ", "\n"))
    assert main(["init", str(tmp_path / "new"), "--data", str(tmp_path / "d.csv")]) == 0
    return capsys.readouterr().out, tmp_path / "new/config.yaml"


def test_check_refuses_an_open_choice_until_it_is_made(tmp_path, capsys):
    said, config = started(tmp_path, capsys, f"study,r1,n1,r2,n2 / {TREATED_FIRST}")
    assert "not complete" in said and "'r1' out of 'n1'; 'r2' out of 'n2'" in said
    assert main(["check", str(config)]) == 2
    assert "control.events is still to be chosen" in capsys.readouterr().err
    text = config.read_text()
    for choice in ("r2", "n2", "r1", "n1"):
        text = text.replace(f"CHOOSE({choice[0]}1 or {choice[0]}2)", choice, 1)
    config.write_text(text)
    assert main(["check", str(config)]) == 0
    assert "control events: 3 to 5" in capsys.readouterr().out


@pytest.mark.parametrize("marker", ["*", "Not Available", "#N/A", None])
def test_init_calls_a_config_complete_only_if_it_passes(tmp_path, capsys, marker):
    rows = f"A,38,242 / B,{marker or 5},{marker or 40} / C,53,586 / D,60,415"
    said, config = started(tmp_path, capsys, f"hospital,readmissions,discharges / {rows}")
    assert "readmissions | trials(discharges) ~ 1 + (1 | hospital)" in config.read_text()
    assert ("is complete" in said) == (main(["check", str(config)]) == 0) == (marker is None)
    assert ("row 3 (B)" in said) == (marker is not None)


def test_revman_takes_the_first_dichotomous_outcome(proposed):
    header = "Analysis group,Analysis number,Analysis name,Study,Control SD,"
    header += "Experimental cases,Experimental N,Control cases,Control N"
    rows = "1,1,Pain,A,2.5,0,9,0,9 / 1,2,Rash,A,0,1,9,2,9 / 1,2,Rash,B,0,1,9,2,9 / 1,3,Itch,A,0,1,9,2,9"
    proposal = proposed(f"{header} / {rows}")
    analysis, assumptions = proposal.keys, proposal.assumptions
    assert load_meta(MetaSettings(**analysis)).outcome_name == analysis["title"] == "Rash"
    assert "1.3 'Itch'" in assumptions[1]


def test_two_measurements_make_a_lesson(proposed):
    analysis = proposed("y,x / 1.5,2.5 / 2.5,4.1 / 3.5,7.2").keys
    assert (analysis["model"], analysis["x"], analysis["y"]) == ("metropolis", "x", "y")


@pytest.mark.parametrize(
    "text", ["name,town / a,b / c,d", "site,deaths,provider / a,4,4051 / b,9,1610 / c,2,7533"]
)
def test_a_file_without_counts_is_refused(proposed, text):
    with pytest.raises(InputError, match="found no counts"):
        proposed(text)


def test_a_workbook_gives_its_sheet_of_counts(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Made-up counts"])
    sheet = book.create_sheet("Wards")
    for row in [
        ["Falls in 2020"],
        [],
        ["ward", "falls", "stays"],
        ["A", 0, 47],
        ["B", 18, 148],
        ["C", 8, 119],
    ]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    analysis = propose(tmp_path / "book.xlsx").keys
    assert analysis["sheet"] == "Wards"
    assert load_rates(RatesSettings(**analysis)).model_input.trials.tolist() == [47, 148, 119]
