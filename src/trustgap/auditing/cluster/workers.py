"""An audit's requests and unchecked replies, as shards for the workers, beside what stays on the driver."""

from collections.abc import Generator, Iterator
from contextlib import closing
from itertools import repeat
from threading import Lock

from trustgap.auditing.cluster.connection import POLL, Connection
from trustgap.auditing.cluster.fleet import Fleet
from trustgap.auditing.cluster.flight import Flight, Pulse, Shard
from trustgap.auditing.cluster.loads import BuildLoad, GuardLoad
from trustgap.auditing.cluster.shards import shards
from trustgap.auditing.guarding import has_function
from trustgap.auditing.workers import Answer, Asked, Checked, Unchecked, Workers
from trustgap.guards import Guardrail
from trustgap.guards.batch import BATCH
from trustgap.progress import Progress


class Cluster(Workers):
    """Safe to share between the threads of several audits."""

    def __init__(self, connection: Connection, fleet: Fleet, progress: Progress) -> None:
        self.turn = Lock()
        self._connection, self._fleet, self._progress, self._pulse = connection, fleet, progress, Pulse()
        self._kept: set[GuardLoad] = set()

    def answers(self, asked: Asked) -> Iterator[Answer]:
        # A server is the driver's to ask: its key, and perhaps its address, are known only here.
        servers = {runtime: requests for runtime, requests in asked.items() if runtime.build.remote}
        with closing(self._flight()) as flight:
            for runtime, requests in asked.items():
                if requests and runtime not in servers:
                    load = BuildLoad.of(runtime)
                    flight.send(load, [Shard(load, shard, runtime) for shard in shards(requests)])
                    yield from _answers(flight, 0)
            for answer in super().answers(servers):
                yield answer
                yield from _answers(flight, 0)
            while flight:
                yield from _answers(flight, POLL)

    def decisions(self, unchecked: Unchecked) -> Generator[Checked, None, None]:
        kept = {}
        with closing(self._flight()) as flight:
            for arm, (guard, exchanges) in unchecked.items():
                if load := self._travelling(guard):
                    starts = range(0, len(exchanges), BATCH)
                    flight.send(
                        load, [Shard(load, [*exchanges[at : at + BATCH]], (arm, at)) for at in starts]
                    )
                    yield from _decisions(flight, 0)
                else:
                    kept[arm] = guard, exchanges
            with closing(super().decisions(kept)) as here:  # it holds the turn
                for checked in here:
                    yield checked
                    yield from _decisions(flight, 0)
            while flight:
                yield from _decisions(flight, POLL)

    def _flight(self) -> Flight:
        return Flight(self._connection, self._fleet, self._pulse, self._progress)

    def _travelling(self, guard: Guardrail) -> GuardLoad | None:
        if has_function(guard.spec):
            return None
        if self._fleet.able(load := GuardLoad.of(guard)):
            return load
        if load not in self._kept:
            self._kept.add(load)
            self._progress.say(
                f"No worker can open {load.name} ({self._fleet.fault(load)}), so it runs here."
            )
        return None


def _answers(flight: Flight, seconds: float) -> Iterator[Answer]:
    for shard, replies in flight.landed(seconds):
        yield from zip(repeat(shard.owner), shard.items, replies)


def _decisions(flight: Flight, seconds: float) -> Iterator[Checked]:
    for shard, decisions in flight.landed(seconds):
        arm, start = shard.owner
        yield arm, start, decisions
