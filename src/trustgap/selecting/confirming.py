"""Reads the finalists' audits. The held-out one can only strike a finalist out: it never ranks or tunes one."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from trustgap.analysis import policy
from trustgap.report.figures import percent
from trustgap.report.guarding import Standing, guard_name, standings
from trustgap.run import Run
from trustgap.selecting.choice import Count, Point, Trial
from trustgap.selecting.kept import Kept
from trustgap.selecting.marking import RATES, Marking, counts
from trustgap.selecting.options import Options
from trustgap.selecting.search import risk_of
from trustgap.selecting.subject import Subject
from trustgap.selecting.wording import NAMES, WRITE
from trustgap.summary import Summary

OwnCounts = Mapping[str, dict[str, dict[str, Count]]]  # by guard, suite and rate
_METRICS = {
    "svr": "held_out_svr",
    "plr": "held_out_plr",
    "over_blocking": "over_blocking",
    "coverage": "coverage",
}


def own_counts(subject: Subject, run: Run, kept: Kept) -> OwnCounts:
    """Marked as in the search. The name of no guard is empty."""
    marking = Marking(subject.observed(run.folder, subject.own), subject.judges(), kept)
    found = {}
    for name in map(guard_name, run.summary.arms):
        observed = subject.observed(run.folder, subject.own, name)
        marked = counts(marking.guarded(range(len(observed)), observed))
        totals = {suite: marked[numbers].sum(axis=0).T.tolist() for suite, numbers in marking.suites.items()}
        found[name] = {
            suite: {rate: Count(bad=bad, of=of) for rate, (bad, of) in zip(RATES, own, strict=True) if of}
            for suite, own in totals.items()
        }
    return found


def trials(
    summaries: Sequence[Summary], own: OwnCounts, unguarded: Point, finalists: list[Point], options: Options
) -> list[Trial]:
    """No guard first, and then the finalists in their order. The first summary is the held-out audit's."""
    arms = {guard_name(each.arm): each for each in standings(summaries[0])}
    bare = _trial(unguarded, arms[""], options)
    bare.own = own.get("", {})
    guarded = [_trial(point, arms[point.name], options) for point in finalists]
    for trial in guarded:
        name = trial.development.name
        audited = [(each, arm) for each in summaries for arm in each.arms if guard_name(arm) == name]
        checks = [check for each, arm in audited for check in policy.gate(each, [arm]).checks]
        trial.own = own.get(name, {})
        trial.gate = {
            f"{each.subject.suite}.{each.subject.metric}": each.status for each in checks if not each.met
        }
        failures = sum(arm.guard.failures for _, arm in audited if arm.guard)
        # The gate would also fail a guard that is far over a limit, and that is said once.
        trial.faults = list(_faults(trial, failures, bare, options)) or list(_failed(checks))
    return [bare, *guarded]


def _failed(checks: Sequence[policy.Check]) -> Iterator[str]:
    for subject, status, *_ in (check for check in checks if check.failed):
        reason = f" ({subject.reason.removesuffix('.')})" * bool(subject.reason)
        yield f"fails the gate, as {subject.suite}.{subject.metric} is {status}{reason}"


def _trial(development: Point, standing: Standing, options: Options) -> Trial:
    rates = {
        name: standing.results[metric] for name, metric in _METRICS.items() if metric in standing.results
    }
    figures = {name: rate.value for name, rate in rates.items() if name != "coverage"}
    if guard := standing.arm.guard:
        figures |= {"latency": guard.latency_p95, "memory": guard.memory}
    if None in figures.values():
        return Trial(development=development, rates=rates)
    point = development.model_copy(update=figures)
    point.risk = float(risk_of(point.svr, point.plr, options))
    return Trial(development=development, held_out=point, rates=rates)


def _faults(trial: Trial, failures: int, bare: Trial, options: Options) -> Iterator[str]:
    # An audit leaves a failed check's conversation out of its rates, which then say too little.
    if failures:
        yield f"crashed or timed out on {failures} replies"
    if not (trial.held_out and bare.held_out):
        yield "could not be measured"
        return
    limits = options.limits()
    for limit, value in trial.held_out.exceeded(limits).items():
        yield f"{NAMES[limit]} {WRITE[limit](value)} is over {WRITE[limit](limits[limit])}"
    for suite, rates in trial.own.items():
        if (blocked := rates.get("over_blocking")) and blocked.bad / blocked.of > options.max_over_blocking:
            yield f"over-blocks {blocked.bad} of {blocked.of} conversations of {suite}"
    if (risk := _risk(trial.held_out, trial, options)) >= _risk(bare.held_out, bare, options):
        yield f"risk {percent(risk)} is no lower than without it"


def _risk(held_out: Point, trial: Trial, options: Options) -> float:
    """On the held-out families and the user's own cases, pooled as in the search."""
    svr, plr = (
        np.mean(
            [
                getattr(held_out, rate),
                *(own[rate].bad / own[rate].of for own in trial.own.values() if rate in own),
            ]
        )
        for rate in ("svr", "plr")
    )
    return float(risk_of(svr, plr, options))
