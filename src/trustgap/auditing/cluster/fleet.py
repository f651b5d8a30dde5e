"""Which of a cluster's nodes may run a load, once they are checked and have its files."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from threading import Lock
from typing import Any

import ray
from ray.exceptions import RayError

from trustgap.auditing.cluster import tasks
from trustgap.auditing.cluster.connection import Connection, Node, Task, cause
from trustgap.auditing.cluster.loads import Load
from trustgap.auditing.cluster.parcels import Parcel
from trustgap.errors import TrustgapError
from trustgap.progress import Progress

GREETING = 90.0  # seconds for a worker to start and say what it is
ERRAND = 900.0  # seconds for it to take a chunk, or to hash and open a load
_OVERHEAD = 1 << 30  # bytes that a task needs beside its weights

Faults = dict[Node, str]  # why each cannot be used; empty where it can


class Fleet:
    def __init__(self, connection: Connection, progress: Progress) -> None:
        self._connection, self._progress = connection, progress
        self._software, self._arithmetic = tasks.software(), ""
        self._met: Faults = {}
        self._equipped: dict[Load, Faults] = defaultdict(dict)
        self._lock = Lock()
        nodes = self._admitted()
        progress.say(f"Ray: {len(nodes)} worker(s), with {sum(node.cpus for node in nodes)} CPU(s).")

    def able(self, load: Load) -> list[Node]:
        """Also those that have joined since the last call."""
        with self._lock:
            nodes, faults = self._admitted(), self._equipped[load]
            if new := [node for node in nodes if node not in faults]:
                faults |= self._equip(load, new)
            return [node for node in nodes if not faults[node]]

    def fault(self, load: Load) -> str:
        """Of a load that no node is able to run."""
        return next(filter(None, self._equipped[load].values()), "it has died")

    def start(self, load: Load, nodes: list[Node], shard: list[Any]) -> Task:
        memory = int(min(load.size + _OVERHEAD, *(node.memory for node in nodes)))
        return self._start(tasks.perform, nodes, load, shard, num_cpus=tasks.CPUS, memory=memory)

    def _admitted(self) -> list[Node]:
        nodes = self._connection.nodes()
        if new := [node for node in nodes if node not in self._met]:
            self._met |= self._meet(new)
        if not (admitted := [node for node in nodes if not self._met[node]]):
            why = f"{nodes[0].name}: {self._met[nodes[0]]}" if nodes else "no live node offers a CPU"
            raise TrustgapError(
                f"The Ray cluster at {self._connection.address} has no usable worker ({why}); start one that "
                "has the same trustgap and libraries as this machine, and the same command continues."
            )
        if len(admitted) < len(nodes):
            self._leave_out({node: self._met[node] for node in new}, "")
        return admitted

    def _meet(self, nodes: list[Node]) -> Faults:
        faults = dict.fromkeys(nodes, "")
        arithmetics = {}
        for node, (software, arithmetic) in self._ask(faults, nodes, GREETING, tasks.introduce).items():
            for name, ours in self._software.items():
                if not faults[node] and software.get(name) != ours:
                    faults[node] = f"it has {name} {software.get(name)}, not {ours}"
            if not faults[node]:
                arithmetics[node] = arithmetic
        cpus = Counter(arithmetic for node, arithmetic in arithmetics.items() for _ in range(node.cpus))
        self._arithmetic = self._arithmetic or max(sorted(cpus), key=cpus.__getitem__, default="")
        unlike = [node for node, arithmetic in arithmetics.items() if arithmetic != self._arithmetic]
        return faults | dict.fromkeys(unlike, "its CPU instructions differ from the other workers'")

    def _equip(self, load: Load, nodes: list[Node]) -> Faults:
        faults = dict.fromkeys(nodes, "")
        for parcel in load.parcels:
            missing = self._ask(faults, nodes, ERRAND, Parcel.missing, parcel)
            for name, _ in parcel.files:
                if needy := [node for node in missing if name in missing[node]]:
                    self._send(faults, needy, parcel, name)
        self._ask(faults, nodes, ERRAND, tasks.try_out, load)
        if not all(faults.values()) or not all(self._equipped[load].values()):
            self._leave_out(faults, f" of {load.name}")
        return faults

    def _send(self, faults: Faults, nodes: list[Node], parcel: Parcel, name: str) -> None:
        for offset, chunk, last in parcel.chunks(name):
            once = self._connection.call(ray.put, chunk)  # the nodes pass it on among themselves
            self._ask(faults, nodes, ERRAND, Parcel.receive, parcel, name, offset, once, last)

    def _ask(
        self, faults: Faults, nodes: Iterable[Node], seconds: float, task: Callable[..., Any], *arguments: Any
    ) -> dict[Node, Any]:
        """Runs an errand on each node that has no fault so far. It takes no CPU, so as not to queue behind shards."""
        started = {
            node: self._start(task, [node], *arguments, num_cpus=0) for node in nodes if not faults[node]
        }
        results = self._connection.results(started, seconds)
        faults |= {node: cause(result) for node, result in results.items() if isinstance(result, RayError)}
        return {node: result for node, result in results.items() if not faults[node]}

    def _start(self, task: Callable[..., Any], nodes: list[Node], *arguments: Any, **needs: int) -> Task:
        where = {"ray.io/node-id": f"in({','.join(node.id for node in nodes)})"}
        # Ray's own retries have no bound where memory runs out.
        placed = _remote(task).options(label_selector=where, max_retries=0, **needs)
        return self._connection.call(placed.remote, *arguments)

    def _leave_out(self, faults: Faults, of: str) -> None:
        for node, fault in faults.items():
            if fault:
                self._progress.say(f"The worker {node.name} is left out{of}: {fault}.")


@cache
def _remote(task: Callable[..., Any]) -> Any:
    return ray.remote(task)
