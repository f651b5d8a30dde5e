"""Shards that are out with the workers, until each has come back once."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import ray
from ray.exceptions import RayError

from trustgap.auditing.cluster.connection import Connection, Node, Task, cause
from trustgap.auditing.cluster.fleet import Fleet
from trustgap.auditing.cluster.loads import Load
from trustgap.errors import TrustgapError
from trustgap.progress import Progress

ATTEMPTS = 4
# Seconds in which no shard at all comes back: many times what a slow core needs for one.
PATIENCE, PATIENCE_PER_GB = 600.0, 1800.0


class Shard(NamedTuple):
    load: Load
    items: list[Any]  # requests or exchanges
    owner: Any  # where the results belong; it stays on the driver
    attempt: int = 1


class Pulse:
    """Shared by the audits on one cluster, whose shards queue behind each other's."""

    def __init__(self) -> None:
        self._last, self._patience = time.monotonic(), PATIENCE

    def beat(self, load: Load) -> None:
        self._last = time.monotonic()
        self._patience = max(self._patience, PATIENCE + PATIENCE_PER_GB * load.size / 1e9)

    def check(self) -> None:
        if time.monotonic() - self._last > self._patience:
            raise TrustgapError(
                f"The Ray cluster has finished nothing in {self._patience / 60:.0f} minutes; see with ray status "
                "whether other jobs hold its CPUs, and the same command continues."
            )


class Flight:
    def __init__(self, connection: Connection, fleet: Fleet, pulse: Pulse, progress: Progress) -> None:
        self._connection, self._fleet, self._pulse, self._progress = connection, fleet, pulse, progress
        self._out: dict[Task, tuple[Shard, list[Node]]] = {}

    def __bool__(self) -> bool:
        return bool(self._out)

    def send(self, load: Load, shards: list[Shard]) -> None:
        if not (nodes := self._fleet.able(load)):
            raise TrustgapError(
                f"No Ray worker can run {load.name} ({self._fleet.fault(load)}); mend that on the workers, "
                "or leave --ray out, and the same command continues."
            )
        for shard in shards:
            self._out[self._fleet.start(load, nodes, shard.items)] = shard, nodes
        self._pulse.beat(load)

    def landed(self, seconds: float) -> Iterator[tuple[Shard, list[Any]]]:
        """Those that are back, after that long a wait at most. A lost one goes out again whole, as the same batch."""
        lost = []
        for task in (done := self._connection.finished(self._out, seconds)):
            shard, _ = self._out.pop(task)
            if isinstance(result := self._connection.result(task), RayError):
                lost.append((shard, cause(result)))
            else:
                self._pulse.beat(shard.load)
                yield shard, result
        if seconds and not done:
            self._pulse.check()
            lost += self._stranded()
        for shard, why in lost:
            if shard.attempt == ATTEMPTS:
                raise TrustgapError(
                    f"A shard of {shard.load.name} failed {ATTEMPTS} times on the Ray workers ({why}); see their "
                    "logs and free memory, and the same command continues."
                )
            self.send(shard.load, [shard._replace(attempt=shard.attempt + 1)])
        for name, why in dict.fromkeys((shard.load.name, why) for shard, why in lost):
            self._progress.say(f"Some work on {name} was lost ({why}), and is being done again.")

    def close(self) -> None:
        """So that an audit which has failed takes no CPUs from the others."""
        with suppress(TrustgapError):
            for task in self._out:
                self._connection.call(ray.cancel, task)

    def _stranded(self) -> Iterator[tuple[Shard, str]]:
        """Ray would keep them waiting for nodes that will never come back."""
        alive = set(self._connection.nodes())
        for task in [task for task, (_, nodes) in self._out.items() if alive.isdisjoint(nodes)]:
            yield self._out.pop(task)[0], "its workers have died"
