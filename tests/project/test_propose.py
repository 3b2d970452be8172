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
            "No.,site,ill,pupils / 1,a,9,40 / 2,b,4,90 / 3,c,7,55",
            "ill | trials(pupils) ~ 1 + (1 | site)",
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
        ("site,deaths,total cost / a,4,4051 / b,9,1610 / c,2,7533", "trials(CHOOSE(`total cost` or "),
        ("site,deaths,infections,patients / a,4,5,40 / b,9,1,90 / c,2,3,50", "CHOOSE(deaths or infections)"),
        (
            "site,deaths,admissions,population / a,4,50,400 / b,9,70,900 / c,2,30,500",
            "(admissions or population)",
        ),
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


@pytest.mark.parametrize(
    ("header", "response"),
    [
        ("Deaths,Survivors", "Deaths | trials(Deaths + Survivors)"),
        ("Dead,Not_dead", "Dead | trials(Dead + Not_dead)"),
        ("Vaccinated,Not_vaccinated", "Vaccinated | trials(Vaccinated + Not_vaccinated)"),
        ("Failures,Total", "Failures | trials(Total)"),
        ("no_deaths,no_patients", "no_deaths | trials(no_patients)"),
        ("Deaths,Heart_failure_admissions", "Deaths | trials(CHOOSE(Heart_failure_admissions or Deaths + "),
        ("Deaths,Non_elective_admissions", "Deaths | trials(CHOOSE(Non_elective_admissions or Deaths + "),
        ("Death,Not_known", "Death | trials(CHOOSE(Not_known or Death + Not_known))"),
        ("Survived,Total", "CHOOSE(Survived or Total - Survived) | trials(Total)"),
        ("Length_of_stay,Patients", "CHOOSE(Length_of_stay) | trials(Patients)"),
        ("Nurses,Patients", "CHOOSE(Nurses) | trials(Patients)"),
        ("Mortality,n", "CHOOSE(Mortality or round(Mortality * n / 100)) |"),
        ("Deaths per 1000,n", "CHOOSE(round(`Deaths per 1000` * n / 1000)) |"),
        ("Rate per 100k,n", "CHOOSE(round(`Rate per 100k` * n / 100000)) |"),
    ],
)
def test_the_names_of_two_counts_decide_their_use(proposed, header, response):
    assert proposed(f"site,{header} / A,3,50 / B,10,120 / C,1,33").keys["formula"].startswith(response)


@pytest.mark.parametrize(
    ("name", "cells", "events"),
    [
        ("Response", ["8.0", "10.0", "4.0"], "CHOOSE(Response or round(Response * n / 100))"),
        ("Mortality (%) (n)", ["8 (12)", "10 (6)", "4 (2)"], "CHOOSE(a column)"),
        ("Mortality % (n)", ["8% (12)", "10% (6)", "4% (2)"], "`Mortality % (n)`"),
    ],
)
def test_whole_percentages_are_not_taken_as_counts(proposed, name, cells, events):
    keys = proposed(f"site,{name},n / " + "A,{},150 / B,{},60 / C,{},50".format(*cells)).keys
    assert keys["formula"].startswith(f"{events} | trials(n)")


@pytest.mark.parametrize(
    ("name", "cells"), [("Sex (M/F)", ["20/30", "50/70", "13/20"]), ("Audit", ["21/22", "21/22", "22/23"])]
)
def test_cells_with_a_stroke_do_not_displace_named_counts(proposed, name, cells):
    keys = proposed(f"site,{name},deaths,n / " + "A,{},3,50 / B,{},10,120 / C,{},1,33".format(*cells)).keys
    assert keys["formula"] == "deaths | trials(n) ~ 1 + (1 | site)"


@pytest.mark.parametrize(
    ("header", "cells", "formula"),
    [
        ("BP,died", ["110/70,1", "120/80,0", "135/85,0"], "died ~"),
        ("heart_failure,died_30d", ["1,1", "1,0", "0,0"], "died_30d ~"),
        (
            "hiv_positive,status",
            ["1,Dead", "1,Alive", "0,Alive"],
            'CHOOSE(hiv_positive or I(status == "Dead")) ~',
        ),
        ("hiv_positive,ssi", ["1,1", "1,0", "0,0"], "CHOOSE(hiv_positive or ssi) ~"),
        ("prior_infection,ssi", ["1,1", "1,0", "0,0"], "CHOOSE(prior_infection or ssi) ~"),
        ("size,asa,ssi", ["50,1,1", "42,3,0", "10,2,0"], "CHOOSE(ssi) ~"),
        ("admissions,complications", ["5,1", "7,0", "2,0"], "CHOOSE(complications) ~"),
    ],
)
def test_the_outcome_of_people(proposed, header, cells, formula):
    rows = " / ".join(f"m{n},w{n % 4},{cells[n % 3]}" for n in range(12))
    assert proposed(f"mrn,ward,{header} / {rows}").keys["formula"] == f"{formula} 1 + (1 | ward)"


TWICE = "A,p,3,50 / A,q,4,66 / B,r,7,80 / B,s,2,71 / C,t,9,93 / C,u,5,88"


@pytest.mark.parametrize(
    ("text", "group"),
    [
        (f"Hospital,Comment,y,n / {TWICE}", "Hospital"),
        (f"Hospital,Bemerkung,y,n / {TWICE}", "CHOOSE(Hospital or Bemerkung)"),
        (
            "Facility ID,Facility Name,State,y,n / 11,Mercy,AL,3,50 / 27,Mercy,AK,5,60 / "
            "31,Luke,AZ,9,70 / 45,Grace,AR,2,40",
            "`Facility ID`",
        ),
        (
            "Hospital number,ward,died / " + " / ".join(f"H{n // 3},w{n // 9},{n % 2}" for n in range(36)),
            "CHOOSE(ward or `Hospital number`)",
        ),
    ],
)
def test_groups(proposed, text, group):
    assert proposed(text).keys["formula"].endswith(f"(1 | {group})")


@pytest.mark.parametrize(
    ("header", "counts"),
    [
        ("Hospital,Measure,y,n", ["3,50", "7,48", "4,90", "9,85", "2,40", "6,39"]),
        ("Hospital,What,y,n", ["3,50", "7,50", "4,90", "9,90", "2,40", "6,40"]),
        ("Study,Outcome,rt,nt,rc,nc", ["3,50,6,52", "7,50,9,52", "4,90,8,91", "9,90,5,91"]),
    ],
)
def test_several_outcomes_of_the_same_people_are_not_pooled(proposed, header, counts):
    rows = " / ".join(f"u{n // 2},{['Death', 'Stroke'][n % 2]},{cells}" for n, cells in enumerate(counts))
    assert proposed(f"{header} / {rows}").keys["select"] == {header.split(",")[1]: "CHOOSE(Death or Stroke)"}


def test_a_column_of_many_distinct_cells_is_judged_by_a_sample(proposed, monkeypatch):
    monkeypatch.setattr("ratepool.project.roles.GLIMPSE", 20)
    rows = " / ".join(f"h{n},{n * 1.37:.2f},{n * 7 % 53},{100 + n * 11 % 97}" for n in range(60))
    assert proposed(f"site,cost,y,n / {rows}").keys["formula"] == "y | trials(n) ~ 1 + (1 | site)"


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
        f"Study,Treatment failures,Treatment total,Control failures,Control total / {TREATED_FIRST}",
        f"Study,Heart failure drug,N drug,Heart failure placebo,N placebo / {TREATED_FIRST}",
        f"Study,Non-fatal MI aspirin,Total aspirin,Non-fatal MI placebo,Total placebo / {TREATED_FIRST}",
        f"Study,Withdrawals drug,Total drug,Withdrawals placebo,Total placebo / {TREATED_FIRST}",
        f"Study,Aspirin Deaths,Aspirin N,Placebo Events,Placebo Total / {TREATED_FIRST}",
        f"study,stroke_warfarin,n_warfarin,stroke_no_warfarin,n_no_warfarin / {TREATED_FIRST}",
        f"study,no_events_drug,no_patients_drug,no_events_control,no_patients_control / {TREATED_FIRST}",
        f"study,rt[],nt[],rc[],nc[] / {TREATED_FIRST}",
        "Study,Sex drug (M/F),Sex placebo (M/F),MI drug,N drug,MI placebo,N placebo / "
        "Ash,20/28,20/30,2,48,5,50 / Elm,10/15,8/12,1,25,3,20",
        "Study,drug stroke,drug no stroke,placebo stroke,placebo no stroke / Ash,2,46,5,45 / Elm,1,24,3,17",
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
    trials = load_meta(MetaSettings(**proposed(text).keys)).trials
    assert (trials.events.tolist(), trials.totals.tolist()) == ([[5, 2], [3, 1]], [[50, 48], [20, 25]])


@pytest.mark.parametrize(
    "text",
    [
        f"study,r1,n1,r2,n2 / {TREATED_FIRST}",
        f"Study,Vitamin C events,Vitamin C total,Vitamin E events,Vitamin E total / {TREATED_FIRST}",
        "Study,Regimen,Events,Total / Ash,Zed,2,48 / Ash,Other,5,50 / Elm,Other,3,20 / Elm,Zed,1,25",
        "Reference,Given,Events,Total / Ash,Zed,2,48 / Ash,Other,5,50 / Elm,Other,3,20 / Elm,Zed,1,25",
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


@pytest.mark.parametrize("name", ["alive", "no_events"])
def test_non_events_out_of_a_total_are_offered_both_ways(proposed, name):
    keys = proposed(f"study,{name}_drug,n_drug,{name}_sham,n_sham / Ash,46,48,45,50 / Elm,24,25,17,20").keys
    assert keys["control"] == {"events": f"CHOOSE({name}_sham or n_sham - {name}_sham)", "total": "n_sham"}
    for arm in ("control", "treated"):
        keys[arm]["events"] = keys[arm]["events"].split(" or ")[1].removesuffix(")")
    assert load_meta(MetaSettings(**keys)).trials.events.tolist() == [[5, 2], [3, 1]]


def test_small_n_is_out_of_capital_n(proposed):
    keys = proposed(f"Study,Drug n,Drug N,Control n,Control N / {TREATED_FIRST}").keys
    assert keys["control"] == {"events": "Control n", "total": "Control N"}
    assert keys["treated"] == {"events": "Drug n", "total": "Drug N"}


def test_repeated_names_are_given_as_the_cause(proposed):
    with pytest.raises(InputError, match="each of the names 'Events' and 'Total'"):
        proposed("Study,Events,Total,Events,Total,Blind / Ash,2,48,5,50,yes / Elm,1,25,3,20,no")


def test_several_treatments_make_a_network(proposed):
    rows = "A,Zed,40,3 / A,Placebo,41,7 / B,Other,30,3 / B,Placebo,30,5 / C,Placebo,22,6 / C,Zed,20,4"
    keys = proposed(f"Study,Arm,N,R / {rows}").keys
    assert (keys["model"], keys["reference"]) == ("network", "Placebo")
    assert keys["arms"] == {"treatment": "Arm", "events": "R", "total": "N"}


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


@pytest.mark.parametrize(("name", "time"), [("quarter", "quarter"), ("year_of_birth", None), ("dose", None)])
def test_periods_are_followed(proposed, name, time):
    rows = [
        f"{ward},{at},{at + len(ward)},{40 + 7 * at + len(ward)}"
        for ward in ("a", "bb", "ccc")
        for at in (1, 2, 3)
    ]
    assert proposed(" / ".join([f"ward,{name},falls,stays", *rows])).keys.get("time") == time
