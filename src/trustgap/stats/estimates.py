"""One arm on its own: its figure, and what unknown replies could make of it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from trustgap.stats.design import Design, Sums
from trustgap.stats.intervals import Gap
from trustgap.stats.series import Interval, Series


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


def worst_interval(series: Series) -> Interval:
    """The interval with every unknown reply at its highest. The series must have an estimate."""
    design = Design(series.numbered())
    return _interval(design.worst_sums(series.values, higher_is_worse=True), design)


def _interval(sums: Sums, design: Design) -> Interval:
    return Gap.between(sums.zero(), sums, design.share).interval(design.limits)
