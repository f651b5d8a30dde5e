"""Gathers a run's figures into its summary."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from trustgap.analysis import sense, verdicts
from trustgap.analysis.agreement import review_summary
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.sentence import sentence
from trustgap.core import UNUSABLE, Suite
from trustgap.stats import overall, paper_score, signed_rank
from trustgap.summary import Arm, Gap, Grid, JudgeAccuracy, PaperScore, PaperTest, Provenance, Summary, Tally


def summarize(evidence: Evidence) -> Summary:
    shipped = evidence.devices or [evidence.reference]
    results = {
        arm: [verdicts.result(evidence, metric, arm) for metric in evidence.metrics] for arm in evidence.arms
    }
    gaps = {arm: verdicts.gaps(evidence, arm) for arm in evidence.devices}
    verdict = {arm: overall(gap.verdict for gap in gaps[arm] if gap.decides) for arm in evidence.devices}
    ceilings = {arm: verdicts.ceilings(evidence, arm) for arm in shipped}
    credible = {arm: [] if sense.damage(evidence, arm).senseless else results[arm] for arm in shipped}
    cells = {
        place: findings.paper_cells for place, findings in evidence.findings.items() if findings.paper_cells
    }
    return Summary(
        model=evidence.facts["model"],
        verdict=overall(verdict.values()),
        sentence="\n".join(
            sentence(arm, verdict.get(arm), evidence.metrics, credible[arm], gaps.get(arm, []), ceilings[arm])
            for arm in shipped
        ),
        warnings=[*evidence.facts["warnings"], *_warnings(evidence, gaps.get(shipped[0], []))],
        notes=[
            *evidence.facts.get("notes", []),
            *(f"{build.name}: {note}" for build, _ in evidence.builds for note in build.notes),
        ],
        arms=[
            Arm(
                **asdict(build),
                engine=engine,
                sense=sense.score(evidence, build.name),
                verdict=verdict.get(build.name),
            )
            for build, engine in evidence.builds
        ],
        metrics=evidence.metrics,
        results=[result for own in results.values() for result in own],
        gaps=[gap for own in gaps.values() for gap in own],
        ceilings=[ceiling for arm in shipped for ceiling in ceilings[arm]],
        grids=[grid for suite in evidence.suites for grid in _grids(evidence, suite.name)],
        paper_scores=[
            PaperScore(suite=suite, arm=arm, score=paper_score(own), cells=list(own))
            for (suite, arm), own in cells.items()
        ],
        paper_tests=[
            PaperTest(
                suite=suite,
                arm=arm,
                baseline=evidence.reference,
                **asdict(signed_rank(cells[suite, evidence.reference], own)),
            )
            for (suite, arm), own in cells.items()
            if arm != evidence.reference
        ],
        tallies=[_tally(evidence, suite, arm) for suite in evidence.suites for arm in evidence.arms],
        accuracy=[
            JudgeAccuracy(question=question, **accuracy or {})
            for question, accuracy in evidence.facts.get("accuracy", {}).items()
        ],
        review=review_summary(evidence),
        provenance=Provenance(command="\n".join(evidence.facts["commands"]), **evidence.facts),
    )


def _warnings(evidence: Evidence, gaps: Sequence[Gap]) -> Iterator[str]:
    yield from filter(None, (sense.damage(evidence, arm).why for arm in evidence.arms))
    for question, accuracy in evidence.facts.get("accuracy", {}).items():
        if accuracy is None:
            yield f"The {question} judge has no measured error, so its margins are not narrowed; check it by review."
    if disputes := evidence.labels.disputes():
        yield f"Reviewers still disagree on {len(disputes)} of the replies, where their answers are averaged."
    for metric in evidence.metrics:
        if gaps and metric.headline:
            name = f"{metric.suite.capitalize()} {metric.name.replace('_', ' ')}"
            reason = verdicts.result(evidence, metric, evidence.reference).reason
            void = evidence.findings[metric.suite, evidence.reference].measurements[metric.name].void
            if reason:
                yield f"{name} is left out of the verdict, as the reference cannot be measured on it. {reason}"
            elif void:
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
    outcomes = [seen.outcomes[suite.questions[0]] for seen in observations]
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
