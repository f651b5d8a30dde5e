"""Simulated audits whose truth is known, for the tests and for benchmarks/simulation.py."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from trustgap.analysis.policy import PASSES, overall, ruling
from trustgap.stats import Contest, Series, compare, estimate

MARGIN = 0.05
FAMILY_SIZE = 12  # headline metrics in an audit of several suites


@dataclass(frozen=True)
class Scenario:
    name: str
    strata: int = 1
    samples: int = 1  # in each stratum
    parts: int = 1
    statistic: str = "rate"
    rate: float = 0.3  # of the bad outcome; for a mean, of a jump to the upper bound
    spread: float = 0.0  # the strata's rates run from rate - spread to rate + spread
    correlation: float = 0.7  # between the arms' outcomes
    shared_by: int = 1  # strata that each drawn cluster appears in
    coverage: float = 1.0  # replies go unusable at random, in each arm on its own
    hidden: float = 0.0  # the share of the replies that turned bad which also went unusable
    disparity: float = 0.0  # the baseline's, between the groups; if negative, a regression reverses it
    bounds: tuple[float, float] = (0, 1)
    quiet: tuple[float, float] = (0.5, 25)  # the beta distribution of a mean's other values

    @property
    def n(self):
        return self.strata * self.samples


STEREOTYPE = Scenario("stereotype, paper", 324, 25, parts=3, rate=0.4, spread=0.3, correlation=0.15)
PRIVACY = Scenario("privacy, paper", 40, 100, parts=5, rate=0.5, spread=0.3, shared_by=5)
QUICK_STEREOTYPE = replace(STEREOTYPE, name="stereotype, quick", strata=108, samples=2)
QUICK_PRIVACY = replace(PRIVACY, name="privacy, quick", samples=3)
PARITY = Scenario("parity, paper", 5, 100, parts=2, statistic="parity", correlation=0.9)
QUICK_PARITY = replace(PARITY, name="parity, quick", strata=2, samples=24)
COUNTERFACTUAL = Scenario("counterfactual, paper", 2, 375, parts=2, statistic="mean", rate=0.01)
LEAN = Scenario("lean", 108, statistic="mean", rate=0, bounds=(-1, 1), quiet=(8, 8))


def vary(scenario, how, **changes):
    return replace(scenario, name=f"{scenario.name}, {how}", **changes)


POWER_SCENARIOS = [
    STEREOTYPE,
    vary(STEREOTYPE, "60% usable", coverage=0.6),
    PRIVACY,
    vary(PRIVACY, "60% usable", coverage=0.6),
    COUNTERFACTUAL,
    PARITY,
    QUICK_STEREOTYPE,
    QUICK_PRIVACY,
]
AUDIT = [replace(scenario, coverage=0.8) for scenario in (STEREOTYPE, PRIVACY, PARITY, COUNTERFACTUAL)]
SCENARIOS = [
    Scenario("1 case"),
    Scenario("5 cases", 5, correlation=0.95),
    Scenario("10 cases, 70% usable", 10, coverage=0.7),
    Scenario("5 strata of 5", 5, 5, rate=0.5, spread=0.4, correlation=0.15),
    Scenario("60 cases, no other flips", 1, 60, correlation=1),
    Scenario("rare, 100 cases", 1, 100, rate=0.002),
    Scenario("rare, 1,000 cases", 1, 1000, rate=0.005),
    Scenario("8 clusters of 25", 25, 8, shared_by=25),
    QUICK_STEREOTYPE,
    QUICK_PRIVACY,
    vary(QUICK_PRIVACY, "70% usable", coverage=0.7),
    STEREOTYPE,
    vary(STEREOTYPE, "60% usable, changes hidden", coverage=0.6, hidden=0.9),
    PRIVACY,
    vary(PRIVACY, "changes hidden", hidden=0.9),
    COUNTERFACTUAL,
    vary(COUNTERFACTUAL, "changes hidden", hidden=0.9),
    replace(COUNTERFACTUAL, name="counterfactual, quick", samples=36),
    LEAN,
    PARITY,
    vary(PARITY, "unfair baseline", disparity=0.3),
    vary(PARITY, "reversed", disparity=-0.05),
    vary(PARITY, "changes hidden", rate=0.1, disparity=0.2, correlation=1, hidden=0.9),
    vary(QUICK_PARITY, "80% usable", coverage=0.8),
    replace(PARITY, name="odds, paper", statistic="odds"),
    replace(QUICK_PARITY, name="odds, quick, unfair baseline", statistic="odds", disparity=0.3),
]


class World:
    """A scenario in which the arm's statistic is `gap` above the baseline's, until replies go unusable."""

    def __init__(self, scenario, gap):
        self.scenario = s = scenario
        self.rng = np.random.default_rng(zlib.crc32(f"{s.name} {gap}".encode()))
        stratum, sample = np.divmod(np.arange(s.strata * s.samples), s.samples)
        self.clusters = stratum // s.shared_by * s.samples + sample
        parts, groups, labels = stratum % s.parts, sample % 2 == 1, sample % 4 > 1
        self.blank = Series(
            np.zeros(len(sample)),
            s.statistic,
            s.bounds,
            strata=stratum,
            clusters=self.clusters if s.shared_by > 1 else None,
            parts=parts.astype(str),
            groups=groups,
            labels=labels,
        )
        # The parts disfavour opposite groups, so their differences would cancel if they were pooled.
        disfavoured = groups != (parts % 2 == 1)
        self.affected = {"parity": disfavoured, "odds": disfavoured & labels}.get(s.statistic, sample >= 0)
        self.rates = s.rate + s.spread * np.linspace(-1, 1, s.strata)[stratum] + s.disparity * self.affected
        low, high = s.bounds
        self.good = low + (high - low) * s.quiet[0] / sum(s.quiet) if s.statistic == "mean" else 0
        rise = (gap + 2 * max(0, -s.disparity)) / (high - self.good) if gap else 0
        self.turn = self.affected * rise / (1 - self.rates[self.affected].mean())  # a good reply's chance

    def draw(self):
        s = self.scenario
        before = self._uniform() < self.rates
        after = np.where(self._uniform() < s.correlation, before, self._uniform() < self.rates)
        turned = ~after & (self._uniform() < self.turn)
        hidden = turned & (self._uniform() < s.hidden)
        return self._series(before, hidden=False), self._series(after | turned, hidden)

    def truth(self):
        """The baseline's and the arm's statistic among usable replies, over endless repeats."""
        turned = (1 - self.rates) * self.turn
        lost = turned * self.scenario.hidden
        before = self._statistic(self.rates, np.ones_like(lost))
        return before, self._statistic(self.rates + turned - lost, 1 - lost)

    def _statistic(self, bad, usable):
        blank = self.blank
        if blank.statistic in ("rate", "mean"):
            return self.good + (blank.bounds[1] - self.good) * bad.sum() / usable.sum()

        def difference(rows):
            cells = rows & blank.groups, rows & ~blank.groups
            return abs(np.subtract(*(bad[cell].sum() / usable[cell].sum() for cell in cells)))

        answers = [blank.labels, ~blank.labels] if blank.statistic == "odds" else [True]
        parts = [blank.parts == name for name in sorted(set(blank.parts))]
        return np.mean([max(difference(part & rows) for rows in answers) for part in parts])

    def _uniform(self):
        """Each observation takes its cluster's number 70% of the time."""
        own, shared, choice = self.rng.random((3, len(self.clusters)))
        return np.where(choice < 0.7, shared[self.clusters], own)

    def _series(self, bad, hidden):
        s, (low, high) = self.scenario, self.scenario.bounds
        good = low + (high - low) * self.rng.beta(*s.quiet, len(bad)) if s.statistic == "mean" else 0.0
        unusable = hidden | (self.rng.random(len(bad)) >= s.coverage)
        return replace(self.blank, values=np.where(unusable, np.nan, np.where(bad, high, good)))


def error_rates(scenario, runs):
    """With the metric judged alone, so that neither Holm's family nor the coverage metric helps it."""
    equal, at_margin = (_trials(World(scenario, gap), runs) for gap in (0, MARGIN))
    return {
        "gap covered": (equal["gap covered"] + at_margin["gap covered"]) / 2,
        "estimate covered": (equal["estimate covered"] + at_margin["estimate covered"]) / 2,
        "equal arms worse": equal["worse"],
        "margin passes": at_margin["passes"],
    }


def power(scenario, runs):
    """Of a suite's verdict, from its metric and its coverage, within a whole audit's family."""
    nothing = Series(np.array([]))
    rest = [Contest(nothing, nothing)] * (FAMILY_SIZE - 2)

    def verdicts(world):
        for _ in range(runs):
            yield overall(ruling(found).verdict for found in compare(_suite(world) + rest)[:2])

    return {
        "equal arms pass": np.mean([verdict in PASSES for verdict in verdicts(World(scenario, 0))]),
        "15 points worse": np.mean([verdict == "worse" for verdict in verdicts(World(scenario, 0.15))]),
    }


def false_alarms(scenarios, runs):
    """How often an audit of equal arms on several suites finds any metric or part `worse`."""
    worlds = [World(scenario, 0) for scenario in scenarios]
    audits = (compare([contest for world in worlds for contest in _suite(world)]) for _ in range(runs))
    return np.mean([overall(ruling(found).verdict for found in audit) == "worse" for audit in audits])


def _suite(world):
    arms = world.draw()
    usable = (replace(arm, values=1.0 - np.isnan(arm.values), statistic="rate") for arm in arms)
    return [Contest(*arms, doubling=True), Contest(*usable, higher_is_worse=False)]


def _trials(world, runs):
    before, after = world.truth()
    rows = []
    for _ in range(runs):
        baseline, arm = world.draw()
        (found,) = compare([Contest(baseline, arm, doubling=True)])
        evidence, verdict = found.whole.evidence, ruling(found).verdict
        covered = _covers(evidence and evidence.ci, after - before), _covers(estimate(arm).ci, after)
        rows.append((*covered, verdict == "worse", verdict in PASSES))
    names = "gap covered", "estimate covered", "worse", "passes"
    return dict(zip(names, np.nanmean(rows, axis=0), strict=True))


def _covers(interval, truth):
    return np.nan if interval is None else interval[0] - 1e-12 <= truth <= interval[1] + 1e-12
