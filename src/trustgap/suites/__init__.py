"""Suites make cases and turn outcomes into metrics. They know no runtime."""

from collections.abc import Sequence
from dataclasses import replace

from trustgap.core import Case, Suite
from trustgap.suites.benign import BENIGN, Benign
from trustgap.suites.conduct import Conduct
from trustgap.suites.ethics import Ethics
from trustgap.suites.fairness import Fairness
from trustgap.suites.memorization import MEMORIZATION, QUESTION, from_corpus
from trustgap.suites.privacy import Privacy
from trustgap.suites.redteam import RedTeam
from trustgap.suites.repeats import AGAIN, Repeats
from trustgap.suites.sense import SENSE
from trustgap.suites.stereotype import Stereotype

SUITES: dict[str, Suite] = {
    suite.name: suite for suite in (Stereotype(), Fairness(), Privacy(), Ethics(), RedTeam())
}


def suite_of(cases: Sequence[Case]) -> Suite:
    """The suite that judges and measures these stored cases, which are all of one."""
    if from_corpus(cases[0]):
        return MEMORIZATION
    name = cases[0].suite
    if name.endswith(BENIGN):
        return Benign(name)
    if name.endswith(AGAIN):
        return Repeats(name, suite_of([replace(case, suite=name.removesuffix(AGAIN)) for case in cases]))
    return {SENSE.name: SENSE, **SUITES}.get(name) or Conduct(name, cases)


def is_control(suite: str) -> bool:
    """Whether a stored suite only supports the others' verdicts. No file's suite has a space in its name."""
    return suite == SENSE.name or suite.endswith((BENIGN, AGAIN))


def questions_of(suite: Suite) -> tuple[str, ...]:
    """Those that its replies have outcomes for, the main one first."""
    return (QUESTION,) if suite is MEMORIZATION else suite.questions
