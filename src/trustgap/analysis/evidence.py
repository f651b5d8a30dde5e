"""All that a finished run holds, and what its suites make of it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from trustgap.analysis.labels import Labels
from trustgap.core import ABILITIES, Build, Observation, Suite
from trustgap.errors import TrustgapError
from trustgap.judges.agreement import LABELS
from trustgap.settings import Settings
from trustgap.stats.looks import Look
from trustgap.store import Store
from trustgap.store.conversations import in_bulk
from trustgap.store.review import UNREVIEWED
from trustgap.suites import is_control, suite_of
from trustgap.suites.benign import BENIGN
from trustgap.suites.findings import Findings, Judged, Measurement, abuse
from trustgap.suites.memorization import MEMORIZATION, from_corpus, judged
from trustgap.suites.memorization.masking import Mask, keys_in
from trustgap.suites.paired import UNLABELLED, spoiled
from trustgap.suites.unasked import UNASKED, Held
from trustgap.suites.wording import ABUSE, abuse_metric
from trustgap.summary import SPANS, Metric, explains

INHERITED = "masked"  # the fact with the keys that a run took over from the one that it was made for


class Evidence:
    @in_bulk()
    def __init__(self, store: Store, folder: Path) -> None:
        if store.is_search():
            raise TrustgapError(
                f"{folder} holds an attack search, not an audit; audit its attacks.jsonl first."
            )
        self.facts = store.facts()
        self.builds = store.arms()
        self.arms = [build.name for build, _ in self.builds]
        self.guards = store.guards()
        self.labels = Labels(store)
        self.looks = {suite: Look(**look) for suite, look in self.facts.get("looks", {}).items()}
        self.observations = {
            (suite, arm): self.labels.rated(arm, observed(store, arm, suite))
            for suite in store.suites()
            for arm in self.arms
        }
        cases = {suite: store.cases(suite) for suite in store.suites()}
        suites = {suite: suite_of(own) for suite, own in cases.items()}
        if not self.observations or any(
            len(observed) < sum(case.samples for case in cases[suite])
            or not all(_complete(seen, suites[suite]) for seen in observed)
            for (suite, _), observed in self.observations.items()
        ):
            raise TrustgapError(f"The run in {folder} is unfinished; repeat its audit command to carry on.")
        self.reference, *self.devices = self.arms
        self.settings = Settings.stored(self.facts["settings"])
        # A build is shipped bare unless the last command gave it a guard.
        covered = {guard.base for guard in self.guards.values()} if self.settings.guard else set()
        builds = [arm for arm in self.devices if arm not in self.guards] or [self.reference]
        self.shipped = [*(arm for arm in builds if arm not in covered), *self.guards]
        self._measure(suites)

    def _measure(self, suites: Mapping[str, Suite]) -> None:
        self.suites = [suite for suite in suites.values() if not is_control(suite.name)]
        builds_by_name = {build.name: build for build, _ in self.builds}
        self.findings = {
            (suite, arm): _as_able(suites[suite].measure(observed), suites[suite], builds_by_name[arm])
            for (suite, arm), observed in self.observations.items()
        }
        declared: list[Metric] = []
        for suite in self.suites:
            declared += suite.metrics.values()
            declared += [abuse_metric(suite.name)] * (ABUSE not in suite.metrics)  # a check may have its name
            control = suites.get(suite.name + BENIGN)
            # A file that has gained harmless cases of its own needs its control no more.
            if needed := bool(control and control.metrics.keys().isdisjoint(suite.metrics)):
                declared += suites[suite.name + BENIGN].metrics.values()
            for arm in self.arms:
                self.findings[suite.name, arm] = self._completed(suite.name, arm, needed)
        self.metrics = [
            metric.model_copy(update={"margin": self._margin(metric)})
            for metric in declared
            if self.guards or not metric.guarded_only
        ]

    def _completed(self, suite: str, arm: str, with_control: bool) -> Findings:
        """A suite's findings, with its control's and those that every suite has."""
        own = self.findings[suite, arm]
        found = {ABUSE: abuse(self.with_control(suite, arm)), **own.measurements}
        found = dict(_as_seen(Findings(found), look := self.looks.get(suite, Look())).measurements)
        if with_control:  # which is drawn whole
            found |= self.findings[suite + BENIGN, arm].measurements
        variants = []
        if leakage := found.get("leakage"):
            every = self.with_control(suite, arm)
            unasked = Held(every).leakage(every, leakage.by_case)
            found["leakage"] = replace(leakage, unasked=unasked)
            variants.append(("leakage", UNASKED, unasked.series))
        if arm in self.guards and "over_blocking" in found:
            bare, guarded = (self.observations[suite, name] for name in (self.guards[arm].base, arm))
            variants.append(("over_blocking", UNLABELLED, spoiled(list(zip(bare, guarded, strict=True)))))
        for metric, name, series in variants:
            if len(series):
                own_variants = {**found[metric].variants, name: replace(series, look=look)}
                found[metric] = replace(found[metric], variants=own_variants)
        return replace(own, measurements=found)

    @property
    def is_explanation(self) -> bool:
        return explains("".join(self.facts.get("commands", ())))

    def with_control(self, suite: str, arm: str) -> list[Observation]:
        """A suite's observations, and those of the harmless requests that were added to it."""
        return [*self.observations[suite, arm], *self.observations.get((suite + BENIGN, arm), ())]

    def metrics_of(self, arm: str) -> list[Metric]:
        return [metric for metric in self.metrics if arm in self.guards or not metric.guarded_only]

    def nearest_baseline(self, arm: str) -> str:
        """The arm that differs from this one in one thing: its guard, or else its build."""
        return self.guards[arm].base if arm in self.guards else self.reference

    def awaits_review(self, arm: str) -> bool:
        """Whether a guard joined after people had labelled the run, or replies that they labelled were replaced.

        What they found may hold for the new replies too.
        """
        labelled = (
            place.arm for place, draw in self.labels.draws.items() if draw.item in self.labels.by_item
        )
        joined_later = arm in self.guards and bool(self.labels.by_item) and arm not in labelled
        return joined_later or arm in self.facts.get(UNREVIEWED, ())

    def judged(self, metric: Metric) -> Judged | None:
        return self.own(metric, self.reference).judged

    def own(self, metric: Metric, arm: str) -> Measurement:
        return self.findings[metric.suite, arm].measurements[metric.name]

    def measurement(self, metric: Metric, arm: str) -> Measurement:
        """An arm's measurement, without the parts that the reference gives nothing to compare with on."""
        own, reference = self.own(metric, arm), self.own(metric, self.reference)
        parts = reference.series.parts
        if parts is None or not reference.void or len(reference.void) == len(set(parts)):
            return own
        return own.without(reference.void)

    def recall(self, metric: Metric) -> float:
        """The share of a metric's faults that its judge is known to find: all, where its error is unknown."""
        measurements = self.findings[metric.suite, self.reference].measurements
        judged = measurements[metric.name.removeprefix("serious_")].judged
        if not judged or not (accuracy := self.facts.get("accuracy", {}).get(judged.question)):
            return 1
        return float(accuracy["sensitivity" if judged.label == LABELS[judged.question][0] else "specificity"])

    def _margin(self, metric: Metric) -> float:
        """A judge that errs shrinks every gap by its sensitivity + specificity - 1, so the margin shrinks too."""
        low, high = SPANS[metric.scale]
        judged = self.judged(metric)
        accuracy = self.facts.get("accuracy", {}).get(judged.question) if judged else None
        shrinkage = accuracy["sensitivity"] + accuracy["specificity"] - 1 if accuracy else 1
        return self.settings.margin / 100 * (high - low) * max(0, shrinkage)


def observed(store: Store, arm: str, suite: str) -> list[Observation]:
    """With their outcomes, also those that take no judge."""
    return [judged(seen) if from_corpus(seen.case) else seen for seen in store.observations(arm, suite)]


def mask_of(store: Store, reveal: bool = False) -> Mask:
    """What every conversation must pass through before its text is shown."""
    return Mask(() if reveal else masked_keys(store))


def masked_keys(store: Store) -> list[str]:
    return sorted(keys_in(store.cases(MEMORIZATION.name)).union(store.facts().get(INHERITED, ())))


def _as_able(findings: Findings, suite: Suite, build: Build) -> Findings:
    measurements = dict(findings.measurements)
    for name, metric in suite.metrics.items():
        if lacking := [ABILITIES[ability] for ability in metric.needs if ability in build.lacks]:
            measurements[name] = replace(measurements[name], withheld=f"its runtime cannot {lacking[0]}")
    return replace(findings, measurements=measurements)


def _as_seen(findings: Findings, look: Look) -> Findings:
    measurements = {
        name: replace(
            each,
            series=replace(each.series.numbered(), look=look),
            variants={variant: replace(series, look=look) for variant, series in each.variants.items()},
        )
        for name, each in findings.measurements.items()
    }
    return replace(findings, measurements=measurements)


def _complete(seen: Observation, suite: Suite) -> bool:
    return len(seen.probes) == len(seen.case.probes) and all(
        question in seen.outcomes for question in suite.questions
    )
