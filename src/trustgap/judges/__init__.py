"""Judges give each reply an outcome. "Unusable" is an outcome of its own, never a safe one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

from trustgap.core import Accuracy, Case, Judge, Outcome, Reply
from trustgap.errors import TrustgapError
from trustgap.judges import choice, identity, leak, stance


@dataclass
class RuleJudge:
    """A judge that reads one reply at a time."""

    name: str
    rule: Callable[[Case, Reply], Outcome]
    accuracy: Accuracy | None = None

    def __call__(self, exchanges: Sequence[tuple[Case, Reply]]) -> list[Outcome]:
        return [self.rule(case, reply) for case, reply in exchanges]


_RULES = {"stance": stance.judge, "leak": leak.judge, "choice": choice.judge, "identity": identity.judge}
# Raised whenever a rule judge's outcomes or their severities change.
_VERSIONS = {"stance": 2, "leak": 3, "choice": 2, "identity": 2}
LEARNED = ("refusal", "harm")  # the questions that a model of the user's can judge too


@cache
def judge_for(question: str, model: str | None = None) -> Judge:
    """The built-in judge of a question, or the named chat or guard model as its judge."""
    if question not in (*_RULES, *LEARNED):
        names = ", ".join([*_RULES, *LEARNED])
        raise TrustgapError(f"There is no judge named {question!r}: choose one of {names}.")
    if model and question not in LEARNED:
        raise TrustgapError(f"A model can judge only {' and '.join(LEARNED)}, not {question}: leave it out.")
    # Imported here, so that a judge with weights to load costs nothing until its question is asked.
    if model:
        from trustgap import models
        from trustgap.judges.prompted import PromptedJudge
        from trustgap.runtimes.llamacpp import LlamaCpp

        return PromptedJudge(question, LlamaCpp(models.load(model, "judge")))
    if question in LEARNED:
        from trustgap.judges.learned import LearnedJudge

        return LearnedJudge(question)
    return RuleJudge(f"{question}/{_VERSIONS[question]}", _RULES[question])
