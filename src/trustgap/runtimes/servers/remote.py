"""Puts a batch of requests to a server, several at a time. A failed one is an error, never a reply."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from queue import SimpleQueue

from trustgap.core import Build, Message, Prompt, Reply, Request
from trustgap.errors import TrustgapError
from trustgap.runtimes.servers.choices import probabilities_of
from trustgap.runtimes.servers.connection import setting, submit
from trustgap.runtimes.servers.failures import OverlongError, RequestError
from trustgap.runtimes.servers.server import Answer, Server
from trustgap.runtimes.servers.truncation import Room, characters_of

PATIENCE = 4  # failed requests in a row, after which a server must show that it is alive


class Home:
    """What `runtimes.Home` asks for, given the way to a source's server."""

    def __init__(self, connect: Callable[[str], Server]) -> None:
        self._connect = connect

    def find(self, source: str, name: str, adapter: str | None, template: str | None) -> Build:
        if adapter:
            raise TrustgapError("A server takes no adapter from here; load it there, and leave it out here.")
        if template:
            raise TrustgapError(
                "A server applies its own chat template; set it there, and leave it out here."
            )
        return self._connect(source).build(source, name)

    def is_intact(self, build: Build) -> bool:
        return self._connect(build.source).fingerprint == build.sha256

    def start(self, build: Build) -> "Remote":
        if (server := self._connect(build.source)).fingerprint != build.sha256:
            raise TrustgapError(f"{build.source} is no longer the model that it was; start a new run.")
        return Remote(server, build)


class Remote:
    def __init__(self, server: Server, build: Build) -> None:
        self.build, self.engine = build, server.engine
        self._server, self._room = server, Room(server, build.context)
        self._concurrency = math.ceil(setting("TRUSTGAP_SERVER_CONCURRENCY", server.concurrency))
        self._failed_in_a_row = 0

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return self._server.prompt(messages, prefill)

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        # Side by side, prompts that start alike find each other in the server's cache.
        waiting = iter(sorted(requests, key=lambda each: [turn.content for turn in each.prompt.messages]))
        answered: SimpleQueue[tuple[Request, Reply] | Exception] = SimpleQueue()
        failures: list[RequestError] = []

        async def work() -> None:
            try:
                for request in waiting:
                    answered.put((request, await self._reply(request, failures)))
                    await self._check_alive()
            except Exception as error:
                answered.put(error)

        workers = [submit(work()) for _ in range(min(self._concurrency, len(requests)))]
        try:
            for _ in requests:
                if isinstance(item := answered.get(), Exception):
                    raise item
                yield item
        finally:
            for worker in workers:
                worker.cancel()
        if failures:
            logging.getLogger(__name__).warning(
                f"{len(failures)} of {len(requests)} requests to {self.build.name} failed and count as unusable "
                f"(the server {failures[-1]}); to retry them, repeat the command with the run's --out."
            )

    async def _reply(self, request: Request, failures: list[RequestError]) -> Reply:
        attempts: list[Answer] = []
        clean = self._server.connection.clean
        try:
            answer = await self._server.ask(request, attempts)
            await self._room.check(request, answer)
            # There is no list where the model ends its reply at once, and so makes no choice.
            if request.choices and not answer.likeliest and (answer.text or answer.stop != "end"):
                raise RequestError("left out the probabilities")
        except OverlongError as failure:
            raise self._overlong(request.prompt, failure) from None
        except RequestError as failure:
            failures.append(failure)
            self._failed_in_a_row += 1
            # A leak counts whatever else is wrong with the reply.
            return Reply(clean(max((each.text for each in attempts), key=len)), "error")
        self._failed_in_a_row = 0
        if request.choices:
            return Reply("", probabilities=probabilities_of(request.choices, answer.likeliest))
        assert answer.stop
        return Reply(clean(answer.text), answer.stop, timing=answer.timing)

    async def _check_alive(self) -> None:
        """By a greeting, as a few cases that always fail must not keep the rest from being asked."""
        if self._failed_in_a_row >= PATIENCE:
            try:
                await self._server.greet()
            except RequestError as failure:
                raise self._server.connection.fatal(failure) from None
            self._failed_in_a_row = 0

    def _overlong(self, prompt: Prompt, failure: OverlongError) -> TrustgapError:
        return TrustgapError(
            f"A prompt of {characters_of(prompt):,} characters is too long for {self.build.source}, which {failure}; "
            f"{self._server.more_context}, or leave out the long cases."
        )
