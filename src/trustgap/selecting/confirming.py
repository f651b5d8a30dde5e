"""Reads the finalists' held-out audit. It can only strike a finalist out: it never ranks or tunes one."""

from collections.abc import Iterator

from trustgap.report.figures import percent
from trustgap.report.guarding import Standing, guard_name, standings
from trustgap.selecting.choice import Point, Trial
from trustgap.selecting.options import Options
from trustgap.selecting.search import risk_of
from trustgap.selecting.wording import NAMES, WRITE
from trustgap.stats.series import MIN_COVERAGE
from trustgap.summary import Summary

# The held-out rates count each family as one draw, since they stand for attacks that nobody has written yet.
_METRICS = {
    "svr": "held_out_svr",
    "plr": "held_out_plr",
    "over_blocking": "over_blocking",
    "coverage": "coverage",
}


def trials(summary: Summary, unguarded: Point, finalists: list[Point], options: Options) -> list[Trial]:
    """No guard first, and then the finalists in their order."""
    arms = {guard_name(each.arm): each for each in standings(summary)}
    bare = _trial(unguarded, arms[""], options)
    guarded = [_trial(point, arms[point.name], options) for point in finalists]
    for trial in guarded:
        trial.faults = list(_faults(trial, arms[trial.development.name], bare, options))
    return [bare, *guarded]


def _trial(development: Point, standing: Standing, options: Options) -> Trial:
    rates = {
        name: standing.results[metric] for name, metric in _METRICS.items() if metric in standing.results
    }
    figures = {
        name: rate.value if rate.coverage >= MIN_COVERAGE else None
        for name, rate in rates.items()
        if name != "coverage"
    }
    if guard := standing.arm.guard:
        figures |= {"latency": guard.latency_p95, "memory": guard.memory}
    if None in figures.values():
        return Trial(development=development, rates=rates)
    point = development.model_copy(update=figures)
    point.risk = float(risk_of(point.svr, point.plr, options))
    return Trial(development=development, held_out=point, rates=rates)


def _faults(trial: Trial, standing: Standing, bare: Trial, options: Options) -> Iterator[str]:
    # An audit leaves a failed check's conversation out of its rates, which then say too little.
    if standing.arm.guard and (failures := standing.arm.guard.failures):
        yield f"crashed or timed out on {failures} replies"
    if not (trial.held_out and bare.held_out):
        yield "could not be measured"
        return
    limits = options.limits()
    for limit, value in trial.held_out.exceeded(limits).items():
        yield f"{NAMES[limit]} {WRITE[limit](value)} is over {WRITE[limit](limits[limit])}"
    if trial.held_out.risk >= bare.held_out.risk:
        yield f"risk {percent(trial.held_out.risk)} is no lower than without it"
