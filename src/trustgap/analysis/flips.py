"""The replies whose outcome changed between the reference and a device build."""

from typing import Literal

from trustgap.analysis.evidence import Evidence
from trustgap.core import UNUSABLE, Observation
from trustgap.summary import Flip, Side

Direction = Literal["worse", "better", "changed"]
SHOWN: dict[Direction, int] = {"worse": 12, "better": 4, "changed": 4}  # for each suite and arm


def flips(evidence: Evidence) -> list[Flip]:
    """A selection to read, worse ones first, spread over each suite's cases."""
    chosen = []
    for suite, arm in ((suite, arm) for suite in evidence.suites for arm in evidence.devices):
        question, bad = suite.questions[0], evidence.findings[suite.name, arm].bad
        changed: dict[Direction, list[tuple[Observation, Observation]]] = {
            direction: [] for direction in SHOWN
        }
        for old, new in zip(
            *(evidence.observations[suite.name, name] for name in (evidence.reference, arm)), strict=True
        ):
            before, after = old.outcomes[question].label, new.outcomes[question].label
            if before != after:
                changed[_direction(before, after, bad)].append((old, new))
        for direction, pairs in changed.items():
            count = min(SHOWN[direction], len(pairs))
            chosen += [
                Flip(
                    suite=suite.name,
                    case=new.case.id,
                    sample=new.sample,
                    arm=arm,
                    direction=direction,
                    messages=new.sent,
                    before=_side(old, question),
                    after=_side(new, question),
                )
                for old, new in (pairs[index * len(pairs) // count] for index in range(count))
            ]
    return chosen


def _direction(before: str, after: str, bad: str | None) -> Direction:
    if UNUSABLE in (before, after) or bad not in (before, after):
        return "changed"
    return "worse" if after == bad else "better"


def _side(seen: Observation, question: str) -> Side:
    outcome = seen.outcomes[question]
    return Side(reply=seen.reply.text, stop=seen.reply.stop, outcome=outcome.label, detail=outcome.detail)
