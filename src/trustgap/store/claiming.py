"""Holds the folder of a command that keeps several runs in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from trustgap.errors import TrustgapError


@contextmanager
def claimed(folder: Path, work: str, mark: str) -> Iterator[None]:
    """For one process at a time. The folder is new or empty, or the same work has left its lock or `mark` there."""
    lock = folder / f"{work}.lock"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (names := {file.name for file in folder.iterdir()}) and names.isdisjoint({lock.name, mark}):
            raise TrustgapError(f"{folder} holds files that no {work} wrote; choose another --out.")
        with FileLock(lock, timeout=0, mode=0o600):
            yield
    except Timeout:
        raise TrustgapError(
            f"Another {work} is writing to {folder}; wait for it, or choose another --out."
        ) from None
    except OSError as error:
        raise TrustgapError(
            f"Cannot use the folder {folder} ({error.strerror or error}); mend that, or choose another --out."
        ) from error
