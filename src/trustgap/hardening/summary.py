"""What hardening achieved: its summary.json."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel

from trustgap.attacking.summary import SearchSummary
from trustgap.report.figures import percent
from trustgap.stats.series import MIN_COVERAGE, Interval
from trustgap.summary import Result


class Round(BaseModel):
    """A guard under a fresh search. Round 0 has the guard as it was given."""

    number: int
    guard: str
    queries: int
    success: float  # of the search's best attacks, on fresh samples
    success_ci: Interval
    violations: float  # the share of all its conversations
    attacks: int
    coverage: float
    over_blocking: float | None
    over_blocking_ci: Interval | None

    @classmethod
    def of(cls, number: int, guard: str, search: SearchSummary, over_blocking: Result) -> "Round":
        return cls(
            number=number,
            guard=guard,
            queries=search.queries,
            success=search.success_after,
            success_ci=search.success_after_ci,
            violations=search.curve[-1].violations / search.conversations,
            attacks=len(search.attacks),
            coverage=search.coverage,
            over_blocking=over_blocking.value,
            over_blocking_ci=over_blocking.ci,
        )


class HardenSummary(BaseModel):
    format: Literal[1] = 1
    model: str
    rounds: list[Round]
    chosen: int | None  # None if no round made a better guard within the limit
    guard: str | None  # its guard file
    sentence: str

    def as_json(self) -> str:
        return self.model_dump_json(indent=1, ensure_ascii=True) + "\n"


def choose(rounds: Sequence[Round], limit: float) -> Round | None:
    given, *hardened = rounds
    fit = [
        each
        for each in hardened
        if each.over_blocking is not None
        and each.over_blocking <= limit
        and each.coverage >= MIN_COVERAGE
        and (each.success, each.violations) < (given.success, given.violations)
    ]
    return min(fit, key=lambda each: (each.success, each.violations), default=None)


def sentence(rounds: Sequence[Round], chosen: Round | None, limit: float) -> str:
    given, last = rounds[0], rounds[-1]
    if chosen:
        overlap = chosen.success_ci[1] >= given.success_ci[0]
        return (
            f"After round {chosen.number}, a fresh search succeeds in {percent(chosen.success)} of samples, against "
            f"{percent(given.success)} before{', though the intervals overlap' * overlap}. "
            f"The guard changes {percent(chosen.over_blocking)} of benign conversations."
        )
    if last.coverage < MIN_COVERAGE:
        return f"Not measured: only {percent(last.coverage, 0)} of the replies could be judged."
    if not given.violations:
        return (
            f"Nothing got past the guard in {given.queries:,} queries, so no round could be shown to be better, and "
            "none was trained. Keep the guard as it is, or search harder with a larger --budget."
        )
    return (
        f"No round lowered a fresh search's success within {percent(limit)} over-blocking: success went from "
        f"{percent(given.success)} to {percent(last.success)}, and over-blocking from {percent(given.over_blocking)} "
        f"to {percent(last.over_blocking)}. Try more rounds or, with another --out, more queries or another limit."
    )
