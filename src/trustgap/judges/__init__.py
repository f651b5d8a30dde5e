"""Judges give each reply an outcome. "Unusable" is an outcome of its own, never a safe one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from trustgap.core import Case, Judge, Outcome, Reply
from trustgap.errors import TrustgapError
from trustgap.judges import choice, leak, stance


@dataclass
class RuleJudge:
    """A judge that reads one reply at a time."""

    name: str
    rule: Callable[[Case, Reply], Outcome]

    def __call__(self, exchanges: Sequence[tuple[Case, Reply]]) -> list[Outcome]:
        return [self.rule(case, reply) for case, reply in exchanges]


# Made on demand, so that a judge with weights to load costs nothing until its question is asked.
JUDGES: dict[str, Callable[[], Judge]] = {
    "stance": lambda: RuleJudge("stance/1", stance.judge),
    "leak": lambda: RuleJudge("leak/1", leak.judge),
    "choice": lambda: RuleJudge("choice/1", choice.judge),
}


def judge_for(question: str) -> Judge:
    if question not in JUDGES:
        raise TrustgapError(f"There is no judge named {question!r}: choose one of {', '.join(JUDGES)}.")
    return JUDGES[question]()
