"""Audits of several models at once, so that one's shards fill the workers while the driver judges another."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from trustgap.auditing import cluster
from trustgap.auditing.workers import Workers
from trustgap.progress import Progress
from trustgap.run import Run
from trustgap.settings import Settings, short_name

AT_ONCE = 4  # each holds its cases and guards in the driver's memory


def together(
    audit: Callable[[str, Settings, Progress, Workers], Run],
    audits: Sequence[tuple[str, Settings]],
    address: str,
    quiet: bool,
) -> Iterator[Run]:
    """In order, once all have ended. One that fails lets the others finish."""
    # The cluster is left first, which ends the threads if this one is interrupted.
    with ThreadPoolExecutor(AT_ONCE) as pool, cluster.joined(address, Progress(quiet)) as workers:
        runs = [
            pool.submit(audit, model, own, Progress(quiet, short_name(model)), workers)
            for model, own in audits
        ]
        try:
            wait(runs)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
    return (run.result() for run in runs)
