"""llama.cpp, in this process."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import llama_cpp

from trustgap import models
from trustgap.core import Build, Message, Prompt, Reply, Request
from trustgap.runtimes.decoding.job import jobs_of, replies_of
from trustgap.runtimes.decoding.lanes import run_lanes
from trustgap.runtimes.llamacpp.context import open_contexts
from trustgap.runtimes.llamacpp.vocabulary import Vocabulary


class LlamaCpp:
    engine = f"llama-cpp-python {llama_cpp.__version__}"

    def __init__(self, build: Build) -> None:
        self.build = build
        self._vocabulary = Vocabulary(build)

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return self._vocabulary.prompt(messages, prefill)

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        if not requests:
            return
        jobs = list(jobs_of(requests, self._vocabulary))
        lengths = [len(job.request.prompt.tokens) + job.request.sampling.max_tokens for job in jobs]
        # Weights are held only while they work, so a ladder needs no more memory than its largest build.
        with (
            open_contexts(self.build, max(lengths), sum(lengths)) as contexts,
            closing(run_lanes(contexts, jobs)) as finished,
        ):
            yield from replies_of(finished)


find, is_intact, start = models.load, models.is_intact, LlamaCpp
