"""A review's overview: from findings that the tests write, and from one real run."""

import subprocess
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from ratepool.designs.meta.overview import forest
from ratepool.designs.meta.overview.findings import gather
from ratepool.designs.meta.settings import Settings
from ratepool.kinds import KINDS
from ratepool.reporting.overview import Finished, Unfinished
from ratepool.reporting.overview.general import overview
from ratepool.reporting.report import Listing, Plot, SmallPrint, Subheading
from ratepool.reporting.spreadsheet import csv_text
from ratepool.reporting.write import write_report

ENTRY = {"name": "a", "model": "meta", "data": "a.csv"}
USUAL = {
    "control": "placebo",
    "treated": "aspirin",
    "studies": 3,
    "participants": 1200,
    "decimals": 2,
    "pooled_from": "counts",
}


def figure(measure, median, lower, upper, **more):
    return {"measure": measure, "median": median, "lower": lower, "upper": upper} | more


def authors(estimate, lower, upper):
    values = {"measure": "odds_ratio", "method": "Peto", "estimate": estimate, "lower": lower, "upper": upper}
    return {f"authors_{key}": value for key, value in values.items()}


CLEAR, UNCLEAR = figure("odds_ratio", 0.5, 0.3, 0.8), figure("odds_ratio", 0.9, 0.6, 1.4)


@pytest.fixture
def part(tmp_path):
    """A finished part. One with no findings has failed."""

    def part(name, findings=None, title="", values=None, **keys):
        folder, settings = tmp_path / name, Settings(**ENTRY | keys)
        (folder / "tables").mkdir(parents=True)
        if findings:
            (folder / "tables/findings.csv").write_text(csv_text(pd.DataFrame([USUAL | findings])))
        summary = {
            "verdict": {"level": "pass" if findings else "fail", "cause": "It diverged."},
            "answer": [f"Across the studies of {name}, something."] if findings else [],
            "misfits": [],
            "headlines": [],
        }
        tables = ["findings"] if findings else []
        return Finished(name, title, name, "", values or {}, settings, summary, folder, tables, "report.html")

    return part


def made_of(parts, **keys):
    return overview(parts, KINDS["meta"].overview(parts, Settings(**ENTRY | keys)))


def blocks(made, kind):
    return [block for section in made.sections for block in section.blocks if isinstance(block, kind)]


def cells(made):
    return blocks(made, Listing)[0].cells.map(lambda cell: " ".join(str(cell).split()))


def test_a_row_is_worded_as_in_a_cochrane_table(part):
    absolute = {"baseline": 0.2, "treated_median": 0.1, "treated_lower": 0.06, "treated_upper": 0.21}
    absolute |= {"difference_median": -0.1, "difference_lower": -0.14, "difference_upper": 0.01}
    risks = figure("risk_ratio", 0.5, 0.3, 1.05, prediction_lower=0.1, prediction_upper=2.5, **absolute)
    means = figure("mean_difference", -1.52, -2.5, -0.5, unit="days", studies=1, decimals=1)
    made = made_of([part("1.1", risks, "Death", certainty="Very_low", comments="Bias."), part("1.2", means)])
    assert cells(made).iloc[0].to_dict() == {
        "Outcome": "1.1 Death",
        "Participants (studies)": "1,200 (3 studies)",
        "Effect (95% interval)": "RR 0.50 (0.30 to 1.05)",
        "Prediction interval": "0.10 to 2.50",
        "Placebo arm": "200 per 1,000",
        "Aspirin arm": "100 per 1,000 (60 to 210)",
        "Absolute difference": "100 fewer per 1,000 (140 fewer to 10 more)",
        "Certainty (GRADE)": "⊕⊖⊖⊖ Very low",
        "Comments": "Bias.",
    }
    assert (
        cells(made).iloc[1].tolist() == ["1.2", "1,200 (1 study)", "MD −1.5 days (−2.5 to −0.5)"] + [""] * 6
    )
    assert [section.title for section in made.sections] == ["Summary of findings", "Forest plot"]


def test_a_limit_is_not_rounded_to_no_effect(part):
    made = made_of([part("1.1", figure("odds_ratio", 0.8, 0.64, 0.997))])
    assert cells(made).iloc[0, 2] == "OR 0.800 (0.640 to 0.997)"


def test_the_leading_outcome_is_not_chosen_by_its_result(part):
    parts = [part("1.1", UNCLEAR, "Death"), part("1.2", CLEAR, "Pain")]
    first, count = made_of(parts).answer
    assert first == "For “1.1 Death”, the first outcome listed: across the studies of 1.1, something."
    assert count.startswith("Of 2 estimates, 1 has an interval wholly to one side") and "by chance" in count
    chosen = made_of([*parts, part("1.3", UNCLEAR, "Stroke", primary=True)]).answer[0]
    assert chosen.startswith("For “1.3 Stroke”, a primary outcome: across the studies of 1.3")


def test_subgroups_answer_for_an_outcome_that_is_not_pooled(part):
    whole = Unfinished("1.2", "Pain", "1.2", "", {}, "Kept apart.", Settings(**ENTRY, primary=True))
    made = made_of(
        [part("1.1", CLEAR), whole, part("1.2.1", CLEAR), part("1.2.2", CLEAR), part("1.20", CLEAR)]
    )
    assert [text.partition(",")[0] for text in made.answer] == [
        "For “1.2.1”",
        "For “1.2.2”",
        "Of 4 estimates",
    ]
    assert "no estimate" not in made.answer[-1]
    assert (made.verdict.level, cells(made).iloc[1, 2]) == ("pass", "Not pooled")


def test_outcomes_without_an_estimate_keep_their_rows(part):
    empty = Unfinished("1.3", "Rash", "1.3", "", {}, "No events.", Settings(**ENTRY, comments="None seen."))
    made = made_of([part("1.1", title="Death"), part("1.2", CLEAR), empty])
    assert made.answer[0] == "For “1.1 Death”, the first outcome listed, there is no estimate."
    assert cells(made).iloc[[0, 2], 2:].to_numpy().tolist() == [
        ["Withheld: the fit failed", ""],
        ["Not analysed", "None seen."],
    ]
    assert made.tables["summary_of_findings"]["median"].isna().tolist() == [True, False, True]


def test_outcomes_are_grouped_by_comparison(part):
    numbered = [part("1.1", CLEAR | {"comparison_name": "A versus B"}), part("1.2"), part("2.1.1", CLEAR)]
    made = made_of([*numbered, part("10.1", CLEAR)], comparisons={10: "C versus D"})
    assert blocks(made, Subheading)[:3] == [
        "Comparison 1: A versus B",
        "Comparison 2",
        "Comparison 10: C versus D",
    ]
    pairs = [("oral", "death"), ("topical", "death"), ("oral", "pain")]
    made = made_of([part(f"{a}, {b}", CLEAR, values={"route": a, "outcome": b}) for a, b in pairs])
    assert blocks(made, Subheading)[:2] == ["Oral", "Topical"]
    assert cells(made)["Outcome"].tolist() == ["death", "pain"]


def test_it_says_where_the_authors_conclude_otherwise(part):
    results = [
        CLEAR | authors(0.5, 0.4, 0.7),
        UNCLEAR | authors(0.9, 0.85, 0.95),
        CLEAR | authors(0.5, 0.2, 1.1),
    ]
    made = made_of([part(f"1.{at}", each) for at, each in enumerate([*results, CLEAR], 1)])
    assert "another conclusion in 2 of the 3 analyses" in made.answer[-1]
    assert (
        "In 1.2, the authors' interval lies to one side of no effect and this model's does not"
        in made.answer[-1]
    )
    assert "In 1.3, this model's interval lies to one side" in made.answer[-1]
    assert cells(made).iloc[1, 3:5].tolist() == ["OR 0.90 (0.85 to 0.95)", "Peto"]
    assert [cell.marks for cell in blocks(made, Listing)[0].cells["Outcome"]] == ["", "a", "b", ""]
    assert blocks(made, SmallPrint)[0].startswith("a. The conclusions differ: the authors' interval")


def test_the_authors_other_conclusion_stands_beside_the_answer(part):
    answer = made_of([part("1.1", UNCLEAR | authors(0.9, 0.85, 0.95)), part("1.2", CLEAR)]).answer
    assert "another conclusion: OR 0.90 (0.85 to 0.95), from their own analysis (Peto)." in answer[1]


def test_only_like_scales_with_like_sides_share_an_axis(part):
    parts = [
        part("or", CLEAR),
        part("hr", figure("hazard_ratio", 2, 1, 4)),
        part("cure", CLEAR, event_is="good"),
        part("death", CLEAR, event_is="bad"),
        part("stay", figure("mean_difference", -2, -3, -1, unit="days")),
        part("wait", figure("difference", 2, 1, 3, unit="days")),
        part("weight", figure("mean_difference", 2, 1, 3, unit="kg")),
        part("large", figure("mean_difference", 200, 100, 400)),
        part("small", figure("mean_difference", -0.05, -0.15, 0.05)),
        part("smd", figure("standardised_mean_difference", 0.2, 0.1, 0.3)),
    ]
    panels = forest.panels(list(gather(parts, Settings(**ENTRY)).values()))
    rows = [[line for line in panel.lines if line.kind == "study"] for panel in panels]
    names = [" ".join(line.cells["label"] for line in lines) for lines in rows]
    assert names == ["or hr", "cure", "death", "stay wait", "weight", "large small", "smd"]
    assert [panel.axis.sides[0] for panel in panels[:3]] == [
        "Lower in aspirin arm",
        "Favours placebo",
        "Favours aspirin",
    ]
    assert [line.cells["reach"] for line in rows[5]] == ["500", "0.2"]
    assert [end for line in rows[5] for end in line.modelled] == pytest.approx(
        [0.4, 0.2, 0.8, -0.25, -0.75, 0.25]
    )


def test_three_hundred_outcomes_are_each_drawn_once_on_legible_pages(part):
    kinds = [CLEAR | authors(0.4, 1e-4, 900), figure("mean_difference", -1500, -4000, 900), UNCLEAR]
    names = [f"{1 + at // 20}.{1 + at % 20}" for at in range(300)]
    parts = [part(name, kinds[at % 3], "Pain on walking " * (at % 7)) for at, name in enumerate(names)]
    drawn = []
    for plot in blocks(made_of(parts), Plot):
        page = plot.draw()
        assert page.get_figheight() <= 8
        boxes = [text.get_window_extent() for text in page.texts]
        assert all(page.bbox.contains(*box.min) and page.bbox.contains(*box.max) for box in boxes)
        assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
        drawn += [text.get_text().split()[0] for text in page.texts if text.get_position()[0] < 1]
    assert sorted(word for word in drawn if word[0].isdigit()) == sorted(names)


def test_the_authors_text_stays_text(part, tmp_path):
    write_report(made_of([part("1.1", CLEAR, "<b>", comments="=1+1\n<script>")]), "A", [], tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "1.1 &lt;b&gt;" in page and "=1+1 <br>&lt;script&gt;" in page
    assert pd.read_csv(tmp_path / "tables/summary_of_findings.csv")["comments"][0] == "'=1+1\n<script>"


CONFIG = """\
analyses:
  - name: a
    model: meta
    data: a.csv
    each: outcome
    study: study
    control: {events: c, total: nc}
    treated: {events: t, total: nt}
    sampler: {draws: 600}
    baseline_risks: [0.5]
    parts:
      death: {certainty: high}
      bleed: {measure: risk_ratio, variants: {common: {pooling: common}}}
"""
DATA = """\
outcome,study,c,nc,t,nt
death,A,30,100,15,100
death,B,45,200,25,200
bleed,A,10,100,20,100
bleed,B,20,200,45,200
rash,A,0,100,0,100
"""


def test_a_real_review_and_an_edit_to_its_certainty(tmp_path):
    def run(config):
        (tmp_path / "config.yaml").write_text(config)
        command = [Path(sys.executable).with_name("ratepool"), "run", "--cores", "1"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
        table = pd.read_csv(tmp_path / "results/a/tables/summary_of_findings.csv")
        return table[table["variant"].isna()], {path: path.stat().st_mtime_ns for path in parts.glob("*/*.*")}

    def ratios(name):
        with xr.open_datatree(parts / name / "posterior.nc", engine="h5netcdf") as tree:
            return np.exp(tree["posterior"]["b"].to_numpy().ravel())

    parts = tmp_path / "results/a/parts"
    (tmp_path / "a.csv").write_text(DATA)
    table, before = run(CONFIG)
    assert table["part"].tolist() == ["death", "death", "bleed", "bleed", "rash"]
    assert table["baseline"][:4].tolist() == [75 / 300, 0.5, 30 / 300, 0.5]
    assert table["participants"][:4].tolist() == [600] * 4
    odds, risks = ratios("death"), ratios("bleed")
    treated = [odds / (3 + odds), odds / (1 + odds), np.minimum(0.1 * risks, 1), np.minimum(0.5 * risks, 1)]
    expected = np.quantile(treated, [0.5, 0.025, 0.975], axis=1).T
    assert table.filter(regex="^treated_")[:4].to_numpy() == pytest.approx(expected)
    assert table["difference_median"][:4].to_numpy() == pytest.approx(expected[:, 0] - [0.25, 0.5, 0.1, 0.5])

    table, after = run(CONFIG.replace("high", "low"))
    assert table["certainty"][0] == "low"
    changed = [path for path in before if before[path] != after[path]]
    assert {path.parent.name for path in changed} == {"death"}
    assert "posterior.nc" not in {path.name for path in changed}
