"""Describes a build that is a folder of files."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.models.cache import fingerprint
from trustgap.models.kinds import precision_of
from trustgap.models.templates import no_template
from trustgap.models.vocabulary import chat_template


def path_in(source: str) -> str:
    """What follows a runtime's prefix."""
    return source.partition(":")[2].strip()


def template_of(source: str, folders: Sequence[Path]) -> str:
    if not (template := next(filter(None, map(chat_template, folders)), "")):
        raise no_template(source)
    return template


def facts(source: str, files: Sequence[Path], weights: Counter[str], bits: float) -> dict[str, Any]:
    """Fields of a Build, from how many weights there are of each type and the bits that they take in all."""
    if not (total := weights.total()):
        raise TrustgapError(f"{source} holds no weights; download or save it again.")
    return {
        "sha256": fingerprint(files),
        "precision": precision_of(weights),
        "bits_per_weight": round(bits / total, 2),
        "size": sum(file.stat().st_size for file in files),
    }
