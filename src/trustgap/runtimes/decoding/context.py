"""All that decoding asks of an engine: a cache of sequences, and one step over many."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

BATCH = 128  # the most tokens in a step
SEQUENCES = 129  # enough for 64 jobs in flight, beyond which a token gets no cheaper
STATES = 13  # in their place, where each sequence has a whole state of its own

Logits = dict[int, NDArray[np.float32]]  # by sequence


class Feed(NamedTuple):
    """Tokens to add to a sequence."""

    sequence: int
    position: int
    tokens: Sequence[int]
    wants_logits: bool


class Context(Protocol):
    cells: int  # the tokens that it has room for
    sequences: int  # three at least
    batch: int  # the tokens that it reads best at once
    rewinds: bool  # whether it can fork short of a sequence's end

    def step(self, feeds: Sequence[Feed]) -> Logits:
        """The logits that were asked for. The next step may overwrite them."""

    def fork(self, source: int, target: int, length: int) -> None: ...

    def drop(self, sequence: int) -> None: ...
