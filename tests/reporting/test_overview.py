"""Overviews of parts whose files the tests write."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from ratepool.designs.rates.settings import Settings
from ratepool.kinds import KINDS
from ratepool.reporting.overview import Finished
from ratepool.reporting.overview.general import overview
from ratepool.reporting.overview.write import write_page
from ratepool.reporting.report import Listing
from ratepool.reporting.spreadsheet import csv_text

ENTRY = {"name": "a", "model": "rates", "data": "a.csv", "formula": "y | trials(n) ~ (1 | site)"}


@pytest.fixture
def finished(tmp_path):
    def finished(name, values=None, variant="", rate=0.1, answer="No.", tables=None, **keys):
        folder, settings = tmp_path / name, Settings(**ENTRY | keys)
        (folder / "tables").mkdir(parents=True)
        estimates = {
            "name": ["other", "rate"],
            "median": [9, rate],
            "lower": [8, rate / 2],
            "upper": [10, 2 * rate],
        }
        tables = {"estimates": estimates} | (tables or {})
        for stem, table in tables.items():
            (folder / "tables" / f"{stem}.csv").write_text(csv_text(pd.DataFrame(table)))
        summary = {
            "settings": settings.model_dump(mode="json"),
            "model_key": repr(keys),
            "verdict": {"level": "pass", "cause": ""},
            "answer": [f"The rate is {rate}."],
            "misfits": [],
            "headlines": [{"name": "rate", "label": "Rate", "value": rate, "text": str(rate)}],
            "conclusions": {"Is it high?": answer},
        }
        main = "main" if variant else name
        return Finished(
            name,
            "",
            main,
            variant,
            values or {},
            settings,
            summary,
            folder,
            list(tables),
            f"{name}/report.html",
        )

    return finished


def listings(made):
    blocks = [block for section in made.sections for block in section.blocks]
    return [block.cells.map(str) for block in blocks if isinstance(block, Listing)]


def units(flags, rate=0.05):
    rates = {f"standardised_{end}": rate for end in ("median", "lower", "upper")}
    return {
        "units": {
            "grouping": "site",
            "unit": list(flags),
            "label": list(flags),
            **rates,
            "flag": list(flags.values()),
        }
    }


def save_elpds(part, elpds, events=1):
    each = {"dims": "unit", "coords": {"unit": np.arange(len(elpds)).astype(str)}}
    scores = {
        "elpd": elpds,
        "method": np.zeros(len(elpds), int),
        "p_as_high": 0 * elpds + 0.5,
        "p_as_low": 0 * elpds + 0.5,
    }
    groups = {
        "leave_one_out": xr.Dataset(
            {name: xr.DataArray(it, **each) for name, it in scores.items()},
            attrs={"grouping": "site", "methods": "exact"},
        ),
        "observed_data": xr.Dataset({"events": ("row", np.full(3, events))}),
        "constant_data": xr.Dataset({"trials": ("row", np.full(3, 9))}),
    }
    xr.DataTree.from_dict(groups).to_netcdf(part.folder / "posterior.nc", engine="h5netcdf")


def test_each_row_is_the_headline_s_in_the_part_s_own_table(finished):
    made = overview([finished("x", rate=0.3), finished("y", rate=0.1), finished("z", rate=0.2)], None)
    rows = made.tables["overview"][["part", "name", "median", "lower", "upper", "verdict"]]
    assert rows.iloc[0].tolist() == ["x", "rate", 0.3, 0.15, 0.6, "pass"]
    assert "lowest estimate is 0.1, for “y”, and the highest is 0.3, for “x”" in made.answer[0]


def test_a_variant_stands_beside_its_main_with_what_it_changes(finished):
    parts = [
        finished("main"),
        finished("same", variant="same", priors={"sd": "normal(0, 1)"}),
        finished("flips", variant="flips", answer="Yes.", select={"site": {"not": "A"}}),
    ]
    made = overview(parts, None)
    assert made.answer[-1].endswith("under 1 of the 2 variants: “flips”.")
    results, settings = listings(made)
    assert results["Conclusions that change"].tolist() == ["", "None", "Is it high? “Yes.” in place of “No.”"]
    assert settings.iloc[0].tolist() == ["same", "priors sd: normal(0, 1)"]


def test_a_variant_that_changes_nothing_is_no_evidence(finished):
    made = overview([finished("main"), finished("idle", variant="idle")], None)
    assert made.answer[1:] == [
        "“idle” has the same data, model and answer as its main analysis, so it is not compared."
    ]
    assert made.tables["overview"]["part"].tolist() == ["main", "idle"]


def test_rivals_are_ranked_with_the_error_of_each_difference(finished):
    rng = np.random.default_rng(1)
    best, noise = -rng.gamma(2, size=40), rng.normal(size=40)
    noise -= noise.mean()
    elpds = {"main": best - 1 + noise, "top": best, "near": best - 0.05, "noisy": best - 0.2 + 2 * noise}
    parts = [finished("main")] + [
        finished(it, variant=it, formula=f"y ~ {it}") for it in ["top", "near", "noisy", "apart"]
    ]
    for part in parts:
        save_elpds(part, elpds.get(part.name, best), events=2 if part.name == "apart" else 1)
    made = overview(parts, None)
    table = made.tables["comparison"].set_index("part")
    assert table["standing"].to_dict() == {
        "top": "best",
        "near": "alike",
        "noisy": "unclear",
        "main": "worse",
    }
    error = np.sqrt(np.sum(noise**2))
    assert table.loc["main", ["elpd_diff", "se_diff"]].tolist() == pytest.approx([-40, error])
    assert f"“main” predicts clearly worse (elpd lower by 40.0, standard error {error:.1f})" in made.answer[0]
    assert "'main' and 'apart' were fitted to different counts" in made.sections[-1].blocks[-1]


def test_an_audit_sets_units_against_periods(finished, tmp_path):
    def part(topic, year, flags, **keys):
        return finished(f"{topic}, {year}", {"topic": topic, "year": year}, tables=units(flags), **keys)

    parts = [
        part("falls", "2020", {"007": "none", "NA": "alert_low", "=x": "alarm_high"}, event_is="bad"),
        part("falls", "2021", {"007": None, "=x": "alarm_high"}, event_is="bad"),
        part("screened", "2020", {"007": "alarm_high", "NA": "none"}, event_is="good", per=1000),
    ]
    own = KINDS["rates"].overview(parts, Settings(**ENTRY, labels={"units": {"site": "clinic"}}))
    assert own.answer == [
        "Of 3 clinics, 2 have an alarm: =x (worse in falls 2020 and falls 2021), "
        "007 (better in screened 2020). 1 more has an alert.",
        "The parts' reports withhold 1 result for privacy. A flag among them is not counted here.",
    ]
    falls, screened = listings(own)
    assert falls.to_dict("list") == {
        "clinic": ["=x", "NA", "007"],
        "2020": ["5.0% (alarm, worse)", "5.0% (alert, better)", "5.0%"],
        "2021": ["5.0% (alarm, worse)", "–", "5.0% (not judged)"],
    }
    assert screened["2020, per 1,000"].tolist() == ["50.0 (alarm, better)", "50.0"]
    write_page(overview(parts, own), "Audit", [], tmp_path)
    assert '<td class="number fail">5.0% (alarm, worse)</td>' in (tmp_path / "report.html").read_text()
    assert (tmp_path / "tables/flags.csv").read_text().count(",'=x,'=x,") == 2


def test_a_large_audit_fits_the_page_and_keeps_every_flag(finished):
    flags = {f"u{at}": "alarm_high" if at == 70 else "none" for at in range(100)}
    parts = [finished(f"{at}", {"quarter": f"{at}"}, tables=units(flags)) for at in range(8)]
    own = KINDS["rates"].overview(parts, Settings(**ENTRY))
    assert [(table.shape, table.iloc[0, 0]) for table in listings(own)] == [((1, 5), "u70")] * 2
    assert list(listings(own)[1]) == ["site", "quarter 4", "quarter 5", "quarter 6", "quarter 7"]
    assert len(own.tables["flags"]) == 800
