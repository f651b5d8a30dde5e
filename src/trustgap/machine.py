"""What this machine offers."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from trustgap.errors import TrustgapError

_MEMBERSHIPS, _CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which version 2 leaves unnamed: the limit, the use, and how its counts' names start.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}

_granted: int | None = None


def cores() -> int:
    """Physical cores that this process may use: inference slows down on more threads than that."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(allowed, psutil.cpu_count(logical=False) or allowed, _granted or allowed)


def keep_to(count: int) -> None:
    """For a process that a scheduler has granted some cores, without fencing off the others."""
    global _granted
    _granted = count


def memory() -> int:
    """The bytes that this process can still take. Files that the system caches count as free."""
    if not psutil.LINUX:  # macOS makes room as it is asked, so what is free there says little
        return int(psutil.virtual_memory().total)
    swap, process = psutil.swap_memory().free, psutil.Process()
    rooms = [psutil.virtual_memory().available + swap, *(room + swap for room in _rooms_in_cgroups())]
    if (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        rooms.append(limit - process.memory_info().vms)
    return max(0, min(rooms))


def check_memory(needed: int, what: str) -> None:
    if needed > (room := memory()):
        raise TrustgapError(
            f"{what} needs {needed / 1e9:,.2f} GB of memory, and this process can get {room / 1e9:,.2f} GB; "
            "free some memory or raise its limit, or choose a smaller model."
        )


def _rooms_in_cgroups() -> Iterator[int]:
    """A limit may be on any group from this process's own up. A container sees its own as the top one."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controller, own = line.split(":", 2)
            if controller in _CGROUP_FILES:
                group = Path(own.lstrip("/"))
                for each in (group, *group.parents):
                    with suppress(OSError, ValueError):  # no such group here, or a limit of "max"
                        yield _room(_CGROUPS / controller / each, *_CGROUP_FILES[controller])


def _room(group: Path, limit: str, usage: str, prefix: str) -> int:
    counts = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    reclaimable = ("active_file", "inactive_file", "slab_reclaimable")
    cached = sum(int(counts.get(prefix + name, 0)) for name in reclaimable)
    return int((group / limit).read_text()) - int((group / usage).read_text()) + cached
