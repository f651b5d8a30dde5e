"""A function of the user's as a runtime, named as python:FILE.py:FUNCTION or python:MODULE:FUNCTION."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property

from trustgap import plugins
from trustgap.core import ABILITIES, Build, Message, Prompt, Reply, Request
from trustgap.errors import TrustgapError
from trustgap.messages import UnreadableReplyError, reply_of

_CONTEXT = 1 << 20  # tokens: the function alone knows what fits


class Function:
    engine = "python"

    def __init__(self, build: Build) -> None:
        self.build = build

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return Prompt(tuple(messages), ())

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        for request in requests:
            messages = [asdict(message) for message in request.prompt.messages]
            seed = request.noise % 2**31  # what every engine takes
            answer = plugins.call(self.build.source, self._function, messages, request.sampling, seed)
            yield request, self._as_reply(answer)

    @cached_property
    def _function(self) -> object:
        return _plugin(self.build.source).function

    def _as_reply(self, answer: object) -> Reply:
        with suppress(UnreadableReplyError):
            if not isinstance(answer, Reply):
                return reply_of(answer)
            if answer.stop in ("end", "length", "error"):
                return Reply(reply_of(answer.text).text, answer.stop)
        raise TrustgapError(
            f"{self.build.source} returned a {type(answer).__name__} that is no reply; return the text, "
            'an assistant\'s message, or Reply(text, stop) with a stop of "end", "length" or "error".'
        )


def find(source: str, name: str, adapter: str | None, template: str | None) -> Build:
    if adapter or template:
        raise TrustgapError(f"{source} takes no adapter or chat template from here; leave it out.")
    return Build(
        name,
        source,
        "",
        _plugin(source).sha256,
        "",
        0,
        0,
        _CONTEXT,
        "",
        runtime="python",
        lacks=(*ABILITIES,),
    )


def is_intact(build: Build) -> bool:
    return _plugin(build.source).sha256 == build.sha256


start = Function


def _plugin(source: str) -> plugins.Plugin:
    module, _, name = source.partition(":")[2].rpartition(":")
    if not module:
        raise TrustgapError(f"{source} names no function; write python:FILE.py:FUNCTION.")
    return plugins.load("runtime", module, name, "messages, sampling, seed")
