"""The folder that an export goes to: written whole or not at all, and never over anything."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from trustgap.errors import TrustgapError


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
        draft = Path(mkdtemp(prefix=".unfinished-export-", dir=target.parent))
        try:
            yield draft
            if target.exists():
                target.rmdir()  # fails, as the next step does, if a file has come there since
            draft.rename(target)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
    except OSError as error:
        cause = error.strerror or error
        raise TrustgapError(
            f"Cannot export to {out} ({cause}); mend that, or choose another folder."
        ) from error
