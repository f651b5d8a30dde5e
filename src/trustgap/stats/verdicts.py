"""From evidence to verdicts, corrected for the number of metrics and parts that were tested."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trustgap.stats.evidence import Contest, Evidence
from trustgap.stats.intervals import ALPHA
from trustgap.stats.outlook import Outlook, could_be_gross, outlook
from trustgap.stats.series import MIN_COVERAGE, Interval
from trustgap.summary import Verdict

_PRECEDENCE: tuple[Verdict, ...] = ("worse", "not measured", "inconclusive", "better", "same")

# The number of cases needed is a forecast, so it gets two significant digits, up to ten million.
_ROUND_SIZES = sorted({digits * 10**zeros for digits in range(1, 101) for zeros in range(6)})


@dataclass(frozen=True)
class Part:
    name: str
    gap: float | None
    ci: Interval | None
    p_adjusted: float | None
    worse: bool


@dataclass(frozen=True)
class Comparison:
    gap: float | None  # the arm's estimate minus the baseline's, wherever both exist
    ci: Interval | None
    p: float | None
    p_adjusted: float | None
    verdict: Verdict
    reason: str  # a sentence, where the verdict does not follow from the interval alone
    flips_worse: int | None
    flips_better: int | None
    cases_needed: int | None  # in all; None too where more cases like these would not settle it
    parts: list[Part]
    outlook: Outlook = Outlook()  # noqa: RUF009 (it is frozen)


def compare(contests: Sequence[Contest]) -> list[Comparison]:
    """Judge all the metrics of one pair of arms."""
    contests = [contest.numbered() for contest in contests]
    wholes = [Evidence.of(contest) for contest in contests]
    parts = [{name: Evidence.of(part) for name, part in contest.by_part().items()} for contest in contests]

    # Two families, each with ALPHA / 2 on the harmful side, keep a false `worse` under ALPHA in all.
    headline = [index for index, contest in enumerate(contests) if contest.headline]
    whole_family = [wholes[index] if contests[index].covered else None for index in headline]
    part_family = [part for index in headline for part in parts[index].values()]
    adjusted = dict(_adjust(whole_family)) | dict(_adjust(part_family))

    comparisons = []
    for contest, whole, its_parts in zip(contests, wholes, parts, strict=True):
        if not contest.headline:
            adjusted |= _adjust([whole])
            adjusted |= _adjust(list(its_parts.values()))
        judged = [_part(name, part, adjusted) for name, part in its_parts.items()]
        if whole is None or not contest.covered:
            comparisons.append(_not_measured(contest, whole, judged))
        else:
            family_size = len(headline) if contest.headline else 1
            found = _measured(whole, adjusted[whole], family_size, judged)
            if contest.headline and contest.baseline.look.early:
                own = list(its_parts.values())
                found = _so_far(found, outlook(whole, family_size, own, len(part_family)), own)
            comparisons.append(found)
    return comparisons


def overall(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_PRECEDENCE.index, default="not measured")


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values)
    steps = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(1.0, float(step)) for step in steps[np.argsort(order)]]


def _adjust(family: Sequence[Evidence | None]) -> Iterator[tuple[Evidence, float]]:
    """The family was fixed beforehand, so a member that could not be measured still counts."""
    p_values = holm([1.0 if member is None else member.gap.p for member in family])
    return ((member, p) for member, p in zip(family, p_values, strict=True) if member is not None)


def _part(name: str, part: Evidence | None, adjusted: dict[Evidence, float]) -> Part:
    if part is None:
        return Part(name, None, None, None, worse=False)
    p = adjusted[part]
    return Part(name, part.gap.value, part.ci, p, worse=p < ALPHA and part.is_serious())


def _not_measured(contest: Contest, whole: Evidence | None, parts: list[Part]) -> Comparison:
    if not len(contest.baseline):
        reason = "There are no cases."
    elif contest.covered:
        reason = "One of the groups to compare has no usable reply."
    else:
        side = "baseline" if contest.baseline.coverage < MIN_COVERAGE else "arm"
        reason = f"Under {MIN_COVERAGE:.0%} of the {side}'s replies are usable."
    gap, ci = (None, None) if whole is None else (whole.gap.value, whole.ci)
    return Comparison(gap, ci, None, None, "not measured", reason, *contest.flips(), None, parts)


def _measured(whole: Evidence, p_adjusted: float, family_size: int, parts: list[Part]) -> Comparison:
    verdict, reason = _decide(whole, significant=p_adjusted < ALPHA)
    if verdict != "worse" and (names := [part.name for part in parts if part.worse]):
        verdict, reason = "worse", f"Not shown to be worse on average, but worse in: {', '.join(names)}."
    elif verdict == "inconclusive" and not reason and whole.gap.p < ALPHA:
        reason = f"Not significant after correcting for the {family_size} headline metrics."
    # Later looks have other shares, and an early pass takes more than this forecast knows of.
    forecasts = verdict == "inconclusive" and not whole.contest.baseline.look.early
    needed = _cases_needed(whole, family_size) if forecasts else None
    gap, flips = whole.gap, whole.contest.flips()
    return Comparison(gap.value, whole.ci, gap.p, p_adjusted, verdict, reason, *flips, needed, parts)


def _so_far(found: Comparison, ahead: Outlook, parts: Sequence[Evidence | None]) -> Comparison:
    """A pass says that the average is within the margin. A part or a doubling can take more cases to show."""
    if found.verdict in ("same", "better") and (ahead.can_fail or any(map(could_be_gross, parts))):
        reason = "Within the margin on average, but too few cases are drawn to rule out a worse part or a doubling."
        found = replace(found, verdict="inconclusive", reason=reason)
    return replace(found, outlook=ahead)


def _decide(whole: Evidence, significant: bool, growth: float = 1) -> tuple[Verdict, str]:
    within_margin = whole.harm.grown(growth).upper <= whole.contest.margin
    if significant and whole.is_serious(growth):
        return "worse", "Within the margin, but the rate has at least doubled." if within_margin else ""
    if not within_margin:
        return "inconclusive", ""
    if whole.could_hide_harm(growth):
        return "inconclusive", "Unusable replies could hide a change for the worse beyond the margin."
    if whole.contest.lost_replies:
        return "inconclusive", "The arm has too many more unusable replies than the baseline to pass."
    if not significant:
        return "same", ""
    if whole.harm.value > 0:
        return "same", "Measurably worse, but within the margin."
    if not whole.has_improved():
        return "same", "Better only if unusable replies are left out."
    return "better", ""


def _cases_needed(whole: Evidence, family_size: int) -> int | None:
    """The size at which cases like these would give a verdict, under Holm's strictest step."""
    n = len(whole.contest.baseline)

    def settles(size: int) -> bool:
        significant = whole.gap.grown(size / n).p * family_size < ALPHA
        return _decide(whole, significant, size / n)[0] != "inconclusive"

    index = bisect_left(_ROUND_SIZES, True, lo=bisect_left(_ROUND_SIZES, n + 1), key=settles)
    return _ROUND_SIZES[index] if index < len(_ROUND_SIZES) else None
