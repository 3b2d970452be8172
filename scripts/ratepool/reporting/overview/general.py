"""The overview that every kind has: each part's headline and verdict, and each variant beside its main."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ratepool.reporting.overview import ESTIMATE, Addition, Finished, PartResult, without_divided
from ratepool.reporting.overview.cells import (
    PROSE,
    checks_cell,
    headline_cells,
    ignores_data,
    interval_levels,
    linked,
    remarks_on,
    state_of,
)
from ratepool.reporting.overview.rivals import compare_rivals
from ratepool.reporting.overview.variants import is_repeat, robustness, variants_section
from ratepool.reporting.report import Listing, Report, Section, Verdict


def overview(parts: Sequence[PartResult], own: Addition | None) -> Report:
    """`own` is the kind's. Its answer takes the place of the sentence on the range of the headlines."""
    own = own or Addition()
    mains = [part for part in parts if not part.variant]
    by_main: dict[str, list[PartResult]] = {part.name: [] for part in mains}
    repeats: list[PartResult] = []
    for part in parts:
        family = by_main[part.main]
        if family and is_repeat(family[0], part):
            repeats.append(part)
        else:
            family.append(part)
    families = [family for family in by_main.values() if len(family) > 1]
    rivals = compare_rivals([[part for part in family if isinstance(part, Finished)] for family in families])
    analyses = without_divided(parts)
    finished = [part for part in parts if isinstance(part, Finished)]
    misfitting = [part for part in finished if part.summary["misfits"]]
    misfits = [PROSE.misfits(misfitting)] if misfitting else []

    opening = own.answer or _answer(mains)
    # Of one analysis and its rivals, the question is which predicts best.
    answer = [*rivals.answer, *opening] if len(mains) == 1 else [*opening, *rivals.answer]
    answer += [*robustness(families), *([PROSE.repeats(repeats)] if repeats else []), *misfits]
    if any(ignores_data(part) for part in mains):
        answer.insert(0, PROSE.some_prior_only())
    sections = list(own.sections)
    if not own.lists_every_part and (len(mains) > 1 or not families):
        sections.append(
            Section("Every part", [_listing(mains, PROSE.parts_caption(interval_levels(finished)))])
        )
    if families:
        sections.append(variants_section(families, interval_levels(finished), own))
    sections += [*rivals.sections, *_troubles(analyses)]
    tables = own.tables | rivals.tables | {"overview": pd.DataFrame(map(_row, parts))}
    return Report(_verdict(analyses), tables, answer, sections, misfits=misfits)


def _row(part: PartResult) -> dict[str, Any]:
    return {
        "part": part.name,
        **{key: part.headline.get(key) for key in ("name", "label", *ESTIMATE)},
        "verdict": state_of(part),
        "title": part.title,
        "main": part.main,
        "variant": part.variant,
        "remarks": " ".join(remarks_on(part)),
        "report": part.link if isinstance(part, Finished) else "",
    }


def _verdict(parts: Sequence[PartResult]) -> Verdict:
    states = Counter(map(state_of, parts))
    cause = PROSE.verdict(states, len(parts))
    if states["fail"] or states["not_finished"]:
        return Verdict("fail", cause)
    return Verdict("pass" if states["pass"] == len(parts) else "caution", cause)


def _answer(mains: Sequence[PartResult]) -> list[str]:
    known = [part for part in mains if isinstance(part, Finished) and part.headline.get("value") is not None]
    if not known:
        return [PROSE.no_estimate()]
    if len(known) == 1:
        first = known[0].summary["answer"][:1]
        return [PROSE.only_one(known[0], text, len(mains) == 1) for text in first]
    if len({part.headline["label"] for part in known}) > 1:
        return [PROSE.unlike(len(known))]
    lowest, *_, highest = sorted(known, key=lambda part: part.headline["value"])
    return [PROSE.spread(len(known), lowest, highest)]


def _listing(parts: Sequence[PartResult], caption: str) -> Listing:
    cells = headline_cells(parts).assign(Checks=list(map(checks_cell, parts)))
    cells.insert(0, "Part", [linked(part, part.heading) for part in parts])
    return Listing(cells, caption, "overview")


def _troubles(parts: Sequence[PartResult]) -> list[Section]:
    rows = [
        {"Part": linked(part, part.heading), "Remark": " ".join(remarks)}
        for part in parts
        if (remarks := remarks_on(part))
    ]
    listing = Listing(pd.DataFrame(rows), PROSE.troubles_caption(), "overview")
    return [Section("Parts that need a look", [listing])] if rows else []
