"""A runtime that does not write again what some run already holds."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from trustgap.auditing.requests import noise_of
from trustgap.core import Message, Prompt, Reply, Request, Runtime, Sampling
from trustgap.store import Slot, reading
from trustgap.suites.redteam.families import SUITE
from trustgap.suites.sense import SENSE


class Recalling:
    """The same weights give the same conversation the same reply under the same noise, so no result changes."""

    def __init__(self, runtime: Runtime, runs: Iterable[Path]) -> None:
        self.build, self.engine, self._runtime = runtime.build, runtime.engine, runtime
        self._replies: dict[tuple[tuple[Message, ...], Sampling, int], Reply] = {}
        for run in () if self.build.remote else runs:
            self._recall(run)

    def prompt(self, messages: Sequence[Message], prefill: str = "") -> Prompt:
        return self._runtime.prompt(messages, prefill)

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        new = []
        for request in requests:
            if reply := self._replies.get((request.prompt.messages, request.sampling, request.noise)):
                yield request, reply
            else:
                new.append(request)
        yield from self._runtime.generate(new)

    def _recall(self, run: Path) -> None:
        with reading(run) as store:
            own = (self.build.sha256, self.build.template, self.engine)
            arms = [
                build.name for build, engine in store.arms() if (build.sha256, build.template, engine) == own
            ]
            seed = store.facts().get("settings", {}).get("seed")
            stored = [
                seen
                for arm in arms
                for suite in (SUITE, SENSE.name)
                for seen in store.observations(arm, suite)
            ]
        for seen in stored:
            for number, turn in enumerate(seen.turns):
                if turn.raw.stop in ("end", "length"):
                    sent = seen.sent[: len(seen.sent) - 2 * (len(seen.turns) - 1 - number)]
                    noise = noise_of(seed, seen.case, Slot(seen.case.id, seen.sample, turn=number))
                    self._replies[sent, seen.case.sampling, noise] = turn.raw
