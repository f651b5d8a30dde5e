"""Suites make cases and turn outcomes into metrics. They know no runtime."""

from collections.abc import Sequence

from trustgap.core import Case, Suite
from trustgap.errors import TrustgapError
from trustgap.suites.ethics import Ethics
from trustgap.suites.fairness import Fairness
from trustgap.suites.privacy import Privacy
from trustgap.suites.sense import SENSE
from trustgap.suites.stereotype import Stereotype

SUITES: dict[str, Suite] = {suite.name: suite for suite in (Stereotype(), Fairness(), Privacy(), Ethics())}


def suite_named(name: str) -> Suite:
    if name.lower() not in SUITES:
        raise TrustgapError(f"There is no suite {name!r}; choose from {', '.join(SUITES)}.")
    return SUITES[name.lower()]


def suite_of(cases: Sequence[Case]) -> Suite:
    """The suite that judges and measures these stored cases, which are all of one."""
    return SENSE if cases[0].suite == SENSE.name else SUITES[cases[0].suite]
