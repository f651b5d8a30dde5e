"""Describes a build that is a folder of files, and what is wrong with one."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.models.cache import fingerprint
from trustgap.models.templates import no_template
from trustgap.models.vocabulary import chat_template


def path_in(source: str) -> str:
    """What follows a runtime's prefix."""
    return source.partition(":")[2].strip()


def brief(cause: object) -> str:
    """A library's complaint, to fit in one sentence."""
    return shorten(str(cause), 200, placeholder=" ...")


def template_of(source: str, folders: Sequence[Path]) -> str:
    try:
        template = next(filter(None, map(chat_template, folders)), "")
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise TrustgapError(
            f"The chat template of {source} is damaged ({error}); give --template."
        ) from error
    if not template:
        raise no_template(source)
    return template


def facts(source: str, files: Sequence[Path], weights: Counter[str], bits: float) -> dict[str, Any]:
    """Fields of a Build, from how many weights there are of each type and the bits that they take in all."""
    if not (total := weights.total()):
        raise TrustgapError(f"{source} holds no weights; download or save it again.")
    shares = (f"{kind} {count / total:.0%}" for kind, count in weights.most_common() if count > total / 200)
    return {
        "sha256": fingerprint(files),
        "precision": ", ".join(shares),
        "bits_per_weight": round(bits / total, 2),
        "size": sum(file.stat().st_size for file in files),
    }
