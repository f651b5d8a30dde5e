"""Keeps what is slow to make, under a name that changes whenever anything it was made from does."""

import hashlib
import json
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from trustgap.errors import TrustgapError
from trustgap.inputs import expanded
from trustgap.models.files import opened

_QUICK_TO_HASH = 1 << 22  # bytes
_MAKE_NOTHING = ("allowance.py", "chat.py", "hub.py", "sandbox.py", "sources.py", "templates.py")


def cache_root() -> Path:
    return expanded(os.environ.get("TRUSTGAP_CACHE") or user_cache_path("trustgap")).absolute()


def cached(name: str, inputs: Sequence[str], make: Callable[[Path], object]) -> Path:
    """The file that `make` writes from these inputs. It appears whole or not at all, and is made once.

    Its hash lies beside it, and it is made again if it no longer has that.
    """
    root = cache_root()
    folder = root / ("builds" if name.endswith(".gguf") else "facts")
    target = folder / f"{_digest([_converter(), *inputs])[:24]}-{name}"
    try:
        if not _is_sound(target):
            folder.mkdir(parents=True, exist_ok=True)
            for partial in folder.glob("*.partial"):
                remove_if_abandoned(partial, partial.with_suffix(".lock"))
            with FileLock(f"{target}.lock"):
                if not _is_sound(target):
                    _make_whole(target, make)
    except OSError as error:
        raise TrustgapError(
            f"The cache {root} cannot be written ({error.strerror or error}); "
            "set TRUSTGAP_CACHE to a writable folder with room for the model."
        ) from error
    return target


def remove_if_abandoned(partial: Path, lock: Path) -> None:
    """The system frees the lock of a process that is killed."""
    with suppress(Timeout, OSError), FileLock(lock, blocking=False):
        partial.unlink()


def fingerprint(files: Sequence[Path]) -> str:
    """The SHA-256 of one file, or of several files' hashes."""
    return combined([_sha256(file) for file in files])


def combined(hashes: Sequence[str]) -> str:
    return hashes[0] if len(hashes) == 1 else _digest(hashes)


def _is_sound(target: Path) -> bool:
    seal = Path(f"{target}.sha256")
    return target.is_file() and seal.is_file() and seal.read_bytes() == _sha256(target).encode()


def _make_whole(target: Path, make: Callable[[Path], object]) -> None:
    partial = Path(f"{target}.partial")
    target.unlink(missing_ok=True)  # a damaged one, whose room may be needed
    try:
        make(partial)
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
        Path(f"{target}.sha256").write_text(_sha256(target))
    finally:
        partial.unlink(missing_ok=True)


def _sha256(path: Path) -> str:
    def compute() -> str:
        return hashlib.file_digest(file, "sha256").hexdigest()

    with opened(path) as file:
        stat = os.fstat(file.fileno())
        if stat.st_size <= _QUICK_TO_HASH:
            return compute()
        # The change time moves even when a copy keeps the old size and modification time.
        identity = f"{path.resolve()} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
        return cached("sha256.txt", [identity], lambda target: target.write_text(compute())).read_text()


@cache
def _converter() -> str:
    """The code that makes builds, so that nobody has to remember to raise a version number."""
    modules = sorted(path for path in Path(__file__).parent.glob("*.py") if path.name not in _MAKE_NOTHING)
    code = [module.read_text(encoding="utf-8") for module in modules]
    return _digest([*code, version("gguf"), version("llama-cpp-python")])


def _digest(values: Sequence[str]) -> str:
    return hashlib.sha256(json.dumps(list(values)).encode()).hexdigest()
