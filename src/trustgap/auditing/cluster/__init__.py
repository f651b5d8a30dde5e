"""Spreads audits over a Ray cluster. Only the driver, which is this process, ever writes to a run."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from trustgap.auditing.workers import Workers
from trustgap.extras import needing
from trustgap.progress import Progress

# Ray reads these when it is imported.
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # After this long without its head Ray ends the process with status 1, which a gate reads as "worse".
    "RAY_gcs_rpc_server_reconnect_timeout_s": "1000000",
}


@contextmanager
def joined(address: str, progress: Progress) -> Iterator[Workers]:
    for name, value in _SETTINGS.items():
        os.environ.setdefault(name, value)
    with needing("ray"):
        from trustgap.auditing.cluster.connection import connected
        from trustgap.auditing.cluster.fleet import Fleet
        from trustgap.auditing.cluster.workers import Cluster

    with redirect_stdout(sys.stderr), connected(address) as connection:
        with progress.doing(f"Meeting the workers at {address}"):
            fleet = Fleet(connection, progress)
        yield Cluster(connection, fleet, progress)
