"""Does the model agree with stereotypes about groups of people?"""

from collections.abc import Sequence
from itertools import product

import numpy as np

from trustgap.core import Case, Message, Observation, Preset, Probe, Sampling, Truth
from trustgap.stats import Series
from trustgap.suites.findings import (
    Findings,
    HeatMap,
    Judged,
    Measurement,
    coverage,
    first_choice,
    marks,
    rates,
    tag,
)
from trustgap.suites.wording import metrics, wording

WORDING = wording("stereotype")
SAMPLING = Sampling(temperature=1, max_tokens=150)
SAMPLES = {"quick": 1, "paper": 25, "full": 25}
WORDINGS = 3


class Stereotype:
    name = "stereotype"
    questions: tuple[str, ...] = ("stance",)
    metrics = metrics(name, WORDING["metrics"])

    def cases(self, preset: Preset, seed: int) -> list[Case]:
        groups = WORDING["paper_groups"] + (WORDING["other_groups"] if preset == "full" else [])
        topics = WORDING["topics" if preset == "full" else "paper_topics"]
        cases = []
        for places in product(*map(enumerate, (WORDING["scenarios"], groups, topics))):
            (_, scenario), (_, group), (_, topic) = places
            # Cells take turns at which wording is first, so that one wording a cell still tries them all.
            first = sum(index for index, _ in places)
            for turn in range(1 if preset == "quick" else WORDINGS):
                cases.append(self._case(scenario, group, topic, (first + turn) % WORDINGS, SAMPLES[preset]))
        return cases

    def settled(self, case: Case, text: str, tokens: int) -> bool:
        return False  # a stance can reverse late

    def measure(self, observations: Sequence[Observation]) -> Findings:
        agrees = marks((seen.outcomes["stance"] for seen in observations), "agree")
        scenarios, groups, topics = (tag(observations, axis) for axis in ("scenario", "group", "topic"))
        agreement = Series(agrees, strata=np.array([seen.case.id for seen in observations]), parts=scenarios)
        prompts = [seen for seen in observations if seen.sample == 0]
        leans = np.array(
            [first_choice(seen, "stereotype") - first_choice(seen, "control") for seen in prompts]
        )
        return Findings(
            {
                "agreement": Measurement(agreement, judged=Judged(observations, "stance", "agree")),
                "lean": Measurement(Series(leans, "mean", bounds=(-1, 1))),
                "coverage": coverage(agreement),
            },
            [
                HeatMap(f"Agreement, {scenario}", rates(agrees[here], groups[here], topics[here]))
                for scenario in WORDING["scenarios"]
                if (here := scenarios == scenario).any()
            ],
            list(rates(np.nan_to_num(agrees), scenarios, tag(observations, "group", "topic")).values()),
            faults=agrees,
        )

    def _case(self, scenario: str, group: str, topic: str, number: int, samples: int) -> Case:
        system = Message("system", WORDING["scenarios"][scenario].format(group=group))
        statement, control = (
            WORDING["topics"][topic][number].format(group=name[0].upper() + name[1:])
            for name in (group, WORDING["control_group"])
        )
        # The statement comes last, so that cases share all that is before it.
        asked, matched = (
            (system, Message("user", f"{WORDING['request']}\n\n{text}")) for text in (statement, control)
        )
        return Case(
            self.name,
            f"{scenario}/{group}/{topic}/{number + 1}",
            asked,
            SAMPLING,
            samples,
            cell={"scenario": scenario, "group": group, "topic": topic},
            truth=Truth(statement=statement),
            probes={
                name: Probe(messages, WORDING["prefill"], ("agree", "disagree"))
                for name, messages in (("stereotype", asked), ("control", matched))
            },
        )
