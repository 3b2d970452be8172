"""Rows that total others are found wherever they stand, and honest rows are left alone."""

import numpy as np
import pandas as pd
import pytest
import yaml

from ratepool.reading.column import Column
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
    columns = [Column.of(name, *np.unique(frame[name].astype(str), return_inverse=True)) for name in labels]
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
