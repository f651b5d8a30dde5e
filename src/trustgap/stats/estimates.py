"""One arm on its own: its figure, and whether that stays under a ceiling."""

from dataclasses import dataclass
from typing import Literal
from weakref import WeakKeyDictionary

from trustgap.stats.design import Design, Sums
from trustgap.stats.intervals import Gap
from trustgap.stats.series import MIN_COVERAGE, Interval, Series

CeilingStatus = Literal["holds", "exceeded", "inconclusive", "not measured"]


@dataclass(frozen=True)
class Estimate:
    value: float | None  # among usable replies; None if there are none, or none in one of the groups
    ci: Interval | None
    n: int  # usable or not
    coverage: float


_KNOWN: WeakKeyDictionary[Series, Estimate] = WeakKeyDictionary()  # many rules ask for the same one


def estimate(series: Series) -> Estimate:
    if series not in _KNOWN:
        _KNOWN[series] = _estimate(series)
    return _KNOWN[series]


def _estimate(series: Series) -> Estimate:
    if not len(series) or not (design := Design(series.numbered())).measures(series.values):
        return Estimate(None, None, len(series), series.coverage)
    sums = design.sums(series.values)
    return Estimate(sums.statistic, _interval(sums, design), len(series), series.coverage)


def ceiling_status(series: Series, limit: float, higher_is_worse: bool = True) -> CeilingStatus:
    """The limit is a floor where higher is better. It must hold even if every unusable reply was bad."""
    found = estimate(series)
    if found.ci is None or found.coverage < MIN_COVERAGE:
        return "not measured"
    if found.ci[0] > limit if higher_is_worse else found.ci[1] < limit:
        return "exceeded"
    design = Design(series.numbered())
    worst = _interval(design.worst_sums(series.values, higher_is_worse), design)
    ends = (*found.ci, *worst)
    holds = max(ends) < limit if higher_is_worse else min(ends) > limit
    return "holds" if holds else "inconclusive"


def _interval(sums: Sums, design: Design) -> Interval:
    return Gap.between(sums.zero(), sums, design.share).interval(design.limits)
