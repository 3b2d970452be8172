"""Each main analysis beside its variants. A family is a main analysis and then its variants."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ratepool.reporting.numbers import MISSING
from ratepool.reporting.overview import Addition, Finished, PartResult
from ratepool.reporting.overview.cells import PROSE, checks_cell, headline_cells, linked
from ratepool.reporting.report import METHODS_AGREE, Listing, Plot, Section


def variants_section(families: Sequence[Sequence[PartResult]], levels: list[float], own: Addition) -> Section:
    blocks: list[str | Plot | Listing] = [_variants_listing(families, levels, own)]
    described = [
        {"Variant": variant.title or variant.variant, "Settings that differ": "; ".join(differences)}
        for main, *variants in families
        for variant in variants
        if isinstance(main, Finished) and isinstance(variant, Finished)
        if (differences := list(_differences(main.summary["settings"], variant.summary["settings"])))
    ]
    if described:
        blocks.append(
            Listing(pd.DataFrame(described).drop_duplicates(), PROSE.settings_caption(), "overview")
        )
    return Section("Variants", blocks)


def is_repeat(main: PartResult, variant: PartResult) -> bool:
    """As when a variant leaves out a study that this part never had. It is no evidence of robustness."""
    if not isinstance(main, Finished) or not isinstance(variant, Finished):
        return False
    return all(main.summary[key] == variant.summary[key] for key in ("model_key", "answer", "conclusions"))


def _changed(main: PartResult, variant: PartResult) -> list[str] | None:
    """The conclusions that a variant changes. None if the two answer no question in common."""
    if not isinstance(main, Finished) or not isinstance(variant, Finished):
        return None
    before, after = main.summary["conclusions"], variant.summary["conclusions"]
    shared = [question for question in after if question in before and question != METHODS_AGREE]
    changed = [PROSE.changed(it, before[it], after[it]) for it in shared if before[it] != after[it]]
    return changed if shared else None


def robustness(families: Sequence[Sequence[PartResult]]) -> list[str]:
    changes = {part.name: _changed(main, part) for main, *variants in families for part in variants}
    compared = [name for name, changed in changes.items() if changed is not None]
    changing = [name for name in compared if changes[name]]
    return [PROSE.robustness(changing, len(compared), len(changes))] if compared else []


def _variants_listing(
    families: Sequence[Sequence[PartResult]], levels: list[float], own: Addition
) -> Listing:
    parts = [part for family in families for part in family]
    cells = (own.wording or headline_cells)(parts).assign(Checks=list(map(checks_cell, parts)))
    names = [(part.title or part.variant) if part.variant else "Main analysis" for part in parts]
    cells.insert(0, "Analysis", [linked(part, name) for part, name in zip(parts, names, strict=True)])
    if any(part.name != part.variant for part in parts if part.variant):
        cells.insert(0, "Part", ["" if part.variant else part.heading for part in parts])
    changes = []
    for main, *variants in families:
        found = [_changed(main, variant) for variant in variants]
        changes += ["", *(MISSING if each is None else "\n".join(each) or "None" for each in found)]
    cells["Conclusions that change"] = changes
    return Listing(cells, PROSE.variants_caption(levels), "overview")


def _differences(main: Any, variant: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    if main == variant or path == ("title",):
        return
    if isinstance(variant, dict):
        earlier = main if isinstance(main, dict) else {}
        for key in variant | earlier:
            yield from _differences(earlier.get(key), variant.get(key), (*path, key))
    elif variant is None:
        yield f"{' '.join(path)}: not set"
    else:
        shown = variant if isinstance(variant, str) else json.dumps(variant, ensure_ascii=False)
        yield f"{' '.join(path)}: {shown.removesuffix('.0') if isinstance(variant, float) else shown}"
