"""The verdicts as the console gives them, and which parts it and the index have room for."""

from collections.abc import Mapping
from dataclasses import dataclass

from ratepool.parts import is_piece
from ratepool.workflow.history import Summary
from ratepool.workflow.job import Job

MOST_PARTS_SHOWN = 12
INDENT = " " * 9
URGENCY = ("not finished", "fail", "misfit", "caution", "not analysed", "pass", "not pooled")


@dataclass(frozen=True)
class Shown:
    name: str
    folder: str
    state: str  # its verdict, "not analysed", "not pooled" or "not finished"
    details: list[str]
    has_misfit: bool

    @property
    def urgency(self) -> int:
        return min(URGENCY.index(self.state), URGENCY.index("misfit" if self.has_misfit else "pass"))


def parts_to_show(job: Job, summaries: Mapping[str, Summary | None]) -> tuple[list[Shown], int]:
    """All of a few parts or, of many, those most in need of a look. Also how many more have such a need."""
    every = []
    for slot in job.slots:
        if summary := summaries.get(slot.folder):
            level = summary["verdict"]["level"]
            every.append(Shown(slot.name, slot.folder, level, _details(summary), bool(summary["misfits"])))
        elif slot.reason:
            is_divided = not slot.values and any(is_piece(other.name, slot.name) for other in job.slots)
            state = "not pooled" if is_divided else "not analysed"
            every.append(Shown(slot.name, "", state, [slot.reason], False))
        else:
            every.append(Shown(slot.name, "", "not finished", [], False))
    if len(every) <= MOST_PARTS_SHOWN:
        return every, 0
    troubled = [one for one in every if URGENCY[one.urgency] != "pass"]
    troubled.sort(key=lambda one: one.urgency)
    return troubled[:MOST_PARTS_SHOWN], len(troubled[MOST_PARTS_SHOWN:])


def verdict_lines(job: Job, summaries: Mapping[str, Summary | None]) -> str:
    if (summary := summaries[job.name]) is None:
        return f"{'-':9}{job.name}: not finished"
    lines = [f"{summary['verdict']['level'].upper():9}{job.name}"]
    if not job.slots:
        return f"\n{INDENT}".join([*lines, *_details(summary)])
    lines += dict.fromkeys([*summary["answer"][:1], summary["verdict"]["cause"], *job.notes])
    shown, more = parts_to_show(job, summaries)
    for part in shown:
        first, *rest = part.details or [""]
        lines += [f"- {part.name} ({part.state}) {first}".rstrip(), *(f"  {line}" for line in rest)]
    if more:
        lines.append(f"- And {more:,} more to look at, in {job.folder / 'report.html'}")
    return f"\n{INDENT}".join(lines)


def _details(summary: Summary) -> list[str]:
    verdict = summary["verdict"]
    headlines = [f"{headline['label']}: {headline['text']}" for headline in summary["headlines"][:1]]
    details = [*summary.get("alarms", []), *headlines, *summary["misfits"]]
    if verdict["level"] != "pass":
        details.append(verdict["cause"])
    if verdict["advice"]:
        details.append(f"Try in the config: {verdict['advice']}")
    return details
