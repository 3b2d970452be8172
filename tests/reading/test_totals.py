"""Rows that total others are found wherever they stand, and honest rows are left alone."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ratepool.reading.column import DataColumn
from ratepool.reading.screening import screen
from ratepool.reading.totals import total_rows

COLUMNS = ["area", "cases", "size"]


def tiers(rng, size=2000):
    """A country above its regions, each above its districts."""
    rows = []
    for region in range(rng.integers(2, 6)):
        sizes = rng.integers(size // 5, size, rng.integers(3, 7))
        cases = rng.binomial(sizes, 0.08)
        rows.append(("Region", f"R{region}", "Land", cases.sum(), sizes.sum()))
        rows += [
            ("District", f"D{region}{at}", f"R{region}", *pair)
            for at, pair in enumerate(zip(cases, sizes, strict=True))
        ]
    areas = pd.DataFrame(rows, range(1, len(rows) + 1), ["type", "area", "parent", "cases", "size"])
    areas.loc[0] = ["Country", "Land", "", *areas[areas["type"] == "Region"][["cases", "size"]].sum()]
    return areas.sort_index()


def found(frame, labels):
    columns = [
        DataColumn.of(name, *np.unique(frame[name].astype(str), return_inverse=True)) for name in labels
    ]
    return total_rows(columns, frame[["cases", "size"]].to_numpy(float))


@pytest.mark.parametrize(
    ("order", "labels"),
    [
        ("nested", ["area"]),
        ("reversed", ["area"]),
        ("by tier", ["area"]),
        ("shuffled", ["area", "type"]),
        ("shuffled", ["area", "parent"]),
    ],
)
@pytest.mark.parametrize("has_country", [True, False])
def test_every_tier_above_the_lowest_is_found(order, labels, has_country):
    for seed in range(20):
        areas = tiers(np.random.default_rng(seed))[0 if has_country else 1 :]
        areas = {
            "nested": areas,
            "reversed": areas[::-1],
            "by tier": areas.sort_values(
                "type", key=lambda kind: kind.str[0].map("CRD".index), kind="stable"
            ),
            "shuffled": areas.sample(frac=1, random_state=seed),
        }[order]
        assert found(areas, labels).tolist() == (areas["type"] != "District").tolist()


def test_honest_rows_are_seldom_taken_for_totals():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(500):
        rows = rng.choice([3, 4, 6, 12, 50])
        sizes = rng.choice(
            [
                rng.integers(5, 40, rows),
                rng.integers(30, 600, rows),
                50 * rng.integers(1, 10, rows),
                np.ceil(rng.lognormal(4.5, 1.6, rows)),
            ]
        ).astype(int)
        frame = pd.DataFrame({"cases": rng.binomial(sizes, 0.1), "size": sizes, "kind": rng.choice(3, rows)})
        alarms += found(
            frame.assign(area=range(rows), region=np.arange(rows) // 3), ["area", "kind", "region"]
        ).any()
    assert alarms <= 2


@pytest.mark.parametrize("seed", range(3))
def test_among_many_small_groups_a_chance_sum_is_no_total(seed):
    area, sex = np.divmod(np.arange(600), 2)
    labels = {"area": area, "sex": sex}.items()
    columns = [
        DataColumn.of(name, *np.unique(values.astype(str), return_inverse=True)) for name, values in labels
    ]
    assert not total_rows(columns, 1.0 * np.random.default_rng(seed).integers(1, 501, (600, 1))).any()


def screened(read, content, **keys):
    table = read(content, COLUMNS, **keys)
    table.label_column = "area"
    screen(table, COLUMNS, counts=COLUMNS[1:], labels=["area"])
    return table


def test_the_suggested_selection_keeps_the_lowest_tier(read):
    areas = tiers(np.random.default_rng(1))
    (problem,) = screened(read, areas.to_csv(index=False)).problems
    keys = yaml.safe_load(problem[problem.index("select:") : problem.index(". If the rows")])
    assert keys == {"select": {"type": "District"}}
    table = screened(read, areas.to_csv(index=False), **keys)
    assert (table.counts("size").sum(), table.problems) == (areas["size"][0], [])


def test_a_national_row_is_found_though_parts_are_suppressed_or_unallocated(read):
    areas = (
        tiers(np.random.default_rng(2), size=50_000)
        .query("type != 'Region'")[COLUMNS]
        .astype({"cases": object})
    )
    areas.loc[0, ["cases", "size"]] += [3, 40]
    assert "row 2 (Land): this is a total" in screened(read, areas.to_csv(index=False)).problems[0]
    areas.loc[len(areas) + 99] = ["Islet", "*", 90]
    assert (
        "row 2 (Land): this is a total"
        in screened(read, areas.to_csv(index=False), missing="drop").problems[0]
    )


def test_a_level_that_sums_the_others(read):
    rows = "".join(
        f"{area},Men,{n},90\n{area},Women,4,80\n{area},Persons,{n + 4},170\n" for n, area in enumerate("ABC")
    )
    assert "select: {sex: [Men, Women]}" in screened(read, f"area,sex,cases,size\n{rows}").problems[0]


def test_kinds_of_operation_are_no_totals(read):
    rows = "".join(
        f"{area},Total,{n},{91 + n}\n{area},Subtotal,4,{70 - n}\n" for n, area in enumerate("ABCD")
    )
    assert not screened(read, f"area,kind,cases,size\n{rows}").problems


def test_distinct_rows_keeps_them_and_says_so(read):
    table = screened(read, "area,cases,size\nA,3,40\nB,4,57\nAll,7,97\nC,1,33\n", distinct_rows=True)
    assert (len(table), table.problems) == (4, [])
    assert "row 4 (All)" in table.notes[0]


SIX = "Ash,12,150 Birch,5,60 Cedar,30,310 Dale,8,95 Elm,17,201 Fir,3,77"
REGIONS = "North,47,520 Ash,12,150 Birch,5,60 Cedar,30,310 South,28,373 Dale,8,95 Elm,17,201 Fir,3,77"
ROUNDED = (
    "England,750,8930 North,470,5205 Ash,120,1500 Birch,50,600 Cedar,305,3100 "
    "South,280,3730 Dale,80,950 Elm,170,2010 Fir,30,765"
)


@pytest.mark.parametrize(
    ("rows", "totals"),
    [
        (ROUNDED, ["England", "North", "South"]),
        (f"Statewide,78,933 {SIX} Gum,,40", ["Statewide"]),
        (f"Ohio,78,933 {SIX} Gum,,", ["Ohio"]),
        (REGIONS.replace("Fir,3", "Fir,"), ["North", "South"]),
        (f"Total,95,1100 {SIX}", ["Total"]),
        (f"{REGIONS} Islands,4,51 Orkney,4,51", ["North", "South", "Islands"]),
        ("A,3,50 B,5,60 Subtotal,9,140 C,7,80 D,2,41 Subtotal,12,150", ["Subtotal"] * 2),
        ("Ash,3,60 Birch,5,60 Cedar,30,310 National_Hospital,21,290 Elm,17,201 Fir,3,77", []),
        ("Ash,3,60 Birch,5,60 Cedar,30,310 All_Saints,21,290 Elm,17,201 Fir,3,77", []),
        ("Partial,12,150 Subtotal,5,60 Total,30,310", []),
        ("Total,3,50 Subtotal,5,60 Partial,9,35 Total,13,250 Subtotal,5,90 Partial,7,65", []),
        (f"TOTAL,20,300 {SIX}", []),
    ],
)
def test_blurred_totals_are_found_and_a_name_alone_is_no_total(rows, totals):
    frame = pd.DataFrame([row.replace("_", " ").split(",") for row in rows.split()], columns=COLUMNS)
    frame[COLUMNS[1:]] = frame[COLUMNS[1:]].apply(pd.to_numeric)
    assert frame["area"][found(frame, ["area"])].tolist() == totals


def test_rounded_tiers_are_found_in_any_order_by_their_type():
    for seed in range(10):
        areas = tiers(np.random.default_rng(seed), size=5000).sample(frac=1, random_state=seed)
        areas[COLUMNS[1:]] = 5 * (areas[COLUMNS[1:]] / 5).round()
        assert found(areas, ["area", "type"]).tolist() == (areas["type"] != "District").tolist()


def test_a_second_breakdown_of_the_same_people(read):
    rows = "".join(
        f"{area},Men,{12 + n},150\n{area},Old,12,120\n"
        f"{area},Women,9,{131 + n}\n{area},Young,{9 + n},{161 + n}\n"
        for n, area in enumerate("ABC")
    )
    assert "select: {kind: [Men, Women]}" in screened(read, f"area,kind,cases,size\n{rows}").problems[0]
