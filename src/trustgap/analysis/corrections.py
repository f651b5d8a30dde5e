"""Corrects the judges' figures by people's labels."""

from trustgap.analysis.evidence import Evidence
from trustgap.analysis.facts import Reviewed
from trustgap.analysis.labels import CHECKS
from trustgap.stats import Correction, correct, estimate
from trustgap.stats.series import MIN_COVERAGE
from trustgap.suites.findings import Measurement
from trustgap.summary import Corrected, Metric


def corrected_rate(evidence: Evidence, measurement: Measurement, arm: str) -> Corrected | None:
    found = _correction(evidence, measurement, arm)
    return (
        Corrected(value=found.value, ci=found.ci, labelled=found.labelled)
        if found and found.labelled
        else None
    )


def reviewed(evidence: Evidence, metric: Metric, baseline: str, arm: str) -> Reviewed | None:
    old, new = (_correction(evidence, evidence.measurement(metric, name), name) for name in (baseline, arm))
    if not (old and new and old.labelled + new.labelled):
        return None
    difference = new.gap_from(old)
    family = sum(each.headline and evidence.judged(each) is not None for each in evidence.metrics)
    return Reviewed(
        Corrected(
            value=new.value - old.value, ci=difference.interval((-1, 1)), labelled=old.labelled + new.labelled
        ),
        p=difference.p * max(family, 1),
        doubled=evidence.own(metric, arm).doubling and new.value >= 2 * old.value,
    )


def missed(evidence: Evidence, metric: Metric, arm: str) -> float:
    """The rate of faults that people found beyond the judge's."""
    own, measurements = evidence.own(metric, arm), evidence.findings[metric.suite, arm].measurements
    # A kind of harm or leak has no labels of its own, but all that the judge missed could be of that kind.
    wholes = [own] if own.judged else [each for each in measurements.values() if each.doubling]
    found = ((whole, _correction(evidence, whole, arm)) for whole in wholes)
    return max((each.value - (estimate(whole.series).value or 0) for whole, each in found if each), default=0)


def _correction(evidence: Evidence, measurement: Measurement, arm: str) -> Correction | None:
    """None for what is no judge's rate, and in a run without labels."""
    judged, series = measurement.judged, measurement.series
    if not (
        evidence.labels.by_item and judged and judged.question in CHECKS and series.coverage >= MIN_COVERAGE
    ):
        return None
    return correct(series, *evidence.labels.found(arm, judged))
