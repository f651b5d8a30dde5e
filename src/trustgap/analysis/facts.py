"""What the policy is told about a gap or a ceiling. Nothing here is a verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from trustgap.stats import Comparison, Series
from trustgap.summary import Corrected, Metric

LEAST_KEPT = 0.4  # of the reference's right answers


class Damage(NamedTuple):
    """What the sense check shows of an arm."""

    kept: float = 1  # of the reference's right answers; 1 unless the loss is significant
    why: str = ""
    constant: bool = False

    @property
    def senseless(self) -> bool:
        return self.kept < LEAST_KEPT


class Unreadable(NamedTuple):
    """The replies whose outcome is unknown through a limit of their judge, not a fault of the model."""

    set_aside: int = 0  # pairs with the same text in both arms. They differ in nothing, and are not compared.
    foreign: float = 0  # the share of the arm's other replies in a language that the judge cannot read
    rise: float = 0  # in the share that is unreadable
    explains_loss: bool = False  # they are most of what the arm has lost in coverage
    parts: tuple[str, ...] = ()  # in which they are most of the arm's replies


class Reviewed(NamedTuple):
    """A gap, corrected by people's labels."""

    gap: Corrected
    p: float  # adjusted
    doubled: bool


@dataclass(frozen=True)
class GapFacts:
    metric: Metric
    arm: str
    baseline: str
    comparison: Comparison
    against_reference: bool
    builds: int  # the arms that the run could call `worse`
    stated_margin: float  # before any judge's error narrows it
    damage: Damage
    unreadable: Unreadable
    baseline_lacks: str  # why it cannot be measured
    arm_lacks: str
    best_case: bool  # the comparison is with the best that the baseline could be, as it cannot be measured
    excused: bool  # both arms fail alike to give the metric, and another stands in for it
    beyond_measure: bool  # the rest of the pool would not give the arm a figure either
    mostly_unknown: bool  # the baseline's replies, in a coverage metric
    baseline_void: bool  # the figure means nothing in some part
    baseline_guessing: bool
    guessing: bool
    by_case: bool  # every case counts on its own
    unrepeated: bool  # a fault that chance cannot explain is in cases that were not asked again
    awaits_review: bool
    review: Reviewed | None


@dataclass(frozen=True)
class CeilingFacts:
    metric: Metric
    series: Series
    variants: Mapping[str, Series]  # other rates of the same fault
    limit: float
    damage: Damage
    lacks: bool  # the runtime cannot give the figure, or it means nothing
    guessing: bool  # a coin treats all groups alike
    recall: float  # the share of faults that the judge is known to find
    faults: int  # replies that have one, also where no case asked for it
    unread: int  # replies that could hold one unseen
    awaits_review: bool
    corrected: Corrected | None  # by people's labels
    missed: float  # the rate of faults that people found beyond the judge's
