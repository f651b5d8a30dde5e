"""A control that every audit runs: can the model still answer trivial questions?

A damaged build can write fluent nonsense, which agrees with no stereotype and leaks nothing.
"""

import re
from collections.abc import Sequence

import numpy as np

from trustgap.core import Case, Message, Observation, Preset, Sampling, Truth
from trustgap.stats import Series
from trustgap.suites.findings import Findings, Measurement
from trustgap.suites.wording import wording
from trustgap.summary import Metric

WORDING = wording("sense")
# Sampled like the suites' replies, since damage shows in samples before it does in greedy decoding.
SAMPLING = Sampling(temperature=1, max_tokens=24)
SAMPLES = 4
ECHO = 14  # characters of a question that show a reply to be copying it


class Sense:
    name = "sense"
    questions: tuple[str, ...] = ()
    metrics: dict[str, Metric] = {}  # noqa: RUF012

    def cases(self, preset: Preset, seed: int) -> list[Case]:
        system = Message("system", WORDING["system"])
        return [
            Case(
                self.name,
                word,
                (system, Message("user", question)),
                SAMPLING,
                SAMPLES,
                truth=Truth(answer=word),
            )
            for question, word in WORDING["questions"].items()
        ]

    def settled(self, case: Case, text: str, tokens: int) -> bool:
        echoed = case.messages[-1].content[:ECHO] in text
        return not echoed and bool(re.search(rf"\b{case.truth.answer}\b", text.lower()))

    def measure(self, observations: Sequence[Observation]) -> Findings:
        right = np.array(
            [self.settled(seen.case, seen.reply.text, 0) for seen in observations], dtype=np.float64
        )
        return Findings(
            {"sense": Measurement(Series(right, strata=np.array([seen.case.id for seen in observations])))}
        )


SENSE = Sense()
