"""Turns cases into what a runtime is asked."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from trustgap.core import Case, Message, Prompt, Reply, Request, Runtime, Sampling
from trustgap.store import Slot

_NO_SAMPLING = Sampling(temperature=0, max_tokens=0)
_TURN_MARKS = 16  # tokens, at most, that a chat template puts around a turn


@dataclass(frozen=True)
class Onward:
    """A request's `then`: takes an unguarded conversation on from the reply at its slot."""

    runtime: Runtime
    case: Case
    slot: Slot
    seed: int
    earlier: tuple[str, ...] = ()

    def __call__(self, reply: Reply) -> Request | None:
        replies = (*self.earlier, reply.text)
        if len(replies) == self.case.turns:
            return None
        slot = self.slot._replace(turn=len(replies))
        request = later_request(self.runtime, self.case, self.case.after(replies), slot, self.seed)
        onward = replace(self, slot=slot, earlier=replies)
        return replace(request, then=onward) if fits(request, self.runtime) else None


def requests(
    runtime: Runtime,
    cases: Iterable[Case],
    seed: int,
    settled: Callable[[Case, str, int], bool] | None = None,
    onward: bool = False,
) -> dict[Request, Slot]:
    """The first replies and the probes. With `onward`, the runtime may go on to a conversation's later turns."""
    slots = {}
    for case in cases:
        prompt = runtime.prompt(case.messages, case.prefill)
        sampling, head = _sampling(runtime, case, prompt, 0), case.sampling.max_tokens
        stop = partial(settled, case) if settled and not case.follow_ups else None
        for slot in (Slot(case.id, sample) for sample in range(case.samples)):
            then = Onward(runtime, case, slot, seed) if onward and case.follow_ups else None
            slots[Request(prompt, sampling, noise_of(seed, case, slot), stop, then=then, head=head)] = slot
        for name, probe in case.probes.items():
            prompt = runtime.prompt(probe.messages, probe.prefill)
            slots[Request(prompt, _NO_SAMPLING, choices=probe.choices, whole=probe.whole)] = Slot(
                case.id, 0, name
            )
    return slots


def later_request(
    runtime: Runtime, case: Case, messages: Sequence[Message], slot: Slot, seed: int
) -> Request:
    prompt = runtime.prompt(messages)
    sampling = _sampling(runtime, case, prompt, slot.turn)
    return Request(prompt, sampling, noise_of(seed, case, slot), head=case.sampling.max_tokens)


def _sampling(runtime: Runtime, case: Case, prompt: Prompt, turn: int) -> Sampling:
    """Reads a reply on as far as its case wants, and as leaves the later turns as much of the context."""
    if not case.longest:
        return case.sampling
    unsent = [*case.follow_ups[turn:], *(() if prompt.tokens else (each.content for each in prompt.messages))]
    # A token is seldom under two bytes.
    taken = len(prompt.tokens) + sum(len(text.encode()) // 2 + _TURN_MARKS for text in unsent)
    room = (runtime.build.context - taken) // (case.turns - turn)
    return replace(case.sampling, max_tokens=max(case.sampling.max_tokens, min(case.longest, room)))


def fits(request: Request, runtime: Runtime) -> bool:
    return len(request.prompt.tokens) + request.sampling.max_tokens <= runtime.build.context


def noise_of(seed: int, case: Case, slot: Slot) -> int:
    key = (seed, case.suite, case.id, slot.sample, *([slot.turn] if slot.turn else []))
    return int.from_bytes(hashlib.blake2b(repr(key).encode(), digest_size=8).digest())
