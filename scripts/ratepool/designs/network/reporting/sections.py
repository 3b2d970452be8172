"""The sections of a network's report, before its checks."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from ratepool.designs.meta.reporting.phrases import so_many
from ratepool.designs.network.network import together
from ratepool.designs.network.reporting import answer, figures, forests
from ratepool.designs.network.reporting.consistency import FALSE_ALARM
from ratepool.designs.network.reporting.forests import source_of, tail_text
from ratepool.designs.network.reporting.ranks import FEWEST_PARTICIPANTS
from ratepool.designs.network.reporting.results import Results
from ratepool.designs.network.reporting.words import prose
from ratepool.reporting import numbers
from ratepool.reporting.numbers import capital
from ratepool.reporting.report import Listing, Plot, Section

PROSE = prose("sections")
MOST_IN_LEAGUE = 5  # treatments whose square table fits the page. More are drawn
MOST_SPLITS_DRAWN = 25
MOST_UNSEARCHED = 15  # rows
type Blocks = Iterator[str | Plot | Listing]


def sections(results: Results) -> list[Section]:
    has_many, has_data = "ranks" in results.tables, not results.settings.prior_only
    wanted = [
        ("The network", _network, True),
        (f"Each treatment against {results.words.reference}", _against_reference, True),
        ("Absolute effects", _absolute, True),
        ("Every comparison", _league, has_many),
        ("Ranks", _ranks, has_many and has_data),
        ("Do direct and indirect evidence agree?", _consistency, has_many and has_data),
        ("Moderators", _moderators, "moderator_tests" in results.tables),
        ("The studies", _arms, has_data),
    ]
    return [Section(title, list(blocks(results))) for title, blocks, is_shown in wanted if is_shown]


def deviance(results: Results) -> str:
    table = results.tables["arms"]
    return PROSE.deviance(table["residual_deviance"].sum(), len(table))


def _listing(cells: dict | list, caption: str, source: str, values: dict | None = None) -> Listing:
    table = pd.DataFrame(cells)
    return Listing(table, caption, source, len(table) > MOST_UNSEARCHED, values or {})


def _network(results: Results) -> Blocks:
    data, network, totals = results.data, results.data.network, results.tables["treatments"]
    links, arms = together(network.has), np.bincount(network.study)
    direct = links[np.triu_indices_from(links, 1)]
    yield Plot(
        "network",
        partial(figures.graph, data.names, network.by_treatment(network.sizes), links, data.reference),
        "The treatments round a circle, with a line between any two that a study compares.",
        PROSE.graph(results.words, direct, arms, totals["label"][totals["studies"] == 1]),
    )
    cells = {"Treatment": totals["label"], "Studies": totals["studies"]}
    for key, heading in _headings(results).items():
        if key in totals:
            cells[heading] = totals[key].map(_figure)
    yield _listing(cells, "The evidence on each treatment.", "treatments")


def _against_reference(results: Results) -> Blocks:
    yield Plot(
        "forest",
        partial(forests.against_reference, results),
        f"A forest plot of each treatment against {results.words.reference}.",
        PROSE.forest(results),
    )
    table, words = results.against_reference, results.words
    cells = {
        "Treatment": table["label"],
        words.heading: [results.worded(name) for name in results.relative.values()],
        f"Probability above {words.measure.null}": [numbers.probability(p, 0.005) for p in table["p_higher"]],
    }
    if results.varies:
        cells["Prediction interval"] = table.apply(words.prediction, axis=1)
    values = {words.heading: table["median"], f"Probability above {words.measure.null}": table["p_higher"]}
    yield _listing(cells, PROSE.against_caption(words), "estimates", values)
    if results.varies:
        yield PROSE.tau(results)


def _absolute(results: Results) -> Blocks:
    wanted, words = results.wanted, results.words
    if wanted.baseline is None:
        yield PROSE.no_baseline(words, wanted.level)
        return
    own = {at: [results.estimate(each.name) for each in wanted.absolute(at)] for at in wanted.others}
    per = max(so_many(rows[-1]) for rows in own.values()) if wanted.level != "mean" else 1
    unit = words.participants if wanted.level == "risk" else words.unit or "units of time"
    heading = capital(words.mean) if wanted.level == "mean" else f"{capital(words.events)} per {per:,} {unit}"
    heading += f",{words.suffix}" if words.suffix else ""
    baseline = f"{per * wanted.baseline:,.10g}".replace("-", numbers.MINUS)
    cells = [{"Treatment": f"{words.reference} (baseline)", heading: baseline}]
    values = {heading: [wanted.baseline, *(rows[0]["median"] for rows in own.values())]}
    values["Difference"] = values[heading]
    for at, (level, *difference) in own.items():
        row = {"Treatment": results.data.names[at], heading: _scaled(results, level, per)}
        if difference:
            row["Difference"] = _scaled(results, difference[0], per)
        cells.append(row)
    yield PROSE.absolute(results, baseline, per, unit)
    yield _listing(cells, f"Medians and {words.level} intervals{words.at}.", "estimates", values)


def _scaled(results: Results, row: pd.Series, per: int) -> str:
    if results.wanted.level == "mean":
        return results.words.fixed.estimate(row)
    ends = per * row[["median", "lower", "upper"]]
    finest = 0.1 if ends.abs().max() < 10 else 1
    median, lower, upper = (
        numbers.number(value, finest, digits=15) if abs(value) >= finest else "0" for value in ends
    )
    return f"{median} ({lower} to {upper})"


def _league(results: Results) -> Blocks:
    words, order, table = results.words, results.order, results.tables["comparisons"]
    names = results.data.names
    if len(order) <= MOST_IN_LEAGUE:
        yield Listing(results.tables["league"], PROSE.league(words), "league")
    else:
        yield _league_figure(results)
    pairs = [(own, other) for at, own in enumerate(order) for other in order[at + 1 :]]
    rows = [
        {
            "Comparison": f"{names[own]} vs {names[other]}",
            "Direct studies": row["direct_studies"],
            words.heading: words.fixed.estimate(row),
        }
        | ({"Prediction interval": words.prediction(row)} if results.varies else {})
        for (own, other), row in zip(pairs, table.loc[pairs].to_dict("records"), strict=True)
    ]
    values = {words.heading: table.loc[pairs, "median"]}
    yield _listing(rows, f"Each pair once, with {words.level} intervals{words.at}.", "comparisons", values)


def _league_figure(results: Results) -> Plot:
    words, order, table = results.words, results.order, results.tables["comparisons"]
    is_clear = (table["lower"] > words.measure.null) | (table["upper"] < words.measure.null)
    texts = table["median"].map(words.fixed.number) + "\n" + table.apply(words.fixed.span, axis=1)
    medians, clear, cells = (
        column.unstack(fill_value=own).loc[order, order].to_numpy()
        for column, own in ((table["median"], np.nan), (is_clear, False), (texts, ""))
    )
    names, label = [results.data.names[at] for at in order], f"{words.heading}: the row against the column"
    return Plot(
        "league",
        partial(figures.league, names, medians, clear, cells, words.measure.is_ratio, label),
        "A grid of every treatment against every other, coloured by the estimate.",
        PROSE.league_figure(words, len(order) <= figures.FEW, is_clear.sum() // 2, len(table) // 2),
    )


def _ranks(results: Results) -> Blocks:
    table, words = results.tables["ranks"], results.words
    chances = results.tables["rank_probabilities"].iloc[:, 2:].to_numpy()
    yield answer.ranking(results)
    yield Plot(
        "ranks",
        partial(figures.ranks, table, chances, words.level, words.first),
        "Each treatment's probability of each rank, beside its SUCRA with an interval.",
        PROSE.ranks(words, table["little_evidence"].any(), FEWEST_PARTICIPANTS),
    )
    rows = [
        {
            "Treatment": row["label"],
            "Rank": "{rank_median} ({rank_lower} to {rank_upper})".format_map(row),
            "SUCRA": "{sucra:.0%} ({sucra_lower:.0%} to {sucra_upper:.0%})".format_map(row),
            "Probability of first": numbers.probability(row["p_first"], 0.005),
            "Studies": row["studies"],
        }
        | ({capital(words.participants): numbers.count(row["participants"])} if "participants" in row else {})
        for row in table.to_dict("records")
    ]
    values = {"SUCRA": table["sucra"], "Probability of first": table["p_first"]}
    yield _listing(rows, f"Median ranks and SUCRA, with {words.level} intervals.", "ranks", values)


def _consistency(results: Results) -> Blocks:
    overall, words, names = results.row("consistency"), results.words, results.data.names
    yield answer.consistency(results)
    if overall["judgement"] != "not_testable":
        yield PROSE.tests(results, overall, FALSE_ALARM)
    if (table := results.tables.get("direct_indirect")) is None:
        return
    drawn = table.nsmallest(MOST_SPLITS_DRAWN, "tail_probability")
    yield Plot(
        "direct_indirect",
        partial(forests.direct_and_indirect, results, drawn),
        "A forest plot of the direct and the indirect estimate of each comparison that has both.",
        PROSE.splits(len(drawn), len(table), drawn["conflict"].any()),
    )
    rows = [
        {"Comparison": f"{names[own]} vs {names[other]}", "Direct studies": row["direct_studies"]}
        | {
            key.capitalize(): words.fixed.estimate(source_of(row, key))
            for key in ("direct", "indirect", "network")
        }
        | {"Tail probability": tail_text(row["tail_probability"])}
        for (own, other), row in zip(table.index, table.to_dict("records"), strict=True)
    ]
    caption = f"{words.measure.label}s with {words.level} intervals{words.at}."
    values = {
        key.capitalize(): [source_of(row, key)["median"] for row in table.to_dict("records")]
        for key in ("direct", "indirect", "network")
    }
    yield _listing(rows, caption, "direct_indirect", values | {"Tail probability": table["tail_probability"]})


def _moderators(results: Results) -> Blocks:
    yield " ".join([*answer.moderator_findings(results), PROSE.moderators(results)])
    rows = [{"Slope": each.label, "Estimate": results.worded(each.name)} for each in results.wanted.slopes()]
    caption = f"Medians and {results.words.level} intervals, for one unit of each term."
    yield _listing(rows, caption, "estimates")


def _arms(results: Results) -> Blocks:
    network, headings = results.data.network, _headings(results)
    headings |= {"total": headings["participants"], "mean": "Mean", "sd": "SD"}
    cells = {
        "Study": np.array(network.studies)[network.study],
        "Treatment": np.array(results.data.names)[network.treatment],
        **{headings[key]: list(map(_figure, values)) for key, values in network.values.items()},
        "Residual deviance": results.tables["arms"]["residual_deviance"].map("{:.1f}".format),
    }
    caption = "Each arm as it was read. One that the model fits has a deviance near 1."
    yield _listing(cells, caption, "arms", {"Residual deviance": results.tables["arms"]["residual_deviance"]})


def _headings(results: Results) -> dict[str, str]:
    words = results.words
    headings = {
        "events": words.events,
        "participants": words.participants,
        "time": words.unit or "time at risk",
    }
    return {key: capital(heading) for key, heading in headings.items()}


def _figure(value: float) -> str:
    """One from the file."""
    return (f"{value:,.0f}" if abs(value) >= 1e5 else f"{value:,.6g}").replace("-", numbers.MINUS)
