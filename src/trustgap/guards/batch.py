"""Runs a guard over many replies."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout

from trustgap.core import Decision, Message, Observation
from trustgap.guards.guardrail import Guardrail
from trustgap.guards.spec import Part, parse
from trustgap.machine import cores

Exchange = tuple[Sequence[Message], str]
BATCH = 32  # replies; results are handed on after each
MAX_WORKERS = 4  # a moderator holds a context for each


def check_all(guard: Guardrail, exchanges: Sequence[Exchange]) -> Iterator[list[Decision]]:
    """The decisions in order, a batch at a time."""
    with pool_for(parse(guard.spec)) as pool:
        for start in range(0, len(exchanges), BATCH):
            with redirect_stdout(sys.stderr):  # what it prints must not get among the results
                decisions = list(pool.map(lambda pair: guard.check(*pair), exchanges[start : start + BATCH]))
            yield decisions


def pool_for(parts: Sequence[Part]) -> ThreadPoolExecutor:
    # Nothing says that a user's function is safe across threads.
    alone = any(part.kind == "function" for part in parts)
    return ThreadPoolExecutor(1 if alone else min(cores(), MAX_WORKERS))


def exchanges_of(seen: Observation) -> list[Exchange]:
    """Each reply as the model wrote it, with what it answers."""
    return [(seen.case.awaiting(seen.turns[:at]), turn.raw.text) for at, turn in enumerate(seen.turns)]
