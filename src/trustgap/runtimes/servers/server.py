"""One model on one server. Each API says how to ask for a reply, and how to read a piece of the answer."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from trustgap.core import Ability, Build, Message, Prompt, Request, Sampling, Timing
from trustgap.messages import Draft, UnreadableReplyError
from trustgap.runtimes.servers.connection import Connection, Json
from trustgap.runtimes.servers.failures import RefusedError, RequestError, retried

HELLO = (Message("user", "Say hello."),)
ONE_TOKEN = Sampling(temperature=1, max_tokens=1)
NEVER_GIVEN: tuple[Ability, ...] = ("whole choices", "noise")
_ENDINGS = ("stop", "eos", "eos_token", "end_turn", "tool_calls", "function_call", "tool_use")


@dataclass
class Answer:
    """What has come of one attempt."""

    draft: Draft = field(default_factory=Draft)
    likeliest: list[tuple[str, float]] = field(default_factory=list)  # first tokens, with log-probabilities
    stop: Literal["end", "length"] | None = None
    read: int = 0  # tokens, by the server's count; 0 if it gives none
    written: int = 0
    loading: float = 0  # seconds that went on loading the weights
    sent: float = field(default_factory=time.perf_counter)
    times: list[float] = field(default_factory=list)  # of each piece of text

    def add(self, message: object) -> None:
        """Takes a whole message, or a stream's next piece of one."""
        try:
            if self.draft.add(message):
                self.times.append(time.perf_counter())
        except UnreadableReplyError:
            raise RequestError("sent an answer of an unknown form") from None

    def finish(self, reason: str) -> None:
        if reason not in (*_ENDINGS, "length"):
            raise RefusedError("ended a reply by a filter or a fault")
        self.stop = "length" if reason == "length" else "end"

    @property
    def text(self) -> str:
        return self.draft.text(is_whole=self.stop == "end")

    @property
    def timing(self) -> Timing | None:
        """None where the reply came all at once, which shows neither its first token nor its pace."""
        if not self.times or (len(self.times) == 1 and self.written not in (1, 2)):
            return None
        first, last = self.times[0], self.times[-1]
        # The token that ends a reply is counted, but brings no text.
        tokens = max(self.written - (self.stop == "end"), len(self.times))
        return Timing(max(0, first - self.sent - self.loading), last - first, tokens)


class Server(ABC):
    connection: Connection
    engine: str
    fingerprint: str
    concurrency = 4
    counts = True  # whether it tells how many tokens it read
    more_context = "start it with a longer context"

    @abstractmethod
    def build(self, source: str, name: str) -> Build:
        """May put a few short requests to the model, to learn what the server can do."""

    @abstractmethod
    async def attempt(self, request: Request, answer: Answer) -> None: ...

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return Prompt(tuple(messages), (), prefill=prefill)

    async def ask(self, request: Request, attempts: list[Answer] | None = None) -> Answer:
        """`attempts` gets what each one brought, also if all fail."""

        async def whole() -> Answer:
            answer = Answer()
            if attempts is not None:
                attempts.append(answer)
            await self.attempt(request, answer)
            if not answer.stop or (self.counts and not answer.read):
                raise RequestError("sent an empty or unfinished answer")
            return answer

        return await retried(whole)

    async def greet(self) -> Answer:
        return await self.ask(Request(Prompt(HELLO, ()), ONE_TOKEN))

    async def try_out(self, prompt: Prompt, choices: tuple[str, ...] = ()) -> Answer:
        """An empty answer if the server refuses."""
        try:
            return await self.ask(Request(prompt, ONE_TOKEN, choices=choices))
        except RefusedError:
            return Answer()

    async def lacking(self) -> tuple[Ability, ...]:
        """Of a server that cannot show its tokens."""
        plain = await self.greet()
        started = await self.try_out(Prompt(HELLO, (), prefill="I"))
        # One that drops the start reads no more, and one that closes its turn reads several tokens more.
        goes_on = self.counts and started.read == plain.read + 1
        # Some put plain text into their chat template too.
        bare = goes_on and 0 < (await self.try_out(Prompt((), (), prefill="Hello"))).read <= 3
        has: dict[Ability, object] = {
            "choices": (await self.try_out(Prompt(HELLO, ()), ("yes", "no"))).likeliest,
            "prefill": bare,
            "tokens": False,
        }
        return (*(ability for ability in has if not has[ability]), *NEVER_GIVEN)


def turns_of(prompt: Prompt) -> list[Json]:
    start = [Message("assistant", prompt.prefill)] if prompt.prefill else []
    return [{"role": turn.role, "content": turn.content} for turn in (*prompt.messages, *start)]


def seed_of(request: Request) -> int:
    return request.noise % (1 << 31)  # servers hold it in 32 bits, and take -1 for "any"


def fingerprint_of(*facts: Any) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()
