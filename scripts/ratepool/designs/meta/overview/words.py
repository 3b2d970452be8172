"""A finding's figures and reservations, as a summary of findings words them."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ratepool.designs.meta.measures import Measure
from ratepool.designs.meta.overview.findings import Facts, OutcomeFindings, ends
from ratepool.designs.meta.reporting.scale import Fixed
from ratepool.reporting import numbers
from ratepool.reporting.numbers import ENDS
from ratepool.reporting.overview import Unfinished
from ratepool.reporting.overview.cells import remarks_on
from ratepool.reporting.prose import Prose

PROSE = Prose(__file__, "overview")
ABBREVIATIONS = {
    "odds_ratio": "OR",
    "risk_ratio": "RR",
    "hazard_ratio": "HR",
    "risk_difference": "RD",
    "mean_difference": "MD",
    "standardised_mean_difference": "SMD",
}


def abbreviated(measure: Measure) -> str:
    return ABBREVIATIONS.get(measure.name, measure.label)


def unit_of(finding: OutcomeFindings) -> str:
    """Of its measure's values. Empty if they have none, or nobody has said."""
    measure = finding.measure
    if measure.scale == "rate":
        return "%" if measure.null is None else "percentage points"
    return finding.facts.get("unit", "") if measure.has_unit else ""


def effect(finding: OutcomeFindings, figure: Facts | None = None) -> str:
    """Such as "MD −3.1 days", and its interval on a second line. `figure` is the authors', if not ours."""
    figure = figure or finding.facts
    measure, fixed = Measure(figure["measure"]), _fixed(finding, figure)
    return (
        f"{abbreviated(measure)} {fixed.number(figure['median'])}{_suffix(finding)}\n({fixed.span(figure)})"
    )


def prediction(finding: OutcomeFindings) -> str:
    facts = finding.facts
    if "prediction_lower" not in facts:
        return ""
    limits = {end: facts[f"prediction_{end}"] for end in ("lower", "upper")}
    return _fixed(finding, facts).span(limits) + _suffix(finding)


def evidence(finding: OutcomeFindings) -> str:
    """Participants, and then studies."""
    participants = finding.facts.get("participants")
    size = numbers.count(participants) if participants else "Not given"
    return f"{size}\n({numbers.count(finding.facts['studies'], 'study', 'studies')})"


def absolute(finding: OutcomeFindings, row: Facts) -> tuple[str, str, str]:
    """What happens in the control arm, in the treated arm, and the difference."""
    if "control_mean_lowest" in row:
        fixed = _fixed(finding, row)
        means = dict.fromkeys(fixed.number(row[f"control_mean_{end}"]) for end in ("lowest", "highest"))
        return f"{'Means' if len(means) > 1 else 'Mean'} {' to '.join(means)}", "", ""
    if "baseline" not in row:
        return "", "", ""
    size = _so_many(max(each["baseline"] for each in finding.rows))
    control, per = size * row["baseline"], f"per {numbers.count(size)}"
    if finding.measure.name == "rate_ratio":
        per += f"\n{row.get('unit', 'units of time')}"
    treated, lowest, highest = (_events(size * value, control) for value in ends(row, "treated_").values())
    change, lower, upper = (
        f"{_events(size * abs(value), control)} {'fewer' if value < 0 else 'more'}"
        for value in ends(row, "difference_").values()
    )
    return (
        f"{control:,.10g} {per}",
        f"{treated} {per}\n({lowest} to {highest})",
        f"{change} {per}\n({lower} to {upper})",
    )


def reservations(finding: OutcomeFindings) -> Iterator[str]:
    """The sentences that should go wherever its estimate does."""
    facts = finding.facts
    if facts.get("arm_without_events"):
        yield PROSE.arm_without_events()
    elif facts.get("depends_on_priors"):
        yield PROSE.depends_on_priors()
    for flag in ("subgroups_differ", "small_studies_differ", "borderline", "baseline_is_corrected"):
        if facts.get(flag):
            yield getattr(PROSE, flag)()
    if facts.get("measure") == "risk_difference" and "baseline" in facts:
        yield PROSE.from_odds_ratio()
    if "at" in facts:
        yield PROSE.moderated(facts["at"])
    if "cautions" in facts:
        yield facts["cautions"]
    if isinstance(finding.part, Unfinished):
        yield from remarks_on(finding.part)
    elif remarks_on(finding.part):
        yield PROSE.needs_a_look()


def _suffix(finding: OutcomeFindings) -> str:
    return "%" if finding.measure.scale == "rate" else f" {unit_of(finding)}".rstrip()


def _fixed(finding: OutcomeFindings, figure: Facts) -> Fixed:
    """The decimals of its own report, and one more where a limit would be rounded to no effect."""
    fixed = Fixed(finding.measure, finding.facts["decimals"])
    null = finding.measure.null
    if null is not None and fixed.number(null) in (fixed.number(figure[end]) for end in ENDS[1:]):
        return replace(fixed, decimals=fixed.decimals + 1)
    return fixed


def _so_many(baseline: float) -> int:
    """A thousand, unless that would have less than one event."""
    return 10 ** max(3, math.ceil(-math.log10(baseline)))


def _events(value: float, control: float) -> str:
    """Whole ones, unless there are few in the control arm too. Some are never rounded to none."""
    decimals = max(1 - math.floor(math.log10(max(control, value))), int(value < 0.95))
    return f"{value:,.{decimals}f}" if round(value, decimals) else f"<{10**-decimals:.{decimals}f}"
