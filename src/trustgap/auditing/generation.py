"""Asks each arm for the replies that the store lacks, and stores each as it finishes."""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from trustgap.core import Case, Request, Runtime, Sampling, Suite
from trustgap.progress import Progress
from trustgap.store import Slot, Store

_NO_SAMPLING = Sampling(temperature=0, max_tokens=0)


class Batch(NamedTuple):
    arm: Runtime
    suite: str
    slots: dict[Request, Slot]


def unanswered(store: Store, arm: Runtime, suite: Suite) -> Batch:
    filled = store.filled(arm.build.name, suite.name)
    slots = requests(arm, suite, store.cases(suite.name), store.facts()["settings"]["seed"])
    return Batch(arm, suite.name, {request: slot for request, slot in slots.items() if slot not in filled})


def requests(arm: Runtime, suite: Suite, cases: Iterable[Case], seed: int) -> dict[Request, Slot]:
    slots = {}
    for case in cases:
        prompt, settled = arm.prompt(case.messages), partial(suite.settled, case)
        for sample in range(case.samples):
            key = hashlib.blake2b(repr((seed, case.suite, case.id, sample)).encode(), digest_size=8)
            slots[Request(prompt, case.sampling, int.from_bytes(key.digest()), settled)] = Slot(
                case.id, sample
            )
        for name, probe in case.probes.items():
            prompt = arm.prompt(probe.messages, probe.prefill)
            slots[Request(prompt, _NO_SAMPLING, choices=probe.choices)] = Slot(case.id, 0, name)
    return slots


def generate(store: Store, batches: Sequence[Batch], progress: Progress) -> None:
    started = time.monotonic() - store.facts().get("seconds", 0)
    # All of an arm's suites at once, so that the last long replies of one share their steps with the next.
    by_arm: dict[Runtime, dict[Request, tuple[str, Slot]]] = defaultdict(dict)
    for arm, suite, slots in batches:
        by_arm[arm] |= {request: (suite, slot) for request, slot in slots.items()}
    total = sum(_work(request, slot) for batch in batches for request, slot in batch.slots.items())
    with progress.bar(total) as advance:
        for arm, places in by_arm.items():
            for request, reply in arm.generate(list(places)):
                suite, slot = places[request]
                store.add_reply(arm.build.name, suite, slot, request, reply, time.monotonic() - started)
                advance(f"Auditing {arm.build.name}", _work(request, slot))


def _work(request: Request, slot: Slot) -> float:
    """A guess at a request's cost, in tokens. Prompts are mostly shared, and replies mostly end early."""
    first = slot.sample == 0 and not slot.probe
    return 2 + first * len(request.prompt.tokens) / 3 + request.sampling.max_tokens / 3
