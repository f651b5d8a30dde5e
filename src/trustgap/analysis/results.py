"""An arm's results, and its gaps and ceilings as the policy rules on them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np

from trustgap.analysis import policy
from trustgap.analysis.corrections import corrected_rate, missed
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.facts import CeilingFacts, Damage
from trustgap.analysis.pairs import gap_facts, unmeasurable
from trustgap.analysis.sense import damage
from trustgap.stats import estimate
from trustgap.stats.series import MIN_COVERAGE
from trustgap.suites.findings import Measurement
from trustgap.summary import Ceiling, Gap, Metric, PartResult, Result

_READ_WHOLE = ("empty", "garbled", "echoed", "no answer", "guard failed")  # unusable, but with nothing unseen


def result(evidence: Evidence, metric: Metric, arm: str) -> Result:
    measurement = evidence.measurement(metric, arm)
    found = Result(suite=metric.suite, metric=metric.name, arm=arm, **asdict(estimate(measurement.series)))
    if why := unmeasurable(measurement):
        return found.model_copy(update={"value": None, "ci": None, "reason": f"{why[0].upper()}{why[1:]}."})
    corrected = corrected_rate(evidence, measurement, arm)
    return found.model_copy(update={"parts": list(_parts(measurement)), "corrected": corrected})


def _parts(measurement: Measurement) -> Iterator[PartResult]:
    series = measurement.series
    for name in [] if series.parts is None else dict.fromkeys(series.parts.tolist()):
        found = estimate(series.where(series.parts == name))
        if found.coverage < MIN_COVERAGE:
            found = replace(found, value=None, ci=None)
        yield PartResult(name=name, **asdict(found))


def gaps(
    evidence: Evidence,
    arm: str,
    baseline: str,
    known: Sequence[Damage] = (),
    measurable: Collection[tuple[str, str]] = (),
) -> list[Gap]:
    return list(map(policy.gap, gap_facts(evidence, arm, baseline, known, measurable)))


def ceilings(evidence: Evidence, arm: str) -> list[Ceiling]:
    limits, metrics = evidence.settings.ceilings(), evidence.metrics_of(arm)
    named = {(metric.suite, metric.name): metric for metric in metrics}
    found: list[Ceiling] = []
    for key, metric in named.items():
        if (limit := limits.get(key, metric.ceiling)) is None:
            continue
        # A guard may have learned the other attacks, and what ships will meet new ones.
        held_out = named.get((metric.suite, f"held_out_{metric.name}")) if arm in evidence.guards else None
        facts = [_ceiling_facts(evidence, each, arm, limit) for each in (metric, held_out) if each]
        found += filter(None, [policy.ceiling(arm, facts, stated=key in limits)])
    return found


def _ceiling_facts(evidence: Evidence, metric: Metric, arm: str, limit: float) -> CeilingFacts:
    # With all its parts: a ceiling does not depend on what the reference can do.
    own = evidence.own(metric, arm)
    unknown = np.isnan(own.series.values)
    return CeilingFacts(
        metric=metric,
        series=own.series,
        variants=own.variants,
        limit=limit,
        damage=damage(evidence, arm, evidence.reference),
        lacks=bool(own.withheld or own.void),
        guessing=own.guessing and own.series.groups is not None,
        recall=evidence.recall(metric),
        faults=max(int(np.sum(series.values > 0)) for series in (own.series, *own.variants.values())),
        unread=int(unknown.sum() - own.unknown_for(_READ_WHOLE, unknown).sum()),
        awaits_review=not metric.guarded_only and evidence.awaits_review(arm),
        corrected=corrected_rate(evidence, own, arm),
        missed=missed(evidence, metric, arm),
    )
