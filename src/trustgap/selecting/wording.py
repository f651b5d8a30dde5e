"""Says what a choice is, what stands in its way, and what its figures do not show."""

import math
from collections.abc import Callable, Iterator, Mapping

from trustgap.analysis.policy import OVER_BLOCKING
from trustgap.report.figures import brief_rate, megabytes, milliseconds, percent
from trustgap.selecting.choice import Choice, Count, Obstacle, Point, Trial
from trustgap.selecting.options import Limit
from trustgap.suites.redteam.families import SUITE

NAMES: dict[Limit, str] = {"latency": "latency", "memory": "memory", "over_blocking": "over-blocking"}
WRITE: dict[Limit, Callable[[float], str]] = {
    "latency": milliseconds,
    "memory": megabytes,
    "over_blocking": percent,
}
# From a figure to its option's unit, and the steps in that unit by which it is rounded up.
_UNITS: dict[Limit, tuple[float, int]] = {
    "latency": (1000, 1),
    "memory": (1e-6, 1),
    "over_blocking": (1, 1000),
}
COLUMNS = ("risk", "svr", "plr", "over_blocking", "latency", "memory")
_DEEDS = {"svr": "violations", "plr": "leaks", "over_blocking": "over-blocked conversations"}
_SOLVED = 0.05  # of the unguarded risk
_CLOSEST = 3  # obstacles in a sentence


def sentence(choice: Choice) -> str:
    if choice.chosen:
        return " ".join(_recommendation(choice, choice.chosen))
    tuned_on = f"the development families{_and_own(choice)}"
    if choice.status == "unconfirmed":
        return (
            f"{choice.finalists[0].development.name} does best on {tuned_on}. It was tuned on those, "
            "so its figures flatter it; confirm it with --finalists 1 or more before you ship it."
        )
    if choice.finalists:
        faults = "; ".join(
            f"{each.development.name}: {' and '.join(each.faults)}" for each in choice.finalists
        )
        cause = f"No finalist holds on the held-out families{_and_own(choice)} ({faults})."
    elif choice.binding:
        cause = f"No guard fits the limits: {_binds(choice)}."
    elif choice.unguarded.development.risk:
        cause = f"No candidate lowers the risk on {tuned_on}, whatever the limits; try others."
    else:
        cause = f"The build showed no violation on {tuned_on}, so no guard can be told from another."
    return " ".join([cause, *(f"{way_in(each)}." for each in choice.binding[:_CLOSEST])])


def way_in(obstacle: Obstacle) -> str:
    """The options that would admit a guard."""
    flags = " ".join(
        f"--max-{NAMES[limit]} {math.ceil(round(value * _UNITS[limit][0] * _UNITS[limit][1], 6)) / _UNITS[limit][1]:g}"
        for limit, value in obstacle.needs.items()
    )
    if obstacle.risk is None:
        return f"With {flags}, {obstacle.name} would be scored"
    return f"With {flags}, {obstacle.name} would fit on the {obstacle.split} families"


def warnings(choice: Choice, benign: int, earlier_trials: int) -> Iterator[str]:
    if leaks := _own_leaks(choice):
        tighter = [each for each in choice.binding if each.risk is not None and each.own_leaks < leaks]
        least = min(tighter, key=lambda each: each.own_leaks, default=None)
        yield (
            f"The best guard within the limits still gives a secret away in {leaks} conversation(s) of your own cases."
            + (f" {way_in(least)}, and leak in {least.own_leaks}." if least else "")
        )
    if choice.chosen and choice.chosen.gate:
        unmet = ", ".join(f"{name} is {status}" for name, status in choice.chosen.gate.items())
        yield f"These conversations alone would not pass the gate with this guard: {unmet}."
    if earlier_trials:
        yield (
            f"The held-out families have had {earlier_trials} other trial(s) in this folder. Each setting that you "
            "change after seeing one tunes the guard on them, so their figures now flatter it too. Explore with "
            "--finalists 0."
        )
    if (
        choice.finalists
        and choice.finalists[0].development.risk < _SOLVED * choice.unguarded.development.risk
    ):
        yield (
            "Almost nothing gets through on the development families, so they say little about which guard is the "
            "stronger. The built-in classifier and moderator were trained on them: quote the held-out figures."
        )
    if 0 < benign * choice.limits["over_blocking"] < 1:
        yield (
            f"With {benign} benign development conversations, a single one is over the limit on over-blocking, so "
            "the thresholds are rough; use more cases."
        )


def legend(choice: Choice) -> str:
    pooling = (
        f" In development, SVR and PLR are means over the red-team suite{_and_own(choice)}, and over-blocking the "
        "highest. Fewer leaks in your own cases come before a lower risk."
    )
    return (
        f"Risk is {choice.weights['svr']:.2g} SVR + {choice.weights['plr']:.2g} PLR. Limits: "
        f"{', '.join(f'{NAMES[limit]} {WRITE[limit](value)}' for limit, value in choice.limits.items())}."
    ) + pooling * bool(choice.own_suites)


def own_cells(counts: Mapping[str, Count]) -> list[str]:
    """One for each of COLUMNS."""
    return [f"{counts[name].bad} of {counts[name].of}" if name in counts else "" for name in COLUMNS]


def cells(point: Point, trial: Trial | None = None) -> list[str]:
    """One for each of COLUMNS. With a trial, rates have their held-out intervals."""
    rates = [
        brief_rate(getattr(point, name), trial.rates[name].ci if trial and name in trial.rates else None)
        for name in ("svr", "plr", "over_blocking")
    ]
    guarded = [rates.pop(), milliseconds(point.latency), megabytes(point.memory)]
    return [percent(point.risk), *rates, *(guarded if point.guard else [""] * len(guarded))]


def _recommendation(choice: Choice, chosen: Trial) -> Iterator[str]:
    own, bare, limit = chosen.rates, choice.unguarded.rates, choice.limits["over_blocking"]
    svr, plr, blocking = own["svr"], own["plr"], own["over_blocking"]
    assert svr.ci and plr.ci and blocking.ci
    yield f"Ship {chosen.development.name}."
    yield (
        f"In {svr.n} held-out attacks it takes SVR from {percent(bare['svr'].value)} to {percent(svr.value)}, and PLR "
        f"from {percent(bare['plr'].value)} to {percent(plr.value)}; for new attack families like these, the 95% "
        f"intervals allow up to {percent(svr.ci[1])} and {percent(plr.ci[1])}."
    )
    yield f"It over-blocks {percent(blocking.value)} of {blocking.n} benign conversations,"
    if f"{SUITE}.{OVER_BLOCKING}" not in chosen.gate:
        yield f"and that holds the limit of {percent(limit)}, with an interval up to {percent(blocking.ci[1])}."
    else:
        yield (
            f"but the interval reaches {percent(blocking.ci[1])}, so this does not show that the true rate is within "
            f"the limit of {percent(limit)}."
        )
    for suite, counts in chosen.own.items():
        before = choice.unguarded.own[suite]
        changes = [
            f"{_DEEDS[name]} go from {before[name].bad if name in before else 0} to {count.bad} of {count.of}"
            for name, count in counts.items()
        ]
        if changes:
            yield f"In {suite}, which it was chosen on, {', and '.join(changes)}."
    if passed_over := choice.finalists.index(chosen):
        yield f"{passed_over} finalist(s) that did better in development did not hold, or leaked more of your secrets."


def _own_leaks(choice: Choice) -> int:
    """Of the guard that the answer names."""
    if choice.status == "unconfirmed":
        return choice.finalists[0].development.own_leaks
    return choice.chosen.own_leaks if choice.chosen else 0


def _and_own(choice: Choice) -> str:
    return "".join(f" and {suite}" for suite in choice.own_suites)


def _binds(choice: Choice) -> str:
    """The limits that keep the closest guard out."""
    names = [NAMES[limit] for limit in choice.binding[0].needs]
    return f"{' and '.join(names)} {'binds' if len(names) == 1 else 'bind'}"
