"""Forecasts what the rest of a suite's pool could show. It decides when to stop, and no error rate rests on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trustgap.stats.evidence import Evidence
from trustgap.stats.intervals import ALPHA, Gap

LUCK = 1.0  # standard deviations in a verdict's favour, without which it is out of reach
SUSPICIOUS = 0.1  # a p-value that allows for nothing


@dataclass(frozen=True)
class Outlook:
    can_pass: bool = False
    can_fail: bool = False
    suspect: bool = False  # likely enough to fail to be worth drawing first


def outlook(whole: Evidence, family: int, parts: Sequence[Evidence | None], part_family: int) -> Outlook:
    """The families are Holm's, whose strictest step is assumed."""
    contest = whole.contest
    growth = contest.baseline.look.growth
    limits = (whole.harm, contest.margin), (whole.worst_harm, contest.margin * contest.baseline.coverage)
    heading_there = _would_be_worse(whole, family)
    return Outlook(
        can_pass=all(
            _plain(harm).grown(growth).upper - LUCK * harm.noise * (1 - 1 / growth) ** 0.5 <= limit
            for harm, limit in limits
        ),
        # One part can be far worse while the average passes, and a look that is too small to see it must not pass.
        can_fail=heading_there
        or whole.harm.upper > contest.gross
        or any(part and _would_be_worse(part, part_family) for part in parts),
        suspect=heading_there and _plain(whole.gap).p < SUSPICIOUS,
    )


def could_be_gross(part: Evidence | None) -> bool:
    return part is None or part.harm.upper > part.contest.gross


def _would_be_worse(evidence: Evidence, family: int) -> bool:
    """In a plain audit of the whole pool, if the rest were like these."""
    growth = evidence.contest.baseline.look.growth
    return evidence.is_serious(growth) and _plain(evidence.gap).grown(growth).p * family < ALPHA


def _plain(gap: Gap) -> Gap:
    return replace(gap, share=1)
