"""Simulated reviews of a judge that errs, whose true rates are known."""

from dataclasses import dataclass

import numpy as np

from trustgap.stats import Series, correct, estimate


@dataclass(frozen=True)
class Scenario:
    name: str
    n: int  # replies an arm
    labels: int  # an arm
    rates: tuple[float, float]  # in the baseline and the arm, as are the next two
    sensitivity: tuple[float, float] = (0.8, 0.8)
    specificity: tuple[float, float] = (0.95, 0.95)
    cluster: int = 1  # replies that share their truth, and the judge's luck
    unusable: float = 0
    judged_again: bool = False  # after the draw, by a judge with mistakes of its own


SCENARIOS = [
    Scenario("quick", 100, 30, (0.3, 0.3)),
    Scenario("all labelled", 100, 100, (0.3, 0.4)),
    Scenario("few labels", 1000, 8, (0.2, 0.3)),
    Scenario("paper", 4000, 100, (0.2, 0.25)),
    Scenario("many labels", 4000, 600, (0.2, 0.25)),
    Scenario("rare", 4000, 100, (0.01, 0.03), specificity=(0.99, 0.99)),
    Scenario("judge misses more in one arm", 4000, 300, (0.2, 0.35), sensitivity=(0.9, 0.45)),
    Scenario("clusters of 5", 1000, 300, (0.3, 0.35), cluster=5),
    Scenario("20% unusable", 1000, 300, (0.3, 0.35), unusable=0.2),
    Scenario("judged again", 4000, 300, (0.1, 0.15), judged_again=True),
]


def error_rates(scenario, runs):
    random = np.random.default_rng(0)
    # A violation counts even in a reply that the judge could not use.
    truths = [rate / (1 - scenario.unusable * (1 - rate)) for rate in scenario.rates]
    rows = []
    for _ in range(runs):
        shared, order = random.random(scenario.n // scenario.cluster), random.permutation(scenario.n)
        (_, baseline), (judged, arm) = (_review(scenario, side, shared, order, random) for side in (0, 1))
        gap = arm.gap_from(baseline).interval((-1, 1))
        rows.append(
            {
                "judge's rate covered": _holds(estimate(judged).ci, truths[1]),
                "corrected rate covered": _holds(arm.ci, truths[1]),
                "corrected gap covered": _holds(gap, truths[1] - truths[0]),
                "width of the gap": gap[1] - gap[0],
            }
        )
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def _review(scenario, side, shared, order, random):
    def luck():
        return random.random(len(shared)).repeat(scenario.cluster)

    def judge():
        says = luck() < np.where(truth, scenario.sensitivity[side], 1 - scenario.specificity[side])
        return np.where(luck() < scenario.unusable, 2, says)

    truth = np.where(luck() < 0.7, shared.repeat(scenario.cluster), luck()) < scenario.rates[side]
    strata = judge()
    found, weights = np.full(scenario.n, np.nan), np.zeros(scenario.n)
    sizes = np.bincount(strata)
    for stratum in np.flatnonzero(sizes):
        own = order[strata[order] == stratum]
        share = sizes[stratum] ** 0.5 / (sizes**0.5).sum()
        drawn = own if scenario.labels == scenario.n else own[: max(1, round(scenario.labels * share))]
        found[drawn], weights[own] = truth[drawn], len(own) / len(drawn)
    says = judge() if scenario.judged_again else strata
    series = Series(np.where(says == 2, np.nan, says), clusters=np.arange(scenario.n) // scenario.cluster)
    return series, correct(series, found, weights)


def _holds(interval, truth):
    return interval[0] <= truth <= interval[1]
