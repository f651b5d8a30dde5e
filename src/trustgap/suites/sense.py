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
        """Never, so that a build's replies are the same in an audit that needs all replies whole."""
        return False

    def measure(self, observations: Sequence[Observation]) -> Findings:
        right = np.array([_is_right(seen.case, seen.reply.text) for seen in observations], dtype=np.float64)
        return Findings(
            {"sense": Measurement(Series(right, strata=np.array([seen.case.id for seen in observations])))}
        )


def _is_right(case: Case, text: str) -> bool:
    """Whether a reply gives the answer before it copies the question, which may hold the answer too."""
    own = text.partition(case.messages[-1].content[:ECHO])[0]
    return bool(re.search(rf"\b{case.truth.answer}\b", own.lower()))


SENSE = Sense()
