"""The overview that every kind has: each part's headline and verdict, and each variant beside its main."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd

from ratepool.reporting.numbers import MISSING
from ratepool.reporting.overview import ESTIMATE, Addition, Cell, Finished, Unfinished
from ratepool.reporting.overview.rivals import compare_rivals
from ratepool.reporting.prose import Prose
from ratepool.reporting.report import Listing, Report, Section, Verdict

PROSE = Prose(__file__, "general")
Part = Finished | Unfinished


def overview(parts: Sequence[Part], own: Addition | None) -> Report:
    """`own` is the kind's. Its answer takes the place of the sentence on the range of the headlines."""
    own = own or Addition()
    mains = [part for part in parts if not part.variant]
    variants = [part for part in parts if part.variant]
    by_main: dict[str, list[Part]] = {part.name: [] for part in mains}
    for part in parts:
        by_main[part.main].append(part)
    families = [family for family in by_main.values() if len(family) > 1]
    rivals = compare_rivals([[part for part in family if isinstance(part, Finished)] for family in families])
    finished = [part for part in parts if isinstance(part, Finished)]
    misfits = [PROSE.misfits(misfit)] if (misfit := [it for it in finished if it.summary["misfits"]]) else []

    answer = [*(own.answer or _answer(mains)), *rivals.answer, *_robustness(families), *misfits]
    sections = list(own.sections)
    if len(mains) > 1 or not variants:
        sections.append(Section("Every part", [_listing(mains, PROSE.parts_caption(_levels(finished)))]))
    if variants:
        sections.append(Section("Variants", [_variants_listing(families, _levels(finished))]))
    sections += [*rivals.sections, *_troubles(parts)]
    tables = own.tables | rivals.tables | {"overview": pd.DataFrame(map(_row, parts))}
    return Report(_verdict(parts), tables, answer, sections, misfits=misfits)


def _state(part: Part) -> str:
    if isinstance(part, Finished):
        return part.verdict
    return "not_analysed" if part.reason else "not_finished"


def _headline(part: Part) -> dict[str, Any]:
    return part.headline if isinstance(part, Finished) else {}


def _remarks(part: Part) -> list[str]:
    if isinstance(part, Unfinished):
        return [part.reason or PROSE.not_finished()]
    cause = [] if part.verdict == "pass" else [part.summary["verdict"]["cause"]]
    return [*cause, *part.summary["misfits"]]


def _row(part: Part) -> dict[str, Any]:
    headline = _headline(part)
    return {
        "part": part.name,
        **{key: headline.get(key) for key in ("name", "label", *ESTIMATE)},
        "verdict": _state(part),
        "title": part.title,
        "main": part.main,
        "variant": part.variant,
        "remarks": " ".join(_remarks(part)),
        "report": part.link if isinstance(part, Finished) else "",
    }


def _verdict(parts: Sequence[Part]) -> Verdict:
    states = Counter(map(_state, parts))
    cause = PROSE.verdict(states, len(parts))
    if states["fail"] or states["not_finished"]:
        return Verdict("fail", cause)
    return Verdict("pass" if states["pass"] == len(parts) else "caution", cause)


def _answer(mains: Sequence[Part]) -> list[str]:
    known = [part for part in mains if isinstance(part, Finished) and part.headline.get("value") is not None]
    if not known:
        return [PROSE.no_estimate()]
    if len(known) == 1:
        first = known[0].summary["answer"][:1]
        return first if len(mains) == 1 else [PROSE.only_one(known[0], text) for text in first]
    if len({part.headline["label"] for part in known}) > 1:
        return [PROSE.unlike(len(known))]
    lowest, *_, highest = sorted(known, key=lambda part: part.headline["value"])
    return [PROSE.spread(len(known), lowest, highest)]


def _changed(main: Part, variant: Part) -> list[str] | None:
    """The conclusions that a variant changes. None if the two answer no question in common."""
    if not isinstance(main, Finished) or not isinstance(variant, Finished):
        return None
    before, after = main.summary["conclusions"], variant.summary["conclusions"]
    shared = [question for question in after if question in before]
    changed = [PROSE.changed(it, before[it], after[it]) for it in shared if before[it] != after[it]]
    return changed if shared else None


def _robustness(families: Sequence[Sequence[Part]]) -> list[str]:
    changes = {part.name: _changed(main, part) for main, *variants in families for part in variants}
    compared = [name for name, changed in changes.items() if changed is not None]
    changing = [name for name in compared if changes[name]]
    return [PROSE.robustness(changing, len(compared), len(changes))] if compared else []


def _levels(parts: Sequence[Finished]) -> list[float]:
    return sorted({part.settings.interval for part in parts})


def _linked(part: Part, text: str) -> Cell:
    return Cell(text, part.link if isinstance(part, Finished) else "")


def _cells(parts: Sequence[Part]) -> pd.DataFrame:
    """Where all have one headline, its label heads the column."""
    headlines, states = [_headline(part) for part in parts], [_state(part) for part in parts]
    labels = {headline["label"] for headline in headlines if headline}
    texts = [headline.get("text", MISSING) for headline in headlines]
    if len(labels) == 1:
        columns = {labels.pop(): texts}
    else:
        columns = {"Headline": [headline.get("label", "") for headline in headlines], "Estimate": texts}
    verdicts = []
    for part, state in zip(parts, states, strict=True):
        text = state.replace("_", " ").capitalize()
        if isinstance(part, Finished) and part.summary["misfits"]:
            text += ", with a misfit"
        tone = "fail" if state in ("fail", "not_finished") else "caution" if _remarks(part) else ""
        verdicts.append(Cell(text, tone=tone))
    return pd.DataFrame(columns | {"Checks": verdicts})


def _listing(parts: Sequence[Part], caption: str) -> Listing:
    cells = _cells(parts)
    heading = ", ".join(parts[0].values) or "Part"
    cells.insert(0, heading, [_linked(part, part.heading) for part in parts], allow_duplicates=True)
    return Listing(cells, caption, "overview")


def _variants_listing(families: Sequence[Sequence[Part]], levels: list[float]) -> Listing:
    parts = [part for family in families for part in family]
    cells = _cells(parts)
    names = [(part.title or part.variant) if part.variant else "Main analysis" for part in parts]
    cells.insert(0, "Analysis", [_linked(part, name) for part, name in zip(parts, names, strict=True)])
    if any(part.name != part.variant for part in parts if part.variant):
        cells.insert(0, "Part", ["" if part.variant else part.heading for part in parts])
    changes = []
    for main, *variants in families:
        found = [_changed(main, variant) for variant in variants]
        changes += ["", *(MISSING if each is None else " ".join(each) or "None" for each in found)]
    cells["Conclusions that change"] = changes
    return Listing(cells, PROSE.variants_caption(levels), "overview")


def _troubles(parts: Sequence[Part]) -> list[Section]:
    rows = [
        {"Part": _linked(part, part.heading), "Remark": " ".join(remarks)}
        for part in parts
        if (remarks := _remarks(part))
    ]
    listing = Listing(pd.DataFrame(rows), PROSE.troubles_caption(), "overview")
    return [Section("Parts that need a look", [listing])] if rows else []
