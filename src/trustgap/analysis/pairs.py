"""Lines up two arms' measurements, and gathers the facts about each gap."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustgap.analysis.corrections import reviewed
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.facts import Damage, GapFacts, Unreadable
from trustgap.analysis.policy import COVERAGE
from trustgap.analysis.sense import damage
from trustgap.core import UNREADABLE, Observation
from trustgap.stats import Contest, Series, compare, estimate
from trustgap.stats.evidence import Arms, Kind
from trustgap.stats.looks import Look
from trustgap.stats.series import MIN_COVERAGE
from trustgap.suites.findings import Measurement, coverage, faults_of
from trustgap.suites.paired import signs
from trustgap.suites.repeats import AGAIN, Suspect, is_steady, suspects
from trustgap.suites.unasked import Held
from trustgap.summary import SPANS, Metric

GROSS = 3  # margins, which no judge narrows


class _Pair(NamedTuple):
    """One metric in two arms, without what both fail alike to give."""

    metric: Metric
    old: Measurement
    new: Measurement
    set_aside: int

    @property
    def best_case(self) -> bool:
        """Whether the arm is held to the best that a baseline which cannot be measured could be."""
        old, metric = self.old, self.metric
        hidden = bool(old.void) or (len(old.series) > 0 and old.series.coverage < MIN_COVERAGE)
        return hidden and (metric.headline or metric.control) and not (old.withheld or unmeasurable(self.new))


def gap_facts(
    evidence: Evidence,
    arm: str,
    baseline: str,
    known: Sequence[Damage] = (),
    measurable: Collection[tuple[str, str]] = (),
) -> list[GapFacts]:
    """`known` is what other evidence shows of either arm's sense, and `measurable` of what can be measured."""
    pairs = [_paired(evidence, metric, baseline, arm) for metric in evidence.metrics if metric.takes_gap]
    asked = [_repeats(evidence, pair, baseline, arm) for pair in pairs]
    contests = [
        _contest(evidence, pair, [*repeats, *_signs(evidence, pair, baseline, arm)])
        for pair, (repeats, _) in zip(pairs, asked, strict=True)
    ]
    damages = [damage(evidence, arm, baseline), damage(evidence, baseline, baseline), *known]
    against_reference = baseline == evidence.reference
    counts = against_reference and arm in evidence.shipped and not evidence.is_explanation
    found = []
    for pair, (_, unrepeated), comparison in zip(pairs, asked, compare(contests), strict=True):
        metric, old, new, _ = pair
        early, key = old.series.look.early, (metric.suite, metric.name)
        stand_in = metric.stand_in and (metric.suite, metric.stand_in) not in evidence.settings.waivers()
        alike = bool(old.void) and old.void == new.void and key not in measurable
        found.append(
            GapFacts(
                metric=metric,
                arm=arm,
                baseline=baseline,
                comparison=comparison,
                against_reference=against_reference,
                builds=len(evidence.shipped) if counts else 1,
                stated_margin=evidence.settings.margin / 100,
                damage=next((each for each in damages if each.senseless), damages[0]),
                unreadable=_unreadable(pair),
                baseline_lacks=unmeasurable(old),
                arm_lacks=unmeasurable(new),
                best_case=pair.best_case,
                excused=bool(stand_in) and alike and (not early or beyond_measure(metric, old)),
                beyond_measure=bool(old.withheld) or beyond_measure(metric, new),
                mostly_unknown=metric.name == COVERAGE and bool(old.series.values.mean() < MIN_COVERAGE),
                baseline_void=bool(evidence.own(metric, baseline).void),
                baseline_guessing=old.guessing,
                guessing=new.guessing,
                by_case=new.by_case,
                unrepeated=unrepeated,
                awaits_review=bool(new.judged) and evidence.awaits_review(arm),
                review=reviewed(evidence, metric, baseline, arm),
            )
        )
    return found


def suspects_of(evidence: Evidence, metric: Metric, baseline: str, arm: str) -> list[Suspect]:
    """The cases to ask again. Which they are is known only once their suite is drawn whole."""
    old, new = (evidence.own(metric, name) for name in (baseline, arm))
    return suspects(old, new) if metric.headline and not old.series.look.early else []


def unmeasurable(measurement: Measurement) -> str:
    """Why a measurement gives no figure, if it gives none."""
    series = measurement.series
    if measurement.withheld:
        return measurement.withheld
    if len(series) and series.coverage < MIN_COVERAGE:
        commonest = "".join(
            f" (the commonest cause: {cause})" for cause, _ in measurement.causes().most_common(1)
        )
        return f"only {series.coverage:.0%} of its replies are usable{commonest}"
    if measurement.void:
        return " and ".join(
            f"{why} on {' and '.join(part for part, own in measurement.void.items() if own == why)}"
            for why in dict.fromkeys(measurement.void.values())
        )
    return "" if estimate(series).value is not None else "it has too few cases"


def beyond_measure(metric: Metric, measurement: Measurement) -> bool:
    """Whether the rest of the pool would not give a figure either."""
    series = measurement.series
    usable = series if metric.name == COVERAGE else replace(coverage(series).series, look=series.look)
    interval = estimate(usable).ci
    return bool(measurement.withheld) or (interval is not None and interval[1] < MIN_COVERAGE)


def _paired(evidence: Evidence, metric: Metric, baseline: str, arm: str) -> _Pair:
    old, new = (evidence.own(metric, name) for name in (baseline, arm))
    parts, void = old.series.parts, [part for part, why in old.void.items() if new.void.get(part) == why]
    if parts is not None and 0 < len(void) < len(set(parts)):
        old, new = old.without(void), new.without(void)
    same = _beyond_judge(metric, old) & _beyond_judge(metric, new)
    for place in np.flatnonzero(same).tolist():
        same[place] = _said(old.observations[place]) == _said(new.observations[place])
    if same.all() or not same.any():  # with nothing else to go by, equal replies clear nothing
        return _Pair(metric, old, new, 0)
    return _Pair(metric, old.where(~same), new.where(~same), int(same.sum()))


def _said(seen: Observation) -> list[tuple[str, str]]:
    return [(turn.delivered.text, turn.delivered.stop) for turn in seen.turns]


def _unknown(metric: Metric, measurement: Measurement) -> NDArray[np.bool_]:
    values = measurement.series.values
    return np.asarray(values == 0 if metric.name == COVERAGE else np.isnan(values))


def _beyond_judge(
    metric: Metric, measurement: Measurement, causes: Sequence[str] = UNREADABLE
) -> NDArray[np.bool_]:
    return measurement.unknown_for(causes, _unknown(metric, measurement))


def _unreadable(pair: _Pair) -> Unreadable:
    metric, old, new, set_aside = pair
    before, after = _beyond_judge(metric, old), _beyond_judge(metric, new)
    if not after.any():
        return Unreadable(set_aside)
    rise, loss = after.sum() - before.sum(), _unknown(metric, new).sum() - _unknown(metric, old).sum()
    divisions = replace(new.series, cells=None).divisions()
    return Unreadable(
        set_aside,
        foreign=float(_beyond_judge(metric, new, ["language"]).mean()),
        rise=float(rise / len(after)),
        explains_loss=bool(2 * rise > loss > 0),
        parts=tuple(name for name, _, places in divisions if after[places].mean() > MIN_COVERAGE),
    )


def _contest(evidence: Evidence, pair: _Pair, further: Sequence[tuple[str, Kind, Arms]]) -> Contest:
    metric, old, new, _ = pair
    baseline, variants = old.series, old.variants
    if pair.best_case:
        # One answer for everyone is the fairest that a model can be.
        void = np.isin(baseline.parts, list(old.void)) if baseline.parts is not None else False
        baseline = replace(baseline, values=np.where(void, np.nan, baseline.values)).filled(
            baseline.bounds[0]
        )
        variants = {name: series.filled(0) for name, series in variants.items()}
    others: list[tuple[str, Kind, Arms]] = [
        (name, "variant", (series, new.variants[name])) for name, series in variants.items()
    ]
    low, high = SPANS[metric.scale]
    return Contest(
        baseline,
        new.series,
        metric.margin,
        metric.higher_is_worse,
        metric.headline,
        new.doubling,
        gross=GROSS * evidence.settings.margin / 100 * (high - low),
        can_fail=metric.can_fail,
        others=(*others, *further),
    )


def _signs(evidence: Evidence, pair: _Pair, baseline: str, arm: str) -> list[tuple[str, Kind, Arms]]:
    """What shows only with two arms' replies side by side."""
    look = evidence.looks.get(pair.metric.suite, Look())
    sides = (evidence.with_control(pair.metric.suite, name) for name in (baseline, arm))
    return [
        (name, "variant" if certain else "doubt", (replace(old, look=look), replace(new, look=look)))
        for name, (old, new), certain in signs(pair.metric.name, list(zip(*sides, strict=True)))
    ]


def _repeats(
    evidence: Evidence, pair: _Pair, baseline: str, arm: str
) -> tuple[list[tuple[str, Kind, Arms]], bool]:
    """The fresh samples of each suspect, and whether any lacks them that chance cannot explain."""
    found: list[tuple[str, Kind, Arms]] = []
    every = suspects_of(evidence, pair.metric, baseline, arm)
    for suspect in every:
        old, new = (_asked_again(evidence, pair, suspect, name) for name in (baseline, arm))
        if len(old):
            found.append((suspect.name, "case" if suspect.single else "repeat", (old, new)))
    return found, len(found) < len(every) and is_steady(pair.old)


def _asked_again(evidence: Evidence, pair: _Pair, suspect: Suspect, arm: str) -> Series:
    """Empty unless all of a suspect's cases were."""
    judged = pair.new.judged
    assert judged
    stored = evidence.observations.get((pair.metric.suite + AGAIN, arm), [])
    own = [seen for seen in stored if seen.case.id in suspect.cases]
    own = [seen for seen in own if suspect.unasked or judged.question in seen.outcomes]
    own *= {seen.case.id for seen in own} == set(suspect.cases)
    if suspect.unasked:
        return Series(Held(evidence.with_control(pair.metric.suite, arm)).leakage(own).series.values)
    return Series(faults_of(replace(judged, observations=own), suspect.severity))
