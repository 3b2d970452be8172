"""From an entry to its parts' data, with the real kinds and no fit."""

import numpy as np
import pytest
import yaml

from ratepool.config import read_config
from ratepool.limits import MAX_ANALYSES
from ratepool.parts import folder_names
from ratepool.problems import InputError, raise_if_any
from ratepool.project.check import check_project
from ratepool.reading import table
from ratepool.workflow.data_key import data_key
from ratepool.workflow.disclosure import FEW_DIFFER, UNDOES_WITHHOLDING
from ratepool.workflow.loading import REASON_WITHHELD, load_entry

COUNTS = "topic,year,site,y,n\n" + "".join(
    f"{topic},{year},{site},{y + year % 7},{50 + y}\n"
    for topic in ("falls", "sores")
    for year in (2021, 2020)
    for site, y in zip("ABCD", (3, 8, 20, 14), strict=True)
)


@pytest.fixture
def load(tmp_path):
    def load(data=COUNTS, formula="y | trials(n) ~ 1 + (1 | site)", **keys):
        (tmp_path / "data.csv").write_text(data)
        entry = {"name": "a", "model": "rates", "data": "data.csv", "formula": formula, **keys}
        (tmp_path / "config.yaml").write_text(yaml.safe_dump({"analyses": [entry]}, sort_keys=False))
        config = read_config([tmp_path / "config.yaml"])
        raise_if_any(config.problems)
        return load_entry(config.entries[0])

    return load


def by_name(split):
    return {slot.name: loaded for slot, loaded in split.analyses}


def reasons(split):
    return {slot.name: slot.reason for slot, _ in split.analyses if slot.reason}


def people(sizes):
    rows = [f"{ward},{number},{number % 2}\n" for ward, size in sizes.items() for number in range(size)]
    return f"ward,age,died\n{''.join(rows)}"


def test_a_part_is_the_entry_with_its_rows_selected(load):
    parts = by_name(load(each=["topic", "year"]))
    assert list(parts) == ["falls, 2020", "falls, 2021", "sores, 2020", "sores, 2021"]
    plain = load(select={"topic": "sores", "year": 2020})
    assert parts["sores, 2020"].data.rows.equals(plain.data.rows)


def test_settings_come_from_the_entry_a_value_the_part_and_the_variant_in_that_order(load):
    parts = by_name(
        load(
            each=["topic", "year"],
            per=10,
            sampler={"chains": 2},
            parts={
                "falls, 2020": {"per": 1000},
                "falls": {"per": 100, "sampler": {"draws": 50}},
                "sores": {"variants": {"v": None}},
            },
            variants={"v": {"per": None, "sampler": {"chains": 3}}},
        )
    )
    found = {
        name: (it.settings.per, it.settings.sampler.chains, it.settings.sampler.draws)
        for name, it in parts.items()
    }
    assert found == {
        "falls, 2020": (1000, 2, 50),
        "falls, 2020: v": (None, 3, 50),
        "falls, 2021": (100, 2, 50),
        "falls, 2021: v": (None, 3, 50),
        "sores, 2020": (10, 2, 2500),
        "sores, 2021": (10, 2, 2500),
    }


def test_the_file_is_parsed_no_more_often_for_more_parts(load, monkeypatch):
    reads, read_cells = [], table.read_cells
    monkeypatch.setattr(table, "read_cells", lambda *given: reads.append(1) or read_cells(*given))
    data = "topic,site,y,n\n" + "".join(f"t{at // 3},{at % 3},{at % 7 + 1},50\n" for at in range(60))
    assert len(load(data, each="topic", variants={"v": {"per": 10}}).analyses) == 40
    assert len(reads) == 2  # for the values, and for the formula's columns


def test_a_part_s_key_follows_its_own_rows_alone(load):
    edited = COUNTS.replace("falls,2020,A,7", "falls,2020,A,6") + "new,2020,A,1,9\nnew,2020,B,2,9\n"
    old, new = (
        {name: data_key(it.data) for name, it in by_name(load(data, each="topic")).items()}
        for data in (COUNTS, edited)
    )
    assert old["sores"] and old["sores"] == new["sores"]
    assert old["falls"] != new["falls"]
    assert data_key({"hidden": lambda: 1}) is None


def test_too_little_data_is_listed_without_the_file_s_folders(load, tmp_path):
    split = load(
        COUNTS + "rare,2020,A,1,9\n", each="topic", variants={"late": {"select": {"year": {"above": 2020}}}}
    )
    assert set(reasons(split)) == {"rare", "rare: late"}
    assert "data.csv" in reasons(split)["rare: late"] and str(tmp_path) not in str(reasons(split))
    assert list(check_project(tmp_path))[-1] == "No problems found, but 2 of the parts cannot be analysed."


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"each": "topik"}, "Did you mean 'topic'"),
        (
            {"each": "topic", "data": COUNTS.replace("sores,2020,A,7", "sores,2020,A,-7")},
            "part 'sores'.*row 14.*negative",
        ),
        ({"each": "topic", "data": COUNTS + ",2020,A,1,9\n"}, "row 18, column 'topic'.*missing"),
        ({"each": "topic", "formula": "y | trials(n) ~ ("}, "part 'falls' and 1 more"),
        ({"each": "topic", "parts": {"fals": {"per": 10}}}, "no part 'fals'. Did you mean 'falls'"),
        (
            {"each": "topic", "parts": {"falls": {"pre": 10}}},
            r"line \d+.*in parts.falls, 'pre' is not a setting",
        ),
        ({"each": "topic", "parts": {"falls": {"variants": {"v": 1}}}}, "variants.v"),
        ({"each": "topic", "variants": {"v": {"select": {"topic": "falls"}}}}, "select cannot use 'topic'"),
        ({"parts": {"falls": {"per": 10}}}, "has no parts"),
        ({"variants": {"v": {"formula": "y | trials(n) ~ ("}}}, "part 'v'"),
        ({"variants": {"v": {"select": {"site": {"not": "E"}}}}}, "no row .* has 'E'"),
        ({"variants": {"v": {"select": {"site": {"nto": "A"}}}}}, "Did you mean 'not'"),
        ({"variants": {"v": {"model": "meta"}}}, "'model' cannot be set"),
        ({"variants": {"main": {"per": 10}}}, "needs another name"),
        (
            {"each": ["topic", "year"], "data": 'topic,year,y,n\n"a, b",c,1,9\na,"b, c",1,9\n'},
            "both be called",
        ),
    ],
    ids=range(15),
)
def test_a_mistake_stops_the_run(load, keys, message):
    with pytest.raises(InputError, match=message):
        load(**keys)


def test_too_many_parts_are_refused(load):
    with pytest.raises(InputError, match=f"limit is {MAX_ANALYSES:,} parts"):
        load("id,y,n\n" + "".join(f"p{at},1,9\n" for at in range(MAX_ANALYSES + 1)), each="id")


def test_a_small_group_of_individuals_is_never_named(load):
    data = people({"East": 20, "West": 20, "Mrs Jones": 4}) + "".join(f"Quiet,{age},0\n" for age in range(6))
    split = load(
        data, "died ~ 1", each="ward", parts={"East": {"variants": {"v": {"select": {"age": {"above": 1}}}}}}
    )
    assert "Jones" not in str([slot for slot, _ in split.analyses] + split.notes)
    assert reasons(split) == {
        "East: v": FEW_DIFFER,
        "Quiet": REASON_WITHHELD,
    }  # or it would say that none died
    with pytest.raises(InputError, match="may name people"):
        load(people({"Ann": 2, "Bob": 2, "Cy": 6}), "died ~ 1", each="ward")


def test_no_variant_gives_away_a_few_individuals_of_one_unit(load):
    variants = {
        "one less in West": {"select": {"age": {"below": 19}}},
        "ten less in West": {"select": {"age": {"below": 10}}},
        "one less than that": {"select": {"age": {"below": 9}}},
        "without East": {"select": {"ward": {"not": "East"}}},
        "the same rows": {"formula": "died ~ 1"},
    }
    data = people({"East": 40, "West": 20, "North": 30, "South": 30, "Hill": 30})
    split = load(data, "died ~ (1 | ward)", variants=variants)
    assert reasons(split) == dict.fromkeys(["one less in West", "one less than that"], FEW_DIFFER)


def test_no_variant_prints_what_would_give_away_a_small_unit(load):
    """Tiny and the total are withheld. Tiny's count is the total less the rest, or its region's less East."""
    regions = {"Tiny": "A", "East": "A", "West": "B", "North": "B", "South": "C", "Hill": "C"}
    header, *rows = people(dict.fromkeys(regions, 30) | {"Tiny": 3}).splitlines()
    data = "\n".join([f"{header},region", *(f"{row},{regions[row.partition(',')[0]]}" for row in rows)])
    telling = {
        "by region": {"formula": "died ~ (1 | region)"},
        "flat": {"formula": "died ~ 1"},
        "not people": {"individuals": False},
    }
    harmless = {
        "with age": {"formula": "died ~ age + (1 | ward)"},
        "no West": {"select": {"ward": {"not": "West"}}},
    }
    split = load(data, "died ~ (1 | ward)", variants=telling | harmless)
    assert reasons(split) == dict.fromkeys(telling, UNDOES_WITHHOLDING)


def test_no_variant_prints_a_suppressed_count(load):
    variants = {"open": {"suppress_below": 2}, "other priors": {"priors": {"sd": "normal(0, 1)"}}}
    counts = "site,y,n\nA,3,50\nB,8,50\nC,20,60\nD,14,70\nE,12,80\n"
    assert reasons(load(counts, suppress_below=5, variants=variants)) == {"open": UNDOES_WITHHOLDING}


def test_a_rival_leaves_out_the_units_of_its_main_analysis(load):
    parts = by_name(load(select={"topic": "falls"}, variants={"flat": {"formula": "y | trials(n) ~ 1"}}))
    main, rival = (parts[name].data.model_input.units for name in ("main", "flat"))
    assert rival.name == "site" and np.array_equal(rival.index, main.index)


def test_folders_are_safe_and_distinct():
    names = [
        "1.2",
        "North",
        "a/b",
        "a_b",
        "A_B",
        "..",
        "/",
        "CON",
        "nul.txt",
        "é" * 300,
        "é" * 301,
        "𠀀" * 99,
        "-rf",
    ]
    folders = folder_names(names)
    assert folders[:2] == ["1.2", "North"]
    assert len({folder.casefold() for folder in folders}) == len(names)
    assert all(folder[0].isalnum() and "/" not in folder and len(folder.encode()) < 255 for folder in folders)
    assert not {"con", "nul"} & {folder.casefold().partition(".")[0] for folder in folders}
    assert len(set(folder_names([*names, folders[2]]))) == len(names) + 1
