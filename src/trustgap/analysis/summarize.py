"""Gathers a run's figures into its summary."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

from pydantic import TypeAdapter

from trustgap.analysis import guards, memorization, policy, results, sense, stopping
from trustgap.analysis.agreement import review_summary
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.faults import faults
from trustgap.analysis.sentence import caveat, listed, sentence
from trustgap.core import UNUSABLE, Message, Suite
from trustgap.stats import paper_score, signed_rank
from trustgap.stats.looks import Look
from trustgap.suites import questions_of
from trustgap.suites.memorization import from_corpus
from trustgap.summary import (
    Arm,
    Gap,
    Grid,
    JudgeAccuracy,
    PaperScore,
    PaperTest,
    Provenance,
    Summary,
    Tally,
    Waiver,
)

_LENIENT = ("0.1.", "0.2.", "0.3.", "0.4.", "0.5.")  # the releases whose verdicts went by averages
_PROMPT = TypeAdapter(tuple[tuple[Message, ...], tuple[str, ...]])


def summarize(evidence: Evidence) -> Summary:
    shipped, reference = evidence.shipped, evidence.reference
    figures = {
        arm: [results.result(evidence, metric, arm) for metric in evidence.metrics_of(arm)]
        for arm in evidence.arms
    }
    every_result = [result for own in figures.values() for result in own]
    gaps = {
        arm: [
            gap
            for baseline in dict.fromkeys([reference, evidence.nearest_baseline(arm)])
            for gap in results.gaps(evidence, arm, baseline)
        ]
        for arm in evidence.devices
    }
    ceilings = {arm: results.ceilings(evidence, arm) for arm in shipped}
    verdict = {arm: policy.of_arm([*gaps[arm], *ceilings.get(arm, [])]) for arm in evidence.devices}
    credible = {
        arm: [] if sense.damage(evidence, arm, reference).senseless else figures[arm] for arm in shipped
    }
    cells = {
        place: findings.paper_cells for place, findings in evidence.findings.items() if findings.paper_cells
    }
    drawn = list(stopping.drawn(evidence))
    summary = Summary(
        model=evidence.facts["model"],
        verdict=policy.overall(verdict[arm] for arm in shipped if arm in verdict),
        sentence="\n".join(
            sentence(arm, verdict.get(arm), evidence.metrics, credible[arm], gaps.get(arm, []), ceilings[arm])
            + caveat(_of_build(evidence, "differences", arm) or [])
            for arm in shipped
        ),
        warnings=[
            *evidence.facts["warnings"],
            *stopping.warnings(drawn),
            *warnings_of(evidence, [gap for own in gaps.values() for gap in own]),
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
    gate = policy.gate(summary)
    if summary.is_explanation:
        return summary.model_copy(update={"verdict": gate.verdict})
    summary.warnings += filter(None, [gate.reason, _on_age(evidence, gate)])
    return summary


def _on_age(evidence: Evidence, gate: policy.Gate) -> str:
    """Says why a run of an earlier release may not have the verdict that it had, and what it still lacks."""
    made_by = evidence.facts.get("versions", {}).get("trustgap", "")
    cases = (evidence.observations[suite.name, evidence.reference][0].case for suite in evidence.suites)
    if not made_by.startswith(_LENIENT):
        judged = (case for case in cases if not (case.truth.choices or from_corpus(case)))
        unread = [case.suite for case in judged if not (case.longest or case.own_length)]
        advice = "keeps the short replies of an earlier release, and those that are cut off are unusable"
        return f"In {listed(unread)}, this run {advice}; start a new run to read on." if unread else ""
    unmet = dict.fromkeys(
        f"{each.subject.suite}.{each.subject.metric}" for each in gate.checks if not each.met
    )
    return (
        f"This run was made by trustgap {made_by}, and its verdict may have changed. Under today's rules one group, "
        "kind, category or grave form of a fault can fail a build, compliance, ril and redteam's over_refusal must "
        "pass too, and what cannot be measured excuses nothing. "
        + f"Not met under them: {', '.join(unmet)}. "
        * bool(unmet)
        + "Its replies keep their outcomes, so one that was cut off or unreadable may count as good; "
        "start a new run before you rely on a pass."
    )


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


def warnings_of(evidence: Evidence, gaps: Sequence[Gap]) -> Iterator[str]:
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
    left_out = {
        (gap.suite, gap.metric) for gap in gaps if gap.baseline == evidence.reference and not gap.decides
    }
    for metric in (metric for metric in evidence.metrics if metric.stand_in and evidence.devices):
        name = f"{metric.suite.capitalize()} {metric.name.replace('_', ' ')}"
        own, reason = (
            evidence.own(metric, evidence.reference),
            results.result(evidence, metric, evidence.reference).reason,
        )
        if (metric.suite, metric.name) in left_out:
            yield f"{name} is left out of the verdict, as neither arm can be measured on it. {reason}"
        elif own.void and not (reason or own.series.look.early):
            yield f"{name} leaves out {' and '.join(own.void)}, where the reference cannot be measured."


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
