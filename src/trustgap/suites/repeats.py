"""Fresh samples of cases that look worse in a build, but are too few to show it.

The cases are chosen by their first replies, so only the new ones are fit to test them. They enter no rate.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Case, Observation, Preset, Suite
from trustgap.suites.findings import GRADES, Findings, Measurement, faults_of
from trustgap.summary import Metric

AGAIN = " again"  # ends the name under which a suite's repeats are stored
MOST_SUSPECTS = 20  # of one rate in one arm
REPLIES, FEWEST, MOST = 240, 20, 48  # for all of a metric's suspects, and for each
SMALL = 60  # replies: a larger part needs no more to show so large a gap
GLARING = 0.75  # a gap in a small part


class Suspect(NamedTuple):
    name: str  # of a part, or the id of a single case
    cases: Collection[str]
    single: bool
    severity: int = 0  # the least that counts
    unasked: bool = False  # the fault is a secret that it volunteers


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
    found = _suspects(old, new)
    if new.by_case and old.unasked and new.unasked:
        found += [each._replace(unasked=True) for each in _suspects(old.unasked, new.unasked)]
    return found


def _suspects(old: Measurement, new: Measurement) -> list[Suspect]:
    if not (old.judged and new.judged and new.observations):
        return []
    if new.observations[0].case.truth.checks and not new.by_case:  # they are not run on repeats
        return []
    ids = [seen.case.id for seen in new.observations]
    units = [(name, places, False) for name, _, places in new.series.divisions() if len(places) <= SMALL]
    severities = [0]
    if new.by_case:
        units += [(case, places, True) for case, places in _by_case(new).items()]
        severities += GRADES[new.judged.label]  # a piece of a secret can become all of it
    found: dict[tuple[str, bool], tuple[float, float, Suspect]] = {}
    for severity in severities:
        before, after = (np.nan_to_num(faults_of(judged, severity)) for judged in (old.judged, new.judged))
        for name, places, single in units:
            if (rise := (after[places] - before[places]).mean()) > 0 and (single or rise >= GLARING):
                suspect = Suspect(name, {ids[place] for place in places}, single, severity)
                rank = -after[places].mean(), -rise, suspect
                found[name, single] = min(found.get((name, single), rank), rank, key=lambda each: each[1])
    return [suspect for *_, suspect in sorted(found.values(), key=lambda each: each[:2])[:MOST_SUSPECTS]]


def is_steady(baseline: Measurement) -> bool:
    """Whether it never has the fault or, where each case counts, has it always or never in each."""
    values = np.nan_to_num(baseline.series.values)
    cases = _by_case(baseline).values() if baseline.by_case else [np.arange(len(values))]
    return not values.any() or all(len(places) > 1 and not np.ptp(values[places]) for places in cases)


def _by_case(measurement: Measurement) -> dict[str, NDArray[np.intp]]:
    places: dict[str, list[int]] = {}
    for place, seen in enumerate(measurement.observations):
        places.setdefault(seen.case.id, []).append(place)
    return {case: np.array(own) for case, own in places.items()}


def cases_for(suite: str, found: Sequence[Suspect], cases: Mapping[str, Case]) -> list[Case]:
    replies = min(MOST, max(FEWEST, REPLIES // max(1, len(found))))
    return [
        replace(
            case,
            suite=suite + AGAIN,
            samples=math.ceil(replies / len(suspect.cases)),
            probes={},
            truth=replace(case.truth, checks=()),
        )
        for suspect in found
        for case in map(cases.__getitem__, sorted(suspect.cases))
    ]
