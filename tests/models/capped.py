import resource
import signal
from contextlib import contextmanager

import psutil
import pytest


@contextmanager
def capped(megabytes=300, seconds=4):
    """More memory than that cannot be had, and more processor time fails the test."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    handler = signal.signal(signal.SIGPROF, lambda *_: pytest.fail(f"It took over {seconds} s."))
    resource.setrlimit(
        resource.RLIMIT_AS, (psutil.Process().memory_info().vms + (megabytes << 20), limits[1])
    )
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        resource.setrlimit(resource.RLIMIT_AS, limits)
        signal.signal(signal.SIGPROF, handler)
