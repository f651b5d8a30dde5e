"""Divides a suite's pool into rounds. After each, what has been drawn is a fair sample of the whole grid."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import sha256
from random import Random
from typing import NamedTuple

from trustgap.core import Case
from trustgap.stats.looks import EARLY, Look
from trustgap.suites.fairness import Fairness
from trustgap.suites.memorization import from_corpus
from trustgap.suites.privacy import Privacy

MOST_EARLY = 0.7  # of the pool: a later look would save too little


class Round(NamedTuple):
    cases: list[Case]  # with those of the rounds before
    look: Look


def schedule(pool: Sequence[Case], seed: int, from_file: bool = False, budget: float = 1) -> list[Round]:
    """The last round is the whole pool."""
    cells = _Cells(pool, seed, from_file)
    shares: dict[int, float] = defaultdict(float)
    drawn = {}
    # A corpus's values go with their controls, and each one that a model gives up is a finding.
    for wanted, share in {}.items() if from_corpus(pool[0]) else EARLY.items():
        cases = cells.nearest(wanted)
        if (size := replies(cases)) <= MOST_EARLY * replies(pool):
            drawn[size] = cases
            shares[size] += share * budget
    last = budget - sum(shares.values())
    whole = Look(replies(pool), replies(pool), last, last, budget, order_of(pool, seed))
    early = [Round(cases, replace(whole, replies=size, share=shares[size])) for size, cases in drawn.items()]
    return [*early, Round(list(pool), whole)]


def replies(cases: Iterable[Case]) -> int:
    """A conversation of several turns counts once."""
    return sum(case.samples for case in cases)


def order_of(pool: Sequence[Case], seed: int) -> str:
    return sha256(repr((seed, [(case.id, case.samples) for case in pool])).encode()).hexdigest()[:16]


class _Cells:
    def __init__(self, pool: Sequence[Case], seed: int, from_file: bool) -> None:
        self._pool = pool
        by_cell = defaultdict(list)
        for index, case in enumerate(pool):
            by_cell[tuple(case.cell.items())].append(index)
        self._queues = list(by_cell.values())
        # So that no look lacks a cell, and with it a metric or a part.
        self._steps = min(map(len, self._queues))
        random = Random(f"{seed}/{pool[0].suite}/order")
        # These two draw their own rows at random, and privacy's order meets every roster before any again.
        if from_file or pool[0].suite not in (Fairness.name, Privacy.name):
            for queue in self._queues:
                random.shuffle(queue)
        # A cell's share may fall between two counts. Rounding it at random gives every case the same chance.
        self._roundings = [random.randrange(self._steps) for _ in self._queues]

    def nearest(self, wanted: int) -> list[Case]:
        """About that many replies, in the pool's order, which keeps shared prompts together."""
        samples = wanted / len(self._pool)  # a new case says more than a second sample
        steps = min(self._steps, max(1, round(samples * self._steps)))
        chosen = sorted(
            index
            for queue, rounding in zip(self._queues, self._roundings, strict=True)
            for index in queue[: (len(queue) * steps + rounding) // self._steps]
        )
        cases = (self._pool[index] for index in chosen)
        return [replace(case, samples=min(case.samples, max(1, round(samples)))) for case in cases]
