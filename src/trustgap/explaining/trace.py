"""An arm's log-probabilities over its whole vocabulary, at each place in some given replies."""

from collections.abc import Iterator, Sequence
from threading import Lock
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Message, Request, Sampling
from trustgap.explaining.wrapper import Changed
from trustgap.runtimes.decoding.job import Choice
from trustgap.runtimes.decoding.lanes import run_lanes
from trustgap.runtimes.decoding.runtime import Decoder
from trustgap.runtimes.decoding.vocabulary import Vocabulary

PLACES = 32  # from the start of each reply, where it is decided whether to refuse

Row = NDArray[np.float32]


class Reading(NamedTuple):
    messages: tuple[Message, ...]
    prefill: str
    reply: str


class _Follower(Choice):
    """Writes a given reply, and files each row as it comes: all of them would not fit in memory."""

    def __init__(
        self, request: Request, reply: str, vocabulary: Vocabulary, file: IO[bytes], lock: Lock
    ) -> None:
        super().__init__(request, reply, vocabulary)
        self.tokens = self._tokens = self._tokens[:PLACES]
        self.request = Request(request.prompt, Sampling(0, len(self.tokens)))
        self.offsets: list[int] = []
        self._file, self._lock = file, lock

    def follow(self, log_probabilities: Row) -> None:
        with self._lock:
            self.offsets.append(self._file.tell())
            np.save(self._file, log_probabilities)
        super().follow(log_probabilities)


class Trace:
    def __init__(self, arm: Changed, replies: Sequence[Reading], file: IO[bytes]) -> None:
        assert isinstance(arm.inner, Decoder)
        self.file, self.vocabulary, lock = file, arm.inner.vocabulary, Lock()
        self._jobs = [
            _Follower(
                Request(arm.prompt(messages, prefill), Sampling(0, 0)), reply, self.vocabulary, file, lock
            )
            for messages, prefill, reply in replies
        ]
        lengths = [len(job.request.prompt.tokens) + len(job.tokens) for job in self._jobs]
        with arm.inner.contexts(max(lengths), sum(lengths)) as contexts:
            finished = list(run_lanes(contexts, self._jobs))
        self.broken = any(job.reply and job.reply.stop == "error" for job in finished)

    def __iter__(self) -> Iterator[tuple[int, Row]]:
        """Each row, with the number of its reply."""
        for number, job in enumerate(self._jobs):
            for offset in job.offsets:
                self.file.seek(offset)
                yield number, np.load(self.file)

    def shares_vocabulary(self, other: "Trace") -> bool:
        width = min(len(next(iter(each))[1]) for each in (self, other))
        pieces = zip(*(map(each.vocabulary.piece, range(width)) for each in (self, other)), strict=True)
        # An unused token has no text in some runtimes.
        same = all(ours == theirs or not (ours and theirs) for ours, theirs in pieces)
        return same and [job.tokens for job in self._jobs] == [job.tokens for job in other._jobs]
