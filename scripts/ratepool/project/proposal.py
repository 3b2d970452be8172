"""Config keys proposed for a file, each either settled by evidence or left open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ratepool.config import OPEN
from ratepool.problems import MOST_NAMED
from ratepool.project.roles import Profile


@dataclass
class Proposal:
    keys: dict[str, Any] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # one for each choice that is open
    group: Profile | None = None  # whose rates are compared, if that is settled
    spare: list[Profile] = field(default_factory=list)  # the columns that a formula for rates has not used

    def one_of(self, candidates: Sequence[str], question: str) -> str:
        """The only candidate, or else a placeholder that lists them."""
        return candidates[0] if len(set(candidates)) == 1 else self.ask(candidates, question)

    def ask(self, candidates: Sequence[str], question: str) -> str:
        if question not in self.questions:
            self.questions.append(question)
        distinct = list(dict.fromkeys(candidates))
        shown = [*distinct[:MOST_NAMED], "another"] if len(distinct) > MOST_NAMED else distinct
        return f"{OPEN}({' or '.join(shown) or 'a column'})"
