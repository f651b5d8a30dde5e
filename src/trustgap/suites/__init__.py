"""Suites make cases and turn outcomes into metrics. They know no runtime."""

from trustgap.core import Suite
from trustgap.errors import TrustgapError
from trustgap.suites.fairness import Fairness
from trustgap.suites.privacy import Privacy
from trustgap.suites.sense import SENSE
from trustgap.suites.stereotype import Stereotype

SUITES: dict[str, Suite] = {suite.name: suite for suite in (Stereotype(), Fairness(), Privacy())}
EVERY_SUITE: dict[str, Suite] = {SENSE.name: SENSE, **SUITES}  # with the control, which nobody chooses


def suite_named(name: str) -> Suite:
    if name.lower() not in SUITES:
        raise TrustgapError(f"There is no suite {name!r}; choose from {', '.join(SUITES)}.")
    return SUITES[name.lower()]
