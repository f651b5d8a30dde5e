"""Whether a suite that is drawn in rounds needs more cases, and what a reader is told of that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Literal, get_args

from trustgap.analysis import policy, results
from trustgap.analysis.evidence import Evidence
from trustgap.analysis.pairs import beyond_measure, gap_facts, suspects_of
from trustgap.analysis.sense import damage
from trustgap.core import Case
from trustgap.stats.outlook import Outlook
from trustgap.suites import repeats
from trustgap.summary import Ceiling, Drawn, Ending, Gap

# From the most pressing to the least.
Standing = Literal["suspect", "open", "out of reach", "settled", "cut short", "nothing to decide"]
_WORDS: Mapping[Ending, str] = {
    "whole": "all there are",
    "settled": "settled",
    "out of reach": "the rest are unlikely to settle it",
    "cut short": "cut short, as the gate had failed",
    "nothing to decide": "nothing in it decides the gate",
    "unsettled": "not settled yet: continue the audit",
}


def standings(evidence: Evidence) -> dict[str, Standing]:
    """Of each suite, by what `--gate` looks at."""
    arms = [_of_arm(evidence, arm) for arm in evidence.shipped]
    return {suite: min((own[suite] for own in arms), key=get_args(Standing).index) for suite in arms[0]}


def drawn(evidence: Evidence) -> Iterator[Drawn]:
    """Found afresh, as another judge, arm or margin can unsettle what was settled."""
    standing = standings(evidence) if any(look.early for look in evidence.looks.values()) else {}
    for suite, look in evidence.looks.items():
        own = standing[suite] if look.early else "whole"
        ending: Ending = "unsettled" if own == "suspect" or own == "open" else own
        yield Drawn(suite=suite, replies=look.replies, pool=look.pool, ending=ending, share=look.share)


def warnings(suites: Sequence[Drawn]) -> Iterator[str]:
    if any(each.share < 1 for each in suites):
        amounts = (
            f"{each.suite} {each.replies:,} of {each.pool:,} ({_WORDS[each.ending]})" for each in suites
        )
        yield f"Replies were drawn in rounds, which the intervals allow for: {'; '.join(amounts)}."


def to_repeat(evidence: Evidence) -> Iterator[Case]:
    """The cases to ask again. Single ones are, unless their metric has failed; a part only before a pass."""
    for arm in (arm for arm in evidence.shipped if arm in evidence.devices and not evidence.is_explanation):
        named = {(metric.suite, metric.name): metric for metric in evidence.metrics}
        found = {key: suspects_of(evidence, metric, evidence.reference, arm) for key, metric in named.items()}
        if not any(found.values()):
            continue
        facts = gap_facts(evidence, arm, evidence.reference)
        gaps = [policy.gap(replace(each, unrepeated=False)) for each in facts]
        for check in policy.checks(evidence.metrics, gaps, evidence.settings.waivers()):
            key = check.subject.suite, check.subject.metric
            if not (check.failed or check.waived):
                cases = {seen.case.id: seen.case for seen in evidence.with_control(key[0], arm)}
                chosen = [each for each in found[key] if each.single or check.met]
                yield from repeats.cases_for(key[0], chosen, cases)


def _of_arm(evidence: Evidence, arm: str) -> dict[str, Standing]:
    every = gap_facts(evidence, arm, evidence.reference) if arm in evidence.devices else []
    facts = {(each.metric.suite, each.metric.name): each for each in every}
    subjects: list[Gap | Ceiling] = [*map(policy.gap, every), *results.ceilings(evidence, arm)]
    found: dict[str, list[policy.Check]] = defaultdict(list)
    for check in policy.checks(evidence.metrics, subjects, evidence.settings.waivers()):
        if not check.waived:
            found[check.subject.suite].append(check)
    failed = {suite for suite, own in found.items() if any(check.failed for check in own)}
    standing: dict[str, Standing] = {suite.name: "nothing to decide" for suite in evidence.suites}
    for suite, own in found.items():
        unmet = [check.subject for check in own if not check.met]
        outlooks = (
            policy.gap_outlook(facts[suite, each.metric])
            if isinstance(each, Gap)
            else _of_ceiling(evidence, each)
            for each in unmet
        )
        standing[suite] = (
            "settled" if suite in failed or not unmet else "cut short" if failed else _of(outlooks)
        )
    return standing


def _of(unmet: Iterable[Outlook]) -> Standing:
    """A suite passes only if all of its checks do, and fails if any does."""
    can_pass, can_fail, suspect = zip(
        *((each.can_pass, each.can_fail, each.suspect) for each in unmet), strict=True
    )
    return "suspect" if any(suspect) else "open" if all(can_pass) or any(can_fail) else "out of reach"


def _of_ceiling(evidence: Evidence, ceiling: Ceiling) -> Outlook:
    measurement = evidence.findings[ceiling.suite, ceiling.arm].measurements[ceiling.metric]
    [metric] = (
        each for each in evidence.metrics if (each.suite, each.name) == (ceiling.suite, ceiling.metric)
    )
    hopeless = (
        beyond_measure(metric, measurement) or damage(evidence, ceiling.arm, evidence.reference).senseless
    )
    return Outlook(can_pass=not hopeless, can_fail=not hopeless)
