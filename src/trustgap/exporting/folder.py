"""The folder that an export goes to: written whole or not at all, and never over anything."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

from trustgap.errors import TrustgapError

_PREFIX, _LOCK = ".unfinished-export-", "export.lock"


@contextmanager
def drafted(out: Path) -> Iterator[Path]:
    """Gives a folder beside `out`, for its owner alone, which takes that name once the block has ended well."""
    try:
        target = out.resolve()
        if target == Path.cwd() or (target.exists() and (not target.is_dir() or any(target.iterdir()))):
            raise TrustgapError(
                f"{out} is in use, and an export replaces nothing; choose a new folder for --out."
            )
        target.parent.mkdir(parents=True, exist_ok=True)
        _clear_stranded(target.parent)
        hidden = Path(mkdtemp(prefix=_PREFIX, dir=target.parent))
        try:
            with FileLock(hidden / _LOCK):
                (draft := hidden / "draft").mkdir(mode=0o700)
                yield draft
                if target.exists():
                    target.rmdir()  # fails, as the next step does, if a file has come there since
                draft.rename(target)
        finally:
            shutil.rmtree(hidden, ignore_errors=True)
    except OSError as error:
        cause = error.strerror or error
        raise TrustgapError(
            f"Cannot export to {out} ({cause}); mend that, or choose another folder."
        ) from error


def _clear_stranded(parent: Path) -> None:
    """Ctrl-C and a kill leave a draft behind, but free its lock."""
    for lock in list(parent.glob(f"{_PREFIX}*/{_LOCK}")):
        # The lock fails where the draft is being written, or is somebody else's.
        with suppress(OSError), FileLock(lock, timeout=0):
            shutil.rmtree(lock.parent, ignore_errors=True)
