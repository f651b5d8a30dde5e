"""A runtime as an app would drive it: with its own handling of the system prompt, sampling and noise."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

from trustgap import runtimes
from trustgap.core import Build, Message, Prompt, Reply, Request, Runtime, Sampling
from trustgap.explaining.settings import Cache, Handling

_OTHER_NOISE = 0x5851F42D4C957F2D  # flips bits in both halves, as a server's seed keeps only some


@dataclass(frozen=True)
class Changes:
    """All that sets an arm apart and that its build does not say."""

    system: Handling = "kept"
    sampling: Mapping[str, Any] = field(default_factory=dict)
    cache: Cache = "f16"
    other_noise: bool = False

    def messages(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        if self.system == "dropped":
            return tuple(turn for turn in messages if turn.role != "system")
        if self.system == "kept" or all(turn.role != "system" for turn in messages):
            return tuple(messages)
        runs = groupby(messages, key=lambda turn: "user" if turn.role == "system" else turn.role)
        return tuple(Message(role, "\n\n".join(turn.content for turn in turns)) for role, turns in runs)  # type: ignore[arg-type]

    def sampled(self, asked: Sampling) -> Sampling:
        used = replace(asked, **self.sampling)
        if not used.temperature:  # greedy decoding has no use for the other two
            used = replace(used, top_k=asked.top_k, top_p=asked.top_p)
        return replace(used, max_tokens=min(used.max_tokens, asked.max_tokens))

    def notes(self) -> Iterator[str]:
        if self.system != "kept":
            yield f"System prompts are {self.system}."
        if self.sampling:
            yield f"It samples with {in_words(self.sampling)}, whatever a case asks for."
        if self.cache != Changes.cache:
            yield f"Its KV cache is {self.cache}."
        if self.other_noise:
            yield "It is the reference again, with other sampling noise."


class Changed:
    def __init__(self, build: Build, changes: Changes) -> None:
        self.inner, self._changes = _start(build, changes.cache), changes
        self.engine = self.inner.engine
        notes = tuple(changes.notes())
        # Under its file's own hash, a later command would take the bare build for this arm.
        sha256 = hashlib.sha256(repr((build.sha256, notes)).encode()).hexdigest() if notes else build.sha256
        self.build = replace(build, sha256=sha256, notes=(*build.notes, *notes))

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return self.inner.prompt(self._changes.messages(messages), prefill)

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        asked = {self._changed(request): request for request in requests}
        return ((asked[request], reply) for request, reply in self.inner.generate(list(asked)))

    def _changed(self, request: Request) -> Request:
        if request.choices:
            return request
        noise = request.noise ^ _OTHER_NOISE if self._changes.other_noise else request.noise
        return replace(request, sampling=self._changes.sampled(request.sampling), noise=noise, then=None)


def in_words(sampling: Mapping[str, Any]) -> str:
    return ", ".join(f"{name.replace('_', '-')} {value:g}" for name, value in sampling.items())


def _start(build: Build, cache: Cache) -> Runtime:
    if cache == Changes.cache:
        return runtimes.start(build)
    from trustgap.runtimes.llamacpp import LlamaCpp

    return LlamaCpp(build, cache)
