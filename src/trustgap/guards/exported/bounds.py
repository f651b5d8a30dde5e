"""What the reference takes on trust, since an app ships its own export, and an audit may be given anyone's."""

import json
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from trustgap.errors import TrustgapError
from trustgap.guards.exported.manifest import FORMATS, MANIFEST, SEAL
from trustgap.guards.exported.stages import Json
from trustgap.guards.exported.vectors import VECTORS

MOST_BYTES = 100_000_000  # of a file that is parsed; the largest tokenizers have a third of it


def check_bounds(folder: Path, is_draft: bool = False) -> None:
    """Loading reads only files that the manifest's hash covers, and parses none that is huge."""
    _check_size(folder / MANIFEST)
    _check_size(folder / SEAL)
    try:
        if (manifest := json.loads((folder / MANIFEST).read_bytes()))["format"] not in FORMATS:
            return
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return  # `read_manifest` says what is wrong in both cases
    try:
        texts = [name for stage in manifest["stages"] for name in _texts_of(stage)]
        texts += [] if is_draft else [VECTORS]
        models = [
            stage[key] for stage in manifest["stages"] for key in ("model", "adapter") if stage.get(key)
        ]
        is_whole = manifest["stages"] and {*texts, *models} <= manifest["files"].keys()
    except (LookupError, TypeError, AttributeError):
        is_whole = False
    if not is_whole:
        raise TrustgapError(f"{folder} is unfinished, or its {MANIFEST} is damaged; copy or export it again.")
    for name in texts:
        _check_size(folder / name)


def _texts_of(stage: Json) -> Iterator[str]:
    if stage["kind"] == "classifier":
        from trustgap.encoders import ENCODER, TOKENIZER

        # Both are opened by these names, whatever the entry says.
        if (model := PurePosixPath(stage["model"])).name != ENCODER:
            raise LookupError(ENCODER)
        yield str(model.with_name(TOKENIZER))
    else:
        yield stage[{"rules": "rules", "moderator": "policy"}[stage["kind"]]]


def _check_size(file: Path) -> None:
    if file.exists() and (not file.is_file() or file.stat().st_size > MOST_BYTES):
        raise TrustgapError(
            f"{file} is not a plain file of at most {MOST_BYTES // 10**6} MB; copy or export the guard again."
        )
