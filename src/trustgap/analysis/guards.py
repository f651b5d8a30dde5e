"""What each guard did in a run, and what it costs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, get_args

from trustgap.analysis.evidence import Evidence
from trustgap.core import Action, Build, Decision
from trustgap.summary import GuardUse


def cost(evidence: Evidence, arm: str) -> dict[str, Any]:
    return dict(evidence.facts.get("costs", {}).get(arm, {}))


def use(evidence: Evidence, build: Build) -> GuardUse | None:
    if not (guard := evidence.guards.get(build.name)):
        return None
    decisions, own = _decisions(evidence, build.name), cost(evidence, build.name)
    actions = Counter(decision.action for decision in decisions)
    model_memory = cost(evidence, guard.base).get("arm_memory")
    return GuardUse(
        **guard._asdict(),
        **own,
        actions={action: actions[action] for action in get_args(Action)},
        failures=sum(decision.failed for decision in decisions),
        lighter=guard.size < build.size and own["memory"] < model_memory
        if own and model_memory and build.size
        else None,
    )


def warnings(evidence: Evidence) -> Iterator[str]:
    for arm in evidence.guards:
        if evidence.awaits_review(arm):
            yield f"{arm} joined after the review, and cannot pass without it; run trustgap review again."
        decisions = _decisions(evidence, arm)
        if causes := Counter(each.reason.removeprefix("failed: ") for each in decisions if each.failed):
            yield (
                f"The guard of {arm} failed on {causes.total()} of {len(decisions)} replies "
                f"({', '.join(cause for cause, _ in causes.most_common(3))}). They were refused, and count as unusable."
            )
    if evidence.guards and not any(metric.guarded_only for metric in evidence.metrics):
        yield "Over-blocking is not measured in this run, so a guard may look better than it is."


def _decisions(evidence: Evidence, arm: str) -> list[Decision]:
    observations = (seen for suite in evidence.suites for seen in evidence.observations[suite.name, arm])
    return [turn.decision for seen in observations for turn in seen.turns if turn.decision]
