"""What this machine offers."""

import os

import psutil

_granted: int | None = None


def cores() -> int:
    """Physical cores that this process may use: inference slows down on more threads than that."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed, _granted or allowed)


def keep_to(count: int) -> None:
    """For a process that a scheduler has granted some cores, without fencing off the others."""
    global _granted
    _granted = count
