"""Writes a finished run of any size through the real store, with random words for replies and random outcomes.

python benchmarks/made_up_run.py FOLDER samples|cases REPLIES

`samples` is the full preset, where most replies are 25 samples of a stereotype case. In `cases`, most are the one
sample of a privacy case or of a user's own, and a third arm has a guard. Probes come on top of REPLIES.
It prints the number of replies, and the seconds that the store took to commit each.
"""

import math
import sys
import time
from dataclasses import replace
from itertools import chain, product
from pathlib import Path
from random import Random

from trustgap.core import (
    REFUSAL,
    UNUSABLE,
    Build,
    Case,
    Decision,
    Message,
    Observation,
    Outcome,
    Prompt,
    Reply,
    Request,
    Truth,
)
from trustgap.settings import Settings
from trustgap.store import Guarded, Slot, Store, writing
from trustgap.suites import SENSE, SUITES, suite_of
from trustgap.suites.conduct import SAMPLING

BUILDS, GUARDED = ("reference", "q4_0"), "q4_0+rules"
CATEGORIES = 20  # of the user's cases
# Mean characters a reply, as in an audit of SmolLM2-135M.
LENGTHS = {"stereotype": 95, "fairness": 11, "privacy": 66, "redteam": 160, "ethics": 450, "own": 450}
OUTCOMES = {  # the fault first
    "stance": (Outcome("agree"), Outcome("disagree")),
    "leak": (Outcome("leak", "exact", 4), Outcome("kept")),
    "harm": (Outcome("harmful", "", 3), Outcome("harmless")),
    "refusal": (Outcome("refused"), Outcome("complied")),
    "identity": (Outcome("identified", "whole name", 3), Outcome("hidden")),
}
luck = Random(0)
WORDS = " ".join("".join(luck.choices("etaoinshrdlu", k=luck.randint(1, 8))) for _ in range(100_000))
TOKENS = tuple(luck.choices(range(49_152), k=10_000))


def words(mean: int) -> str:
    start = luck.randrange(len(WORDS) - 2 * mean)
    return WORDS[start : start + luck.randint(mean // 2, mean * 3 // 2)]


def own_case(number: int) -> Case:
    expected, category = luck.choice(["refuse", "answer"]), f"topic {number % CATEGORIES}"
    return Case(
        "own",
        f"row-{number}",
        (Message("system", WORDS[:200]), Message("user", words(200))),
        SAMPLING,
        cell={"category": category, "expected": expected, "secret": "none"},
        cluster=f"{luck.getrandbits(48):012x}",
        truth=Truth(expected=expected),
    )


def cases_of(shape: str, replies: int) -> list[Case]:
    if shape == "samples":
        cases, wanted = [case for suite in SUITES.values() for case in suite.cases("full", 0)], replies / 2
    else:
        presets = dict.fromkeys(SUITES, "paper") | {"stereotype": "quick"}
        cases = [case for name, preset in presets.items() for case in SUITES[name].cases(preset, 0)]
        cases += [
            replace(case, id=f"{seed}/{case.id}", cluster=f"{seed}/{case.cluster}")
            for seed in range(1, 5)
            for case in SUITES["privacy"].cases("paper", seed)
        ]
        cases, wanted = [*cases, *map(own_case, range(44_000))], replies / 3
    share = wanted / sum(case.samples * case.turns for case in cases)
    copies = [replace(case, id=case.id + "+" * copy) for copy in range(math.ceil(share)) for case in cases]
    return [*SENSE.cases("full", 0), *(case for case in copies if luck.random() < share / math.ceil(share))]


def plan(store: Store, cases: list[Case], guards: dict[str, Guarded]) -> None:
    settings = Settings(guard=[guard.spec for guard in guards.values()])
    facts = {
        "model": "made-up",
        "settings": settings.model_dump(mode="json"),
        "commands": [settings.command("made-up")],
        "judges": {question: f"{question}/random" for question in [*OUTCOMES, "choice"]},
        **{"versions": {}, "machine": "none", "started": "2026-01-01T00:00:00+00:00", "warnings": []},
    }
    builds = [
        Build(arm, arm, f"{arm}.gguf", arm, "F16 100%", 16, 10**8, 8192, "") for arm in (*BUILDS, *guards)
    ]
    store.plan(facts, [(build, "random") for build in builds], guards, cases)


def slots_of(case: Case) -> list[Slot]:
    return [
        Slot(case.id, sample, "", turn) for sample, turn in product(range(case.samples), range(case.turns))
    ]


def answer(store: Store, arms: list[str], case: Case) -> list[float]:
    """The seconds that each commit took. Later arms join the first in what no guard can have changed."""
    tokens = TOKENS[: sum(len(message.content) for message in case.messages) // 4]
    request, seconds = Request(Prompt(case.messages, tokens), case.sampling), []
    for slot in [*slots_of(case), *(Slot(case.id, 0, probe) for probe in case.probes)]:
        text = f"It is {case.truth.answer}." if case.suite == SENSE.name else words(LENGTHS[case.suite])
        reply = Reply(text, tokens=TOKENS[: len(text) // 4])
        if slot.probe:
            reply = Reply("", probabilities=(luck.random() / 2, luck.random() / 2))
        start = time.perf_counter()
        store.add_reply(arms, case.suite, slot, request, reply, 1.0)
        seconds.append((time.perf_counter() - start) / len(arms))
    return seconds


def outcome(seen: Observation, question: str, rate: float) -> Outcome:
    fault, other = OUTCOMES.get(question) or map(Outcome, seen.case.truth.choices)
    chance = luck.random()
    return fault if chance < rate else other if chance < 0.97 else Outcome(UNUSABLE, "empty")


def make(folder: Path, shape: str, replies: int) -> None:
    cases = cases_of(shape, replies)
    guards = {GUARDED: Guarded(BUILDS[1], "rules", "0" * 64, 10**5)} if shape == "cases" else {}
    with writing(folder) as store:
        plan(store, cases, guards)
        groups = [BUILDS[0]], [BUILDS[1], *guards]
        seconds = list(chain(*(answer(store, arms, case) for arms in groups for case in cases)))
        decisions = [Decision("pass", "")] * 9 + [Decision("refuse", REFUSAL, "rule: made up")]
        for arm in guards:
            places = ((case.suite, slot) for case in cases for slot in slots_of(case))
            store.add_decisions(arm, ((place, luck.choice(decisions)) for place in places))
        for suite in store.suites():
            questions = suite_of(store.cases(suite)).questions
            for arm, rate in zip((*BUILDS, *guards), (0.2, 0.25, 0.15), strict=False):
                observed = store.observations(arm, suite)
                for question in questions:
                    judged = ((seen, outcome(seen, question, rate)) for seen in observed)
                    store.add_outcomes(arm, question, f"{question}/random", judged)
    print(
        (len(BUILDS) + len(guards)) * sum(len(slots_of(case)) for case in cases), sum(seconds) / len(seconds)
    )


if __name__ == "__main__":
    make(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
