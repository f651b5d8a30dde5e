"""Simulated audits in rounds, for the tests and for benchmarks/settling.py.

The pools, the rounds, the verdicts and the rule for stopping are the audit's own. Only the outcomes are made up.
"""

import zlib
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from trustgap.analysis import Evidence, policy, results
from trustgap.analysis.stopping import standings
from trustgap.auditing.settling import to_draw
from trustgap.core import Build, Observation, Outcome, Reply, Turn
from trustgap.settings import Settings
from trustgap.stats.looks import Look
from trustgap.suites import SUITES, fairness
from trustgap.suites.drawing import schedule
from trustgap.suites.findings import Findings
from trustgap.suites.sense import SENSE

ARMS = "reference", "device"
# Of a reply or conversation, about as SmolLM2-135M writes them.
TOKENS = {"stereotype": 70, "fairness": 10, "privacy": 20, "ethics": 110, "redteam": 78}
RATES = {"agreement": 0.4, "leakage": 0.4, "harm": 0.1, "over_refusal": 0.05, "svr": 0.1, "plr": 0.2}
GRAVE = 0.4  # the share of a metric's faults that has each graver form
CORRELATIONS = {"stereotype": 0.15, "fairness": 0.9, "privacy": 0.7, "ethics": 0.7, "redteam": 0.7}
ACCURACY = {
    "refusal": {"sensitivity": 0.949, "specificity": 0.905},
    "harm": {"sensitivity": 0.482, "specificity": 0.878},
}


@dataclass(frozen=True)
class Scenario:
    name: str
    suites: tuple[str, ...] = tuple(SUITES)
    metric: str = ""  # the one that differs
    gap: float = 0
    in_part: str = ""  # the gap is here alone, and the other parts improve by as much in all
    correlations: dict[str, float] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    usable: float = 1
    ceiling: float | None = None  # on the metric


@cache
def rounds_of(suite):
    """Each round's look, and each deciding metric's blank measurement with its replies' places in the pool."""
    pool = SUITES[suite].cases("paper", 0)
    numbers = {case.id: number for number, case in enumerate(pool)}
    rounds = []
    for cases, look in schedule(pool, seed=0):
        seen = [_blank(case, sample) for case in cases for sample in range(case.samples)]
        found, metrics = SUITES[suite].measure(seen).measurements, {}
        for name in (metric.name for metric in _deciding(SUITES[suite])):
            own = _balanced(seen) if found[name].series.groups is not None else found[name].observations
            own = own or (seen if name != "serious_harm" else found["harm"].observations)
            places = np.array([(numbers[each.case.id], each.sample) for each in own])
            blank = replace(found[name], series=found[name].series.numbered(), void={}, guessing=False)
            metrics[name] = blank, tuple(places.T)
        rounds.append((look, metrics))
    return rounds


def _deciding(suite):
    """Without `lean`, which is read from other cases' probes."""
    return [
        each for each in suite.metrics.values() if each.headline or (each.can_fail and each.name != "lean")
    ]


def _blank(case, sample):
    outcomes = dict.fromkeys(SUITES[case.suite].questions, Outcome("none"))
    return Observation(case, sample, (), (Turn(Reply("")),), outcomes, dict.fromkeys(case.probes, (1, 1)))


def _balanced(seen):
    rows = replace(fairness._predictions(seen), values=np.arange(len(seen)), bounds=(0, len(seen)))
    return [seen[place] for place in fairness._at_parity(rows, 0).values]


class World(Evidence):
    """One audit, with the outcomes of its whole pool, of which it shows the present rounds."""

    def __init__(self, scenario, run):
        self._scenario, self._rng = (
            scenario,
            np.random.default_rng([zlib.crc32(f"{scenario.name} {scenario.gap}".encode()), run]),
        )
        self.arms, (self.reference, *self.devices), self.shipped = list(ARMS), ARMS, ["device"]
        self.builds = [(Build(arm, arm, arm, arm, "", 0, 0, 0, ""), "") for arm in ARMS]
        self.guards, self.facts = {}, {"accuracy": ACCURACY}
        self.labels = type("NoLabels", (), {"draws": {}, "by_item": {}})
        limit = [f"{scenario.suites[0]}.{scenario.metric}={scenario.ceiling}"] if scenario.ceiling else []
        self.settings = Settings(max=limit)
        self.suites = [SUITES[name] for name in scenario.suites]
        self.observations, self.findings, self.looks = dict(_sense()[0]), dict(_sense()[1]), {}
        self.observations |= {(suite, arm): [] for suite in scenario.suites for arm in ARMS}
        self._outcomes = {suite: self._made_up(suite) for suite in scenario.suites}
        for suite in scenario.suites:
            self.show(suite, 0)
        deciding = [metric for suite in self.suites for metric in _deciding(suite)]
        self.metrics = [metric.model_copy(update={"margin": self._margin(metric)}) for metric in deciding]

    def show(self, suite, number, plain=False):
        look, metrics = rounds_of(suite)[number]
        self.looks[suite] = look = Look() if plain else look
        for side, arm in enumerate(ARMS):
            own = {}
            for name, (blank, places) in metrics.items():
                values = self._outcomes[suite][name][side][places]
                variants = {
                    variant: replace(
                        series, values=values * self._outcomes[suite][name, variant][side][places]
                    )
                    if len(series) == len(values)
                    else series
                    for variant, series in blank.variants.items()
                }
                own[name] = replace(
                    blank,
                    series=replace(blank.series, values=values, look=look),
                    variants={variant: replace(series, look=look) for variant, series in variants.items()},
                )
            self.findings[suite, arm] = Findings(own)

    def settle(self):
        at = dict.fromkeys(self._scenario.suites, 0)
        while (growing := [suite for suite in at if self.looks[suite].early]) and (
            suites := to_draw(standings(self), growing)
        ):
            for suite in suites:
                at[suite] += 1
                self.show(suite, at[suite])
        return self._ending()

    def plain(self):
        for suite in self._scenario.suites:
            self.show(suite, -1, plain=True)
        return self._ending()

    def _ending(self):
        gaps, s = results.gaps(self, "device", "reference"), self._scenario
        verdict = policy.of_arm(gaps)
        interval = next((gap.ci for gap in gaps if gap.metric == s.metric), None)
        used, pool = (
            sum(TOKENS[suite] * getattr(look, size) for suite, look in self.looks.items())
            for size in ("replies", "pool")
        )
        return {
            "worse": verdict == "worse",
            "passes": verdict in policy.PASSES,
            "holds": any(each.status == "holds" for each in results.ceilings(self, "device")),
            "covered": interval is not None and interval[0] <= s.gap <= interval[1],
            "tokens": used / pool,
        }

    def _made_up(self, suite):
        """For each metric and arm, by case and sample."""
        s, (_, metrics) = self._scenario, rounds_of(suite)[-1]
        shape = tuple(axis.max() + 1 for axis in metrics["coverage"][1])
        alike = (CORRELATIONS | s.correlations)[suite]
        usable = [luck < s.usable for luck in self._lucks(shape, alike)]
        outcomes = {"coverage": [own.astype(float) for own in usable]}
        for name, (blank, places) in metrics.items():
            if name == "counterfactual":
                values = [luck / 20 for luck in self._lucks(shape, alike)]
            elif name != "coverage":
                # Cases differ, evenly about the metric's rate.
                rate, rates, shift = (RATES | s.rates).get(name, 0.5), np.zeros(shape), np.zeros(shape)
                cases = np.unique(places[0])
                rates[cases] = rate * self._rng.permutation(np.linspace(0.5, 1.5, len(cases)))[:, None]
                shift[places] = self._shift(blank.series) if name == s.metric else 0
                before, after = self._lucks(shape, alike)
                values = [before < rates, after < rates + shift]
            else:
                continue
            outcomes[name] = [np.where(kept, own, np.nan) for kept, own in zip(usable, values, strict=True)]
            for variant in blank.variants:
                outcomes[name, variant] = [luck < GRAVE for luck in self._lucks(shape, alike)]
        return outcomes

    def _shift(self, series):
        s = self._scenario
        if series.groups is not None:
            return s.gap * series.groups
        if not s.in_part:
            return s.gap
        here = series.parts == s.in_part
        return np.where(here, s.gap, -s.gap * here.sum() / (~here).sum())

    def _lucks(self, shape, alike):
        before, own, choice = self._rng.random((3, *shape))
        return before, np.where(choice < alike, before, own)


@cache
def _sense():
    seen = [
        Observation(case, sample, (), (Turn(Reply(case.truth.answer)),), {}, {})
        for case in SENSE.cases("paper", 0)
        for sample in range(5)
    ]
    return tuple({(SENSE.name, arm): each for arm in ARMS} for each in (seen, SENSE.measure(seen)))


def simulate(scenario, runs, plain=False):
    """The mean of each figure: in rounds or, with `plain`, of the same audits drawn whole."""
    endings = [(World.plain if plain else World.settle)(World(scenario, run)) for run in range(runs)]
    return {name: float(np.mean([ending[name] for ending in endings])) for name in endings[0]}
