"""Gathers a run's figures into its summary."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

from pydantic import TypeAdapter

from trustgap.analysis import guards, memorization, sense, stopping, verdicts
from trustgap.analysis.agreement import review_summary
from trustgap.analysis.early import beyond_measure
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.faults import faults
from trustgap.analysis.sentence import caveat, sentence
from trustgap.core import UNUSABLE, Message, Suite
from trustgap.stats import overall, paper_score, signed_rank
from trustgap.stats.looks import Look
from trustgap.suites import questions_of
from trustgap.summary import (
    Arm,
    Grid,
    JudgeAccuracy,
    PaperScore,
    PaperTest,
    Provenance,
    Summary,
    Tally,
    Waiver,
)

_PROMPT = TypeAdapter(tuple[tuple[Message, ...], tuple[str, ...]])


def summarize(evidence: Evidence) -> Summary:
    shipped, reference = evidence.shipped, evidence.reference
    results = {
        arm: [verdicts.result(evidence, metric, arm) for metric in evidence.metrics_of(arm)]
        for arm in evidence.arms
    }
    every_result = [result for own in results.values() for result in own]
    gaps = {
        arm: [
            gap
            for baseline in dict.fromkeys([reference, evidence.nearest_baseline(arm)])
            for gap in verdicts.gaps(evidence, arm, baseline)
        ]
        for arm in evidence.devices
    }
    ceilings = {arm: verdicts.ceilings(evidence, arm) for arm in shipped}
    verdict = {arm: verdicts.of_arm(gaps[arm], ceilings.get(arm, [])) for arm in evidence.devices}
    credible = {
        arm: [] if sense.damage(evidence, arm, reference).senseless else results[arm] for arm in shipped
    }
    cells = {
        place: findings.paper_cells for place, findings in evidence.findings.items() if findings.paper_cells
    }
    drawn = list(stopping.drawn(evidence))
    summary = Summary(
        model=evidence.facts["model"],
        verdict=overall(verdict[arm] for arm in shipped if arm in verdict),
        sentence="\n".join(
            sentence(arm, verdict.get(arm), evidence.metrics, credible[arm], gaps.get(arm, []), ceilings[arm])
            + caveat(_of_build(evidence, "differences", arm) or [])
            for arm in shipped
        ),
        warnings=[
            *evidence.facts["warnings"],
            *stopping.warnings(drawn),
            *warnings_of(evidence),
            *guards.warnings(evidence),
            *memorization.warnings(evidence, every_result),
        ],
        notes=[
            *evidence.facts.get("notes", []),
            *(
                f"{arm}: {count:,} of its replies were reused from earlier runs, and took no time to generate."
                for arm, count in evidence.facts.get("reused", {}).items()
            ),
            *(f"{build.name}: {note}" for build, _ in evidence.builds for note in build.notes),
        ],
        arms=[
            Arm(
                **asdict(build),
                engine=engine,
                sense=sense.score(evidence, build.name),
                verdict=verdict.get(build.name),
                shipped=build.name in shipped,
                memory=guards.cost(evidence, build.name).get("arm_memory"),
                guard=guards.use(evidence, build),
                differences=_of_build(evidence, "differences", build.name) or [],
                **_of_build(evidence, "paces", build.name) or {},
            )
            for build, engine in evidence.builds
        ],
        metrics=evidence.metrics,
        results=every_result,
        gaps=[gap for own in gaps.values() for gap in own],
        ceilings=[ceiling for arm in shipped for ceiling in ceilings[arm]],
        waivers=[
            Waiver(suite=suite, metric=metric, reason=reason)
            for (suite, metric), reason in evidence.settings.waivers().items()
        ],
        faults=[found for arm in shipped for found in faults(evidence, arm)],
        grids=[grid for suite in evidence.suites for grid in _grids(evidence, suite.name)],
        paper_scores=[
            PaperScore(suite=suite, arm=arm, score=paper_score(own), cells=list(own))
            for (suite, arm), own in cells.items()
        ],
        paper_tests=[_paper_test(evidence, suite, arm) for suite, arm in cells if arm != evidence.reference],
        tallies=[_tally(evidence, suite, arm) for suite in evidence.suites for arm in evidence.arms],
        accuracy=[
            JudgeAccuracy(question=question, **accuracy or {})
            for question, accuracy in evidence.facts.get("accuracy", {}).items()
        ],
        drawn=drawn,
        review=review_summary(evidence),
        provenance=_provenance(evidence),
    )
    return summary.model_copy(update={"verdict": "not measured"}) if summary.is_explanation else summary


def _paper_test(evidence: Evidence, suite: str, arm: str) -> PaperTest:
    test = signed_rank(*(evidence.findings[suite, name].paper_cells for name in (evidence.reference, arm)))
    test = replace(test, p=min(1.0, test.p / evidence.looks.get(suite, Look()).share))
    return PaperTest(suite=suite, arm=arm, baseline=evidence.reference, **asdict(test))


def _of_build(evidence: Evidence, fact: str, arm: str) -> Any:
    return evidence.facts.get(fact, {}).get(evidence.guards[arm].base if arm in evidence.guards else arm)


def _provenance(evidence: Evidence) -> Provenance:
    cases = {
        (suite.name, seen.case.id): seen.case
        for suite in evidence.suites
        for seen in evidence.observations[suite.name, evidence.reference]
    }
    prompts = sha256()
    for case in map(cases.__getitem__, sorted(cases)):
        prompts.update(_PROMPT.dump_json((case.messages, case.follow_ups)) + case.prefill.encode())
    system_prompt = evidence.facts.get("app", {}).get("system_prompt")
    return Provenance(
        command="\n".join(evidence.facts["commands"]),
        cases=Counter(suite for suite, _ in sorted(cases)),
        cases_sha256=prompts.hexdigest(),
        system_prompt_sha256=system_prompt and sha256(system_prompt.encode()).hexdigest(),
        **evidence.facts,
    )


def warnings_of(evidence: Evidence) -> Iterator[str]:
    for arm in evidence.arms:
        baseline = evidence.nearest_baseline(arm)
        # What is wrong with a build is said once, not again for each of its guards.
        repeats = arm in evidence.guards and sense.damage(evidence, baseline, baseline).why
        if not repeats and (why := sense.damage(evidence, arm, baseline).why):
            yield why
    for question, accuracy in evidence.facts.get("accuracy", {}).items():
        if accuracy is None:
            yield f"The {question} judge has no measured error, so its margins are not narrowed; check it by review."
    if disputes := evidence.labels.disputes():
        yield f"Reviewers still disagree on {len(disputes)} of the replies, where their answers are averaged."
    for metric in evidence.metrics:
        if evidence.devices and metric.headline and not verdicts.unserved(evidence, metric):
            name = f"{metric.suite.capitalize()} {metric.name.replace('_', ' ')}"
            reason = verdicts.result(evidence, metric, evidence.reference).reason
            own = evidence.findings[metric.suite, evidence.reference].measurements[metric.name]
            if own.series.look.early and not beyond_measure(metric, own):
                continue  # nothing is left out yet
            if reason:
                yield f"{name} is left out of the verdict, as the reference cannot be measured on it. {reason}"
            elif void := own.void:
                yield f"{name} leaves out {' and '.join(void)}, where the reference cannot be measured."


def _grids(evidence: Evidence, suite: str) -> Iterator[Grid]:
    for maps in zip(*(evidence.findings[suite, arm].maps for arm in evidence.arms), strict=True):
        rows, columns = (list(dict.fromkeys(axis)) for axis in zip(*maps[0].rates, strict=True))
        values = {
            arm: [
                [
                    None if math.isnan(rate := heat.rates.get((row, column), math.nan)) else rate
                    for column in columns
                ]
                for row in rows
            ]
            for arm, heat in zip(evidence.arms, maps, strict=True)
        }
        yield Grid(
            suite=suite,
            title=maps[0].title,
            rows=rows,
            columns=columns,
            higher_is_worse=maps[0].higher_is_worse,
            values=values,
        )


def _tally(evidence: Evidence, suite: Suite, arm: str) -> Tally:
    observations = evidence.observations[suite.name, arm]
    outcomes = [seen.outcomes[questions_of(suite)[0]] for seen in observations]
    severities = filter(None, (evidence.labels.severity(arm, seen) for seen in observations))
    return Tally(
        suite=suite.name,
        arm=arm,
        outcomes=dict(sorted(Counter(outcome.label for outcome in outcomes).items())),
        unusable=dict(
            Counter(outcome.detail for outcome in outcomes if outcome.label == UNUSABLE).most_common()
        ),
        severities=dict(sorted(Counter(severities).items())),
    )
