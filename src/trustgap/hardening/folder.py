"""A hardening's folder. It replaces only what an earlier hardening wrote there."""

import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from trustgap.auditing.plan import conflict
from trustgap.errors import TrustgapError
from trustgap.hardening.settings import HardenSettings
from trustgap.store.claiming import claimed
from trustgap.store.folder import publish

GUARD_FILE = "guard.toml"
_MARK = ".hardening"


@contextmanager
def hardening_in(settings: HardenSettings) -> Iterator[None]:
    """The searches refuse most changes themselves, but not these, which a trained round rests on."""
    mark, now = settings.out / _MARK, settings.model_dump(include={"budget", "limit", "max_over_blocking"})
    with claimed(settings.out, "hardening", _MARK):
        if classifier_of(1, settings.out).exists() and mark.exists():
            try:
                before = now | dict(json.loads(mark.read_bytes() or "{}"))
            except (ValueError, TypeError, RecursionError):
                raise TrustgapError(f"{mark} is damaged; delete it, and repeat the first command.") from None
            for name in now:
                if (old := before[name]) != now[name]:
                    raise conflict(name.replace("_", "-"), "none given" if old is None else str(old))
        publish(mark, json.dumps(now))
        yield


def classifier_of(number: int, out: Path) -> Path:
    return out / f"classifier-{number}"


def write_guard_file(out: Path, content: str | None, own: Collection[str]) -> None:
    """`own` has all that hardening could have written there."""
    file = out / GUARD_FILE
    if file.exists() and file.read_bytes() not in map(str.encode, own):
        raise TrustgapError(f"{file} is not as hardening wrote it; move it away, and repeat the command.")
    if content:
        publish(file, content)
    else:  # so that nobody ships an earlier answer as this one
        file.unlink(missing_ok=True)
