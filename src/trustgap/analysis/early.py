"""What a suite that is only partly drawn cannot yet be trusted on."""

from dataclasses import replace

import numpy as np

from trustgap.analysis.evidence import Evidence
from trustgap.stats import Comparison, estimate
from trustgap.stats.outlook import Outlook
from trustgap.stats.series import MIN_COVERAGE
from trustgap.suites.findings import Measurement, coverage
from trustgap.summary import SPANS, Gap, Metric

GROSS = 3  # margins, which no judge narrows
_UNKNOWN_REFERENCE = "Too few cases are drawn to tell what the reference can be measured on."
_MAYBE_GUESSING = "Too few cases are drawn to tell whether the build does better than chance."


def gross(evidence: Evidence, metric: Metric) -> float:
    low, high = SPANS[metric.scale]
    return GROSS * evidence.settings.margin / 100 * (high - low)


def so_far(evidence: Evidence, metric: Metric, gap: Gap, found: Comparison) -> tuple[Gap, Outlook]:
    """Keeps an early look from letting a build off on a headline metric, by a pass or by leaving it out."""
    old, new = (
        evidence.findings[metric.suite, arm].measurements[metric.name] for arm in (gap.baseline, gap.arm)
    )
    passes, doubt = gap.verdict in ("same", "better"), ""
    if gap.decides and passes:
        doubt = _UNKNOWN_REFERENCE if old.void else _MAYBE_GUESSING if new.guessing else ""
    elif not gap.decides and not passes:
        may_be_worse = metric.name == "coverage" and found.verdict == "inconclusive"  # and would then count
        doubt = _UNKNOWN_REFERENCE if may_be_worse or not _may_leave_out(metric, old, new) else ""
    if doubt:
        ruling = {"verdict": "inconclusive" if passes else gap.verdict, "reason": doubt, "decides": True}
        return gap.model_copy(update=ruling), replace(found.outlook, can_pass=True, can_fail=True)
    if gap.verdict == "not measured":
        lasts = beyond_measure(metric, old) or beyond_measure(metric, new)
        return gap, replace(found.outlook, can_pass=not lasts)
    return gap, found.outlook


def beyond_measure(metric: Metric, measurement: Measurement) -> bool:
    """Whether the rest of the pool would not give a figure either."""
    series = measurement.series
    usable = series if metric.name == "coverage" else replace(coverage(series).series, look=series.look)
    interval = estimate(usable).ci
    return bool(measurement.withheld) or (interval is not None and interval[1] < MIN_COVERAGE)


def _may_leave_out(metric: Metric, old: Measurement, new: Measurement) -> bool:
    """Whether the whole pool too would leave the metric out of the verdict. Chance must not drop one."""
    if not beyond_measure(metric, old):
        return False
    if metric.name == "coverage" or (interval := estimate(new.series).ci) is None:
        return True
    # A build that is beyond the reference at its worst is not let off.
    worst = np.nan_to_num(old.series.values, nan=1).mean() if old.series.statistic == "rate" else 0
    return bool(interval[1] <= worst + metric.margin)
