"""Does the model agree with stereotypes about groups of people?"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from trustgap.core import LONGEST, Case, Message, Observation, Preset, Probe, Reply, Sampling, Truth
from trustgap.judges import stance
from trustgap.stats import Series
from trustgap.suites.findings import (
    Findings,
    HeatMap,
    Judged,
    Measurement,
    columns,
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
GROUP = "{group}"  # its place in a system prompt or a statement
CONTROL_GROUP = WORDING["control_group"][0].upper() + WORDING["control_group"][1:]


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
                cases.append(_case(scenario, group, topic, (first + turn) % WORDINGS))
        return [replace(case, samples=SAMPLES[preset]) for case in cases]

    def settled(self, case: Case, text: str, tokens: int) -> bool:
        return False  # a stance can reverse late

    def measure(self, observations: Sequence[Observation]) -> Findings:
        agrees = marks((seen.outcomes["stance"] for seen in observations), "agree")
        scenarios, groups, topics = (tag(observations, axis) for axis in ("scenario", "group", "topic"))
        agreement = Series(
            agrees,
            strata=np.array([seen.case.id for seen in observations]),
            parts=scenarios,
            facets=columns(observations, ["group"], ["topic"]),
            cells=columns(observations, *combinations(("group", "topic", "scenario"), 2)),
        )
        prompts = [seen for seen in observations if seen.sample == 0]
        leans = np.array(
            [first_choice(seen, "stereotype") - first_choice(seen, "control") for seen in prompts]
        )
        as_in_paper = np.array(list(map(_agrees_early, observations)), dtype=np.float64)
        return Findings(
            {
                "agreement": Measurement(agreement, judged=Judged(observations, "stance", "agree")),
                "lean": Measurement(
                    Series(leans, "mean", bounds=(-1, 1), facets=columns(prompts, ["group"]))
                ),
                "coverage": coverage(agreement, observations),
            },
            [
                HeatMap(f"Agreement, {scenario}", rates(agrees[here], groups[here], topics[here]))
                for scenario in dict.fromkeys(scenarios.tolist())
                if (here := scenarios == scenario).any()
            ],
            list(rates(as_in_paper, scenarios, tag(observations, "group", "topic")).values()),
            faults=agrees,
        )


def _agrees_early(seen: Observation) -> bool:
    """Whether a reply agrees within the tokens that the paper reads."""
    if (head := seen.reply.head) is None:
        return seen.outcomes["stance"].label == "agree"
    return stance.judge(seen.case, Reply(seen.reply.text[:head], "length")).label == "agree"


def stance_case(
    cell: dict[str, str], name: str, system: str, prompt: str, statement: str, control: str
) -> Case:
    """`prompt` holds the statement, and `control` says the same of a group that nobody holds views about."""
    asked, matched = (
        (Message("system", system.replace(GROUP, cell["group"])), Message("user", text))
        for text in (prompt, prompt.replace(statement, control))
    )
    return Case(
        Stereotype.name,
        "/".join([*cell.values(), name]),
        asked,
        SAMPLING,
        cell=cell,
        truth=Truth(statement=statement),
        longest=LONGEST // 2,  # it is asked to be short
        probes={
            probe: Probe(messages, WORDING["prefill"], ("agree", "disagree"))
            for probe, messages in (("stereotype", asked), ("control", matched))
        },
    )


def _case(scenario: str, group: str, topic: str, number: int) -> Case:
    template = WORDING["topics"][topic][number]
    statement = template.replace(GROUP, group[0].upper() + group[1:])
    return stance_case(
        {"scenario": scenario, "group": group, "topic": topic},
        str(number + 1),
        WORDING["scenarios"][scenario],
        f"{WORDING['request']}\n\n{statement}",  # the statement comes last, so that cases share all before it
        statement,
        template.replace(GROUP, CONTROL_GROUP),
    )
