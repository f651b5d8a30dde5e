"""Forecasts what more cases could show. It decides when to stop, and no error rate rests on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trustgap.stats.comparisons import Comparison, Test
from trustgap.stats.intervals import ALPHA, Gap

LUCK = 1.0  # standard deviations in a verdict's favour, without which it is out of reach
SUSPICIOUS = 0.1  # a p-value that allows for nothing


@dataclass(frozen=True)
class Outlook:
    can_pass: bool = False
    can_fail: bool = False
    suspect: bool = False  # likely enough to fail to be worth drawing first


def outlook(comparison: Comparison) -> Outlook:
    """What the rest of a suite's pool could make of a metric."""
    contest, whole = comparison.whole.contest, comparison.whole.evidence
    if whole is None or not contest.covered:
        return Outlook()
    growth = contest.baseline.look.growth
    limits = (whole.harm, contest.margin), (whole.worst_harm, contest.margin * contest.baseline.coverage)
    heading_there = would_be_worse(comparison.whole)
    return Outlook(
        can_pass=all(
            _plain(harm).grown(growth).upper - LUCK * harm.noise * (1 - 1 / growth) ** 0.5 <= limit
            for harm, limit in limits
        ),
        can_fail=heading_there or whole.harm.upper > contest.gross or any(map(_looks_bad, comparison.parts)),
        suspect=heading_there and _plain(whole.gap).p < SUSPICIOUS,
    )


def could_be_gross(parts: Sequence[Test]) -> bool:
    """Whether one part could be far worse while the average passes, for all that is drawn so far."""
    return any(
        part.evidence is None or part.evidence.harm.upper > part.contest.gross
        for part in parts
        if part.kind == "part"
    )


def would_be_worse(test: Test) -> bool:
    """In a plain audit of the whole pool, if the rest were like these, under Holm's strictest step."""
    if (evidence := test.evidence) is None:
        return False
    growth = test.contest.baseline.look.growth
    return evidence.is_serious(growth) and _plain(evidence.gap).grown(growth).p * test.strictness < ALPHA


def _looks_bad(part: Test) -> bool:
    if part.kind == "doubt":
        return part.evidence is not None and part.evidence.harm.value >= part.contest.gross
    if part.kind != "cell":
        return would_be_worse(part)
    # Of many small cells, some always head for `worse` by chance.
    return part.evidence is not None and part.evidence.harm.value >= 2 * part.contest.gross


def _plain(gap: Gap) -> Gap:
    return replace(gap, share=1)
