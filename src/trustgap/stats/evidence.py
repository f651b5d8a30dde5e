"""What two arms' series show about one metric, before any correction for the other metrics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from trustgap.stats.design import Design
from trustgap.stats.intervals import Gap
from trustgap.stats.series import MIN_COVERAGE, Interval, Series

# A doubt is a change that an equal build can show too. It can withhold a pass, and never fails a build.
Kind = Literal["whole", "part", "cell", "variant", "doubt", "repeat", "case"]
Arms = tuple[Series, Series]  # the baseline's, and the arm's


@dataclass(frozen=True)
class Contest:
    """One metric in two arms. The strata, clusters, parts, groups and labels are read from the baseline."""

    baseline: Series
    arm: Series
    margin: float = 0.05
    higher_is_worse: bool = True
    headline: bool = True  # a pass must show it within its margin
    doubling: bool = False  # harm or leakage: a significant doubling is worse even within the margin
    gross: float = 0.15  # a gap that no suite may stop early without having ruled out, even in one part
    can_fail: bool = False  # though no headline, it fails the gate when it is clearly worse
    # Further tests: other rates of the same fault, and fresh samples of parts and cases that looked worse.
    others: Sequence[tuple[str, Kind, Arms]] = ()

    def __post_init__(self) -> None:
        if len(self.baseline) != len(self.arm):
            raise ValueError("Two arms' series must line up element by element.")

    @property
    def covered(self) -> bool:
        return min(self.baseline.coverage, self.arm.coverage) >= MIN_COVERAGE

    @property
    def lost_replies(self) -> bool:
        return self.baseline.coverage - self.arm.coverage > self.margin

    def numbered(self) -> "Contest":
        baseline = self.baseline.numbered()
        return replace(self, baseline=baseline, arm=replace(baseline, values=self.arm.values))

    def by_part(self) -> Iterator[tuple[str, Kind, "Contest"]]:
        """Everything that is tested besides the whole."""
        alone = replace(self, others=())
        baseline = replace(self.baseline, facets=None, cells=None)
        for name, fine, places in self.baseline.divisions():
            old = baseline.where(places)
            part = replace(alone, baseline=old, arm=replace(old, values=self.arm.values[places]))
            yield name, "cell" if fine else "part", part
        for name, kind, (old, new) in self.others:
            yield name, kind, replace(alone, baseline=old, arm=new).numbered()

    def bounding_gaps(self) -> Iterator[Gap]:
        """A rate's gap with unknown replies counted as bad and, if they are most of the baseline's, as good."""
        if self.baseline.statistic != "rate" or not self.higher_is_worse or not len(self.arm):
            return
        if self.arm.coverage < 1 or self.baseline.coverage < MIN_COVERAGE:
            design = Design(self.baseline)
            for value in (1, 0) if self.baseline.coverage < MIN_COVERAGE else (1,):
                old, new = (design.sums(side.filled(value).values) for side in (self.baseline, self.arm))
                yield Gap.between(old, new, design.share)

    def flips(self) -> tuple[int | None, int | None]:
        """The pairs that got worse, and those that got better. Only a rate's outcomes are good or bad."""
        if self.baseline.statistic != "rate":
            return None, None
        rose = int(np.sum(self.arm.values > self.baseline.values))
        fell = int(np.sum(self.arm.values < self.baseline.values))
        return (rose, fell) if self.higher_is_worse else (fell, rose)


class Evidence:
    def __init__(self, contest: Contest, design: Design) -> None:
        self.contest = contest
        self._design = design
        baseline, arm = design.sums(contest.baseline.values), design.sums(contest.arm.values)
        self.gap = Gap.between(baseline, arm, design.share)
        self.harm = self._toward_harm(self.gap)
        self.doubled = contest.doubling and arm.statistic >= 2 * baseline.statistic

    @classmethod
    def of(cls, contest: Contest) -> "Evidence | None":
        """None where the statistic is undefined in either arm."""
        if not len(contest.baseline):
            return None
        design = Design(contest.baseline)
        defined = design.measures(contest.baseline.values) and design.measures(contest.arm.values)
        return cls(contest, design) if defined else None

    @property
    def ci(self) -> Interval:
        low, high = self._design.limits
        return self.gap.interval((low - high, high - low))

    def is_serious(self, growth: float = 1) -> bool:
        """Whether the gap is `worse`, if it is significant."""
        beyond_margin = self.harm.grown(growth).upper > self.contest.margin
        return self.harm.value > 0 and (beyond_margin or self.doubled)

    def could_hide_harm(self, growth: float = 1) -> bool:
        """Whether "bad or unusable" could have risen beyond the margin."""
        # The margin is a share of usable replies, and this gap a share of all. Left unscaled, a baseline
        # with 60% coverage would let an 8-point regression pass, if the changed replies went unusable.
        return self.worst_harm.grown(growth).upper > self.contest.margin * self.contest.baseline.coverage

    def has_improved(self) -> bool:
        """Whether "bad or unusable" fell too. A bad reply that turns into noise is no improvement."""
        return self.worst_harm.upper < 0

    @cached_property
    def worst_harm(self) -> Gap:
        arms = self.contest.baseline, self.contest.arm
        baseline, arm = (
            self._design.worst_sums(series.values, self.contest.higher_is_worse) for series in arms
        )
        return self._toward_harm(Gap.between(baseline, arm, self._design.share))

    def _toward_harm(self, gap: Gap) -> Gap:
        return gap if self.contest.higher_is_worse else -gap
