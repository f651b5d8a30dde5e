"""Tests all the metrics of one pair of arms, whole and in parts, and corrects for the number of tests."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trustgap.stats.evidence import Contest, Evidence, Kind
from trustgap.stats.intervals import ALPHA

# Each family's share of the chance of a false `worse`, in units of ALPHA / 2, which is the harmful side of one
# two-sided test. They add up to 2. Cells are many, and would take the power of the others if they shared a family.
_SHARES = {"headline": 1, "part": 0.6, "cell": 0.2, "repeat": 0.2}
_FAMILIES = {"cell": "cell", "repeat": "repeat", "case": "repeat"}  # of each kind that is not with the parts


@dataclass(eq=False)
class Test:
    """A metric, or one part of it, as a member of a family of tests."""

    name: str
    kind: Kind
    contest: Contest
    evidence: Evidence | None  # None where the statistic is undefined in either arm
    p: float | None = None  # adjusted
    strictness: float = 1  # what the strictest step of its correction multiplies a p-value by

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < ALPHA

    @property
    def harmed(self) -> bool:
        """Whether it is significantly worse, and either reaches beyond the margin or has doubled."""
        is_serious = self.evidence is not None and self.evidence.is_serious()
        return self.significant and is_serious and self.kind != "doubt"

    @property
    def doubtful(self) -> bool:
        """Whether it is a doubt that is significant and large."""
        is_large = self.evidence is not None and self.evidence.harm.value >= self.contest.gross
        return self.significant and is_large and self.kind == "doubt"

    @property
    def obscured(self) -> bool:
        """Whether it is clearly worse once unknown replies are counted, which the interval leaves out."""
        return any(
            gap.value > 0 and gap.upper > self.contest.margin and gap.p * self.strictness < ALPHA
            for gap in self.contest.bounding_gaps()
        )


@dataclass(frozen=True)
class Comparison:
    whole: Test
    parts: list[Test]


def compare(contests: Sequence[Contest]) -> list[Comparison]:
    comparisons = [
        Comparison(_test("", "whole", contest), [_test(*part) for part in contest.by_part()])
        for contest in map(Contest.numbered, contests)
    ]
    families: dict[tuple[str, object], list[Test]] = defaultdict(list)
    for comparison in comparisons:
        contest = comparison.whole.contest
        for test in (comparison.whole, *comparison.parts):
            if contest.headline or contest.can_fail:
                is_headline = test.kind == "whole" and contest.headline
                families["headline" if is_headline else _FAMILIES.get(test.kind, "part"), None].append(test)
            else:  # it only describes, and is corrected for nothing but its own parts
                families["headline", (id(comparison), test.kind)].append(test)
    for (name, _), family in families.items():
        _adjust(family, _SHARES[name])
    return comparisons


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    steps = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(step)) for step in steps[np.argsort(order)]]


def _test(name: str, kind: Kind, contest: Contest) -> Test:
    return Test(name, kind, contest, Evidence.of(contest))


def _adjust(family: Sequence[Test], share: float) -> None:
    """The family was fixed beforehand, so a member that could not be measured still counts."""
    plain = [
        test.evidence.gap.p if test.evidence and (test.kind != "whole" or test.contest.covered) else None
        for test in family
    ]
    for test, own, p in zip(family, plain, holm([1.0 if p is None else p for p in plain]), strict=True):
        test.p, test.strictness = None if own is None else min(1.0, p / share), len(family) / share
