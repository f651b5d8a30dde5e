"""The driver's line to a Ray cluster, on which nothing waits for ever."""

import atexit
import logging
import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any, NamedTuple, TypeVar

import ray
from ray.exceptions import AuthenticationError, RayError, RayTaskError

from trustgap.errors import TrustgapError

SILENCE = 30.0  # seconds, after which a cluster counts as gone
POLL = 1.0  # seconds

T = TypeVar("T")
Task = Any  # Ray's reference to a result; its client has another class for it


class Node(NamedTuple):
    id: str
    name: str
    cpus: int
    memory: float  # bytes


class Connection:
    def __init__(self, address: str) -> None:
        self.address = address
        self.ended: TrustgapError | None = None

    def call(self, function: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """Calls Ray, which would block for many minutes on a head that has stopped answering."""
        if self.ended:
            raise self.ended
        result: Future[T] = Future()

        def work() -> None:
            try:
                result.set_result(function(*arguments, **options))
            except BaseException as error:
                result.set_exception(error)

        Thread(target=work, daemon=True).start()
        if not wait([result], SILENCE).done:
            atexit.unregister(ray.shutdown)  # it would wait for that call
            raise self._lost(f"no answer in {SILENCE:.0f} s")
        try:
            return result.result()
        except AuthenticationError as error:
            raise TrustgapError(
                f"The Ray cluster at {self.address} and this machine do not share a token; set RAY_AUTH_TOKEN to "
                "the cluster's, or RAY_AUTH_MODE=disabled if it has none."
            ) from error
        except ConnectionError as error:
            raise self._lost(cause(error)) from error

    def nodes(self) -> list[Node]:
        """Those that are alive and offer a CPU."""
        return [
            Node(node["NodeID"], f"{node['NodeName']} ({node['NodeID'][:6]})", cpus, offer.get("memory", 0))
            for node in self.call(ray.nodes)
            if node["Alive"] and (cpus := int((offer := node["Resources"]).get("CPU", 0)))
        ]

    def finished(self, tasks: Collection[Task], seconds: float = POLL) -> list[Task]:
        """Waits that long at most for the first."""
        if not tasks or not self.call(ray.wait, list(tasks), timeout=seconds)[0]:
            return []
        return list(self.call(ray.wait, list(tasks), num_returns=len(tasks), timeout=0)[0])

    def result(self, task: Task) -> Any:
        """Of a finished task: what it returned, or else the `RayError` that it ended in."""
        try:
            return self.call(ray.get, task)
        except RayError as error:
            return error

    def results(self, tasks: dict[Node, Task], seconds: float) -> dict[Node, Any]:
        """Of one task on each node."""
        results: dict[Node, Any] = dict.fromkeys(tasks, RayError(f"no answer in {seconds:.0f} s"))
        waiting, deadline = {task: node for node, task in tasks.items()}, time.monotonic() + seconds
        while waiting and time.monotonic() < deadline:
            for task in (done := self.finished(waiting)):
                results[waiting.pop(task)] = self.result(task)
            if not done:
                alive = self.nodes()
                for task in [task for task, node in waiting.items() if node not in alive]:
                    results[waiting.pop(task)] = RayError("it has died")
        return results

    def _lost(self, why: str) -> TrustgapError:
        self.ended = TrustgapError(
            f"The Ray cluster at {self.address} does not answer ({why}); check the address and that it runs, "
            "and the same command continues."
        )
        return self.ended


@contextmanager
def connected(address: str) -> Iterator[Connection]:
    connection, own = Connection(address), not ray.is_initialized()
    if address == "local":  # Ray's word for a new cluster, which would only slow one machine down
        raise TrustgapError("The Ray address local names no cluster; for one machine, leave --ray out.")
    if not own and address != "auto":
        raise TrustgapError(
            f"This program is already connected to Ray; give the address auto, not {address}."
        )
    try:
        if own:
            connection.call(ray.init, address, logging_level=logging.CRITICAL, log_to_driver=False)
    except TrustgapError:
        raise
    except Exception as error:  # for a bad address, token or version, Ray raises plain ones
        raise TrustgapError(
            f"Cannot join the Ray cluster at {address} ({cause(error)}); mend that, or give another address, "
            "such as auto or ray://head:10001."
        ) from error
    try:
        yield connection
    finally:
        connection.ended = connection.ended or TrustgapError("The audit has left its Ray cluster.")
        if own:
            # Also from a lost cluster: Ray's threads would otherwise crash the process as it exits.
            with suppress(TrustgapError):
                Connection(address).call(ray.shutdown)


def cause(error: BaseException) -> str:
    """In a few words, without Ray's traceback or advice."""
    error = error.cause if isinstance(error, RayTaskError) else error
    lines = str(error).strip().splitlines() or [type(error).__name__]
    line = lines[-1] if any(each.startswith("Traceback") for each in lines) else lines[0]
    return line.partition("; ")[0].partition(". ")[0].rstrip(".: ")[:300]
