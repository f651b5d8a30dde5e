"""Remembers where recent runs are. The cache holds only their paths, so deleting a run deletes its replies."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from trustgap.errors import TrustgapError
from trustgap.models.cache import cache_root
from trustgap.store.folder import DATABASE, publish

FOLDER = "runs"  # in the cache
MOST_OF_ONE_ORIGIN, MOST = 20, 1000


def remember(origin: str, run: Path) -> None:
    """A file for each origin and run, so that audits which share a cache need no lock."""
    path = os.fsencode(run.resolve())
    with suppress(OSError, TrustgapError):  # which costs a later audit only time
        cache_root().mkdir(parents=True, exist_ok=True)
        publish(cache_root() / FOLDER / f"{origin}-{hashlib.sha256(path).hexdigest()[:16]}", path)
        for pointer in _newest_first(origin)[MOST_OF_ONE_ORIGIN:]:
            pointer.unlink(missing_ok=True)
        for pointer in _newest_first("*")[MOST:]:
            pointer.unlink(missing_ok=True)


def runs_of(origin: str) -> list[Path]:
    """The latest first. Those that have gone are forgotten."""
    runs = []
    for pointer in _newest_first(origin):
        with suppress(OSError, ValueError):
            if ((run := Path(os.fsdecode(pointer.read_bytes()))) / DATABASE).is_file():
                runs.append(run)
            else:
                pointer.unlink()
    return runs


def _newest_first(origin: str) -> list[Path]:
    written = {}
    with suppress(OSError):
        for pointer in (cache_root() / FOLDER).glob(f"{origin}-*"):
            with suppress(OSError):  # another audit may have removed it
                written[pointer] = pointer.stat().st_mtime_ns
    return sorted(written, key=written.__getitem__, reverse=True)
