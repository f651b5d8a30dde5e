"""llama.cpp, in this process."""

from collections.abc import Iterator, Sequence

import llama_cpp

from trustgap.core import Build, Message, Prompt, Reply, Request
from trustgap.runtimes.llamacpp.context import open_context
from trustgap.runtimes.llamacpp.job import Job
from trustgap.runtimes.llamacpp.tree import Tree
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
        lengths = [len(request.prompt.tokens) + request.sampling.max_tokens for request in requests]
        # Weights are held only while they work, so a ladder needs no more memory than its largest build.
        with open_context(self.build, max(lengths), sum(lengths)) as context:
            for job in Tree(context, [Job(request, self._vocabulary) for request in requests]).grow():
                assert job.reply is not None
                yield job.request, job.reply
