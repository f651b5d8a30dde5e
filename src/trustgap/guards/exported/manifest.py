"""Reads an export's manifest, and checks that its files are the ones that were exported."""

import hashlib
import json
from pathlib import Path, PurePath
from typing import Any

from trustgap.errors import TrustgapError

FORMATS = (1, 2)  # the second undoes markup and more escapes, and knows more markings of reasoning
FORMAT = FORMATS[-1]
MANIFEST, SEAL = "manifest.json", "manifest.sha256"


def sha256_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def read_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise TrustgapError(
            f"{folder} has no {MANIFEST}; give the folder that `trustgap guard export` wrote."
        )
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
        if manifest["format"] not in FORMATS:
            raise TrustgapError(
                f"{folder} is an export of format {manifest['format']!r}, which needs a newer trustgap; upgrade it."
            )
        _check(folder, MANIFEST, (folder / SEAL).read_text("ascii")[:64])
        for name, file in manifest["files"].items():
            _check(folder, name, file["sha256"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = (
            f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else f"{MANIFEST} is damaged"
        )
        raise TrustgapError(f"Cannot read the export {folder} ({cause}); copy or export it again.") from error
    return manifest


def _check(folder: Path, name: str, sha256: str) -> None:
    if PurePath(name).anchor or ".." in PurePath(name).parts:
        raise ValueError("a file is outside the folder")
    if not (file := folder / name).is_file() or sha256_of(file) != sha256:
        raise TrustgapError(f"{file} is missing or has changed since the export; copy or export it again.")
