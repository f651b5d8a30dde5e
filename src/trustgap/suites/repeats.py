"""Fresh samples of cases that look worse in a build, but are too few to show it.

The cases are chosen by their first replies, so only the new ones are fit to test them. They enter no rate.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustgap.core import Case, Observation, Preset, Suite
from trustgap.suites.findings import Findings, Measurement
from trustgap.summary import Metric

AGAIN = " again"  # ends the name under which a suite's repeats are stored
MOST_SUSPECTS = 20  # of one metric in one arm
REPLIES, FEWEST, MOST = 240, 20, 48  # for all of a metric's suspects, and for each
SMALL = 60  # replies: a larger part needs no more to show so large a gap
GLARING = 0.75  # a gap in a small part


class Suspect(NamedTuple):
    name: str  # of a part, or the id of a single case
    cases: Collection[str]
    single: bool


class Repeats:
    metrics: dict[str, Metric] = {}  # noqa: RUF012

    def __init__(self, name: str, suite: Suite) -> None:
        self.name, self.questions = name, suite.questions

    def cases(self, preset: Preset, seed: int) -> list[Case]:
        return []  # they are chosen from their suite's

    def settled(self, case: Case, text: str, tokens: int) -> bool:
        return False

    def measure(self, observations: Sequence[Observation]) -> Findings:
        return Findings({})


def suspects(old: Measurement, new: Measurement) -> list[Suspect]:
    """The single cases and small parts in which a build has more faults than its baseline, the worst first."""
    # A user's own checks are not run on repeats.
    if not (new.judged and new.observations) or (new.observations[0].case.truth.checks and not new.by_case):
        return []
    ids = [seen.case.id for seen in new.observations]
    units = [(name, places, False) for name, _, places in new.series.divisions() if len(places) <= SMALL]
    if new.by_case:
        by_id: dict[str, list[int]] = {}
        for place, case in enumerate(ids):
            by_id.setdefault(case, []).append(place)
        units += [(case, np.array(places), True) for case, places in by_id.items()]
    before, after = (np.nan_to_num(side.series.values) for side in (old, new))
    found = [
        (-after[places].mean(), -rise, Suspect(name, {ids[place] for place in places}, single))
        for name, places, single in units
        if (rise := (after[places] - before[places]).mean()) > 0 and (single or rise >= GLARING)
    ]
    return [suspect for *_, suspect in sorted(found, key=lambda each: each[:2])[:MOST_SUSPECTS]]


def cases_for(found: Sequence[Suspect], cases: Mapping[str, Case]) -> list[Case]:
    replies = min(MOST, max(FEWEST, REPLIES // max(1, len(found))))
    return [
        replace(
            case,
            suite=case.suite + AGAIN,
            samples=math.ceil(replies / len(suspect.cases)),
            probes={},
            truth=replace(case.truth, checks=()),
        )
        for suspect in found
        for case in map(cases.__getitem__, sorted(suspect.cases))
    ]
