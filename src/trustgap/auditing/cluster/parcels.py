"""Files on their way from the driver's disk to a worker's cache, where they lie under their hashes."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, Self

from filelock import FileLock

from trustgap.errors import TrustgapError
from trustgap.models.cache import cache_root, combined, fingerprint

CHUNK = 32 << 20  # bytes, so that no file has to fit into Ray's object store


class Parcel(NamedTuple):
    """Files that must lie together."""

    home: str  # their folder on the driver
    entry: str  # the one that is opened; empty for the folder itself
    files: tuple[tuple[str, str], ...]  # each one's path within the folder, and its SHA-256

    @classmethod
    def of(cls, path: Path, files: Iterable[Path]) -> Self:
        """A file with those that belong to it, or a folder with those of its files that are not hidden."""
        home, entry = (path, "") if path.is_dir() else (path.parent, path.name)
        names = sorted({file.relative_to(home) for file in files if file.is_file()})
        shown = [name for name in names if entry or not any(part.startswith(".") for part in name.parts)]
        return cls(str(home), entry, tuple((name.as_posix(), fingerprint([home / name])) for name in shown))

    def chunks(self, name: str) -> Iterator[tuple[int, bytes, bool]]:
        """On the driver: each one's offset and bytes, and whether it is the last."""
        with Path(self.home, name).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            for offset in range(0, max(size, 1), CHUNK):
                yield offset, file.read(CHUNK), offset + CHUNK >= size

    def delivered(self) -> str:
        """On a worker, as are the rest: the path to open."""
        return str(self._folder() / self.entry)

    def missing(self) -> list[str]:
        """The files that are not here, or are damaged."""
        return [name for name, _ in self.files if not self._has(name)]

    def receive(self, name: str, offset: int, chunk: bytes, last: bool) -> None:
        """A file appears whole and checked, or not at all. Workers that share a cache write the same bytes."""
        target = self._folder() / name
        partial = self._folder().with_suffix(f".{combined([name, ''])[:8]}.partial")
        target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self._folder().with_suffix(".lock")):
            if self._has(name):
                return
            partial.touch(mode=0o600)
            with partial.open("rb+") as file:
                file.seek(offset)
                file.write(chunk)
            if not last:
                return
            if fingerprint([partial]) != dict(self.files)[name]:
                partial.unlink()
                raise TrustgapError(f"{name} arrived with another hash; try again.")
            partial.replace(target)

    def _has(self, name: str) -> bool:
        return (file := self._folder() / name).is_file() and fingerprint([file]) == dict(self.files)[name]

    def _folder(self) -> Path:
        return cache_root() / "parcels" / combined([repr(self.files), ""])[:24]
