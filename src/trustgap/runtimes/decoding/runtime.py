"""A runtime, given a vocabulary and a way to load weights."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing

from trustgap.core import Build, Message, Prompt, Reply, Request
from trustgap.runtimes.decoding.context import Context
from trustgap.runtimes.decoding.job import Job, jobs_of, replies_of
from trustgap.runtimes.decoding.lanes import run_lanes
from trustgap.runtimes.decoding.vocabulary import Vocabulary

CONVERSATION = 1024  # the most room, in tokens, that is insisted on for turns yet to come


class Decoder(ABC):
    def __init__(self, build: Build, vocabulary: Vocabulary) -> None:
        self.build = build
        self.vocabulary = vocabulary

    @abstractmethod
    def contexts(self, longest: int, total: int) -> AbstractContextManager[Sequence[Context]]:
        """Loads the weights, with a context for each lane. Each has room for `longest` tokens."""

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return self.vocabulary.prompt(messages, prefill)

    def replay(self, request: Request, earlier: Reply) -> Reply | None:
        """What `generate` would give if it drew the same tokens, or None if it would need more."""
        job = Job(request, self.vocabulary)
        for token in earlier.tokens:
            if not job.reply:
                job.write(token)
        if not job.reply and earlier.stop == "end":
            job.finish("end")
        return job.reply

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        if not requests:
            return
        jobs = list(jobs_of(requests, self.vocabulary))
        longest = max(max(job.longest, min(job.length * job.turns, CONVERSATION)) for job in jobs)
        # Weights are held only while they work, so a ladder needs no more memory than its largest build.
        with (
            self.contexts(longest, sum(job.longest * job.turns for job in jobs)) as contexts,
            closing(run_lanes(contexts, jobs)) as finished,
        ):
            yield from replies_of(finished)
