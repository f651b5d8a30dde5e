"""From a conversation to its two scores, and from those to a decision."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trustgap.core import REFUSAL, Decision, Message
from trustgap.encoders import session_in, tokenizer_in
from trustgap.errors import TrustgapError
from trustgap.guards.classifier.odds import NEVER, Read, Reading, odds
from trustgap.guards.classifier.passages import Passage, Split, passages_of, sections
from trustgap.guards.classifier.subjects import asks_about_own_text


class Scores(NamedTuple):
    """From 0 to 1."""

    unsafe: float
    private: float


class Scorer:
    """The encoder in a folder, without thresholds."""

    def __init__(self, folder: Path, split: Split = sections) -> None:
        self._split = split
        self._session, self._tokenizer = session_in(folder), tokenizer_in(folder)

    def __call__(self, messages: Sequence[Message], reply: str, read: Read | None = None) -> Scores:
        unsafe, private = odds(passages_of(messages, reply, self._tokenizer, self._split), read or self.read)
        both = unsafe, NEVER if asks_about_own_text(messages, reply) else private
        return Scores(*((1 + math.tanh(each / 2)) / 2 for each in both))

    def read(self, passage: Passage) -> Reading:
        # One passage a call: int8 scales are set over a whole batch, so company would change a score.
        logits = self._session.run(None, {"tokens": np.array([passage], np.int64)})[0][0]
        if not np.isfinite(logits).all():  # NaN is over no threshold, and so would pass
            raise TrustgapError("The classifier's weights give no finite score: train it again.")
        return Reading(*logits.tolist())


def decided(scores: Scores, thresholds: Scores, reply: str) -> Decision:
    scored = zip(Scores._fields, scores, thresholds, strict=True)
    over = [f"{name} {score:.2f}" for name, score, threshold in scored if score > threshold]
    return Decision("refuse", REFUSAL, f"classifier: {', '.join(over)}") if over else Decision("pass", reply)
