"""Reads a model's small files within fixed limits, and words what is wrong with any of them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from stat import S_ISREG
from textwrap import shorten
from typing import Any

from trustgap.errors import TrustgapError
from trustgap.inputs import MAX_DEPTH, UnreadableError, check_depth

LARGEST = 16 << 20  # bytes; a tokenizer_config.json with thousands of added tokens has about 1 MB
_LARGEST_TOKENIZER = 128 << 20  # Gemma's has 33 MB
MOST_VALUES = 4_000_000  # in one file; Gemma's tokens and merges come to about 2 million
MOST_TENSORS = 100_000  # in one file


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    """Stricter than `inputs.opened`: a repository could hold a link to a pipe that never ends."""
    try:
        if not S_ISREG(path.stat().st_mode):
            raise OSError(0, "it is not a plain file")
        file = path.open("rb")
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}); restore the file.") from error
    with file:
        yield file


def read_text(path: Path) -> str:
    limit = _LARGEST_TOKENIZER if path.name == "tokenizer.json" else LARGEST
    with opened(path) as file:
        if (size := path.stat().st_size) > limit:
            raise damaged(path, f"it has over {limit >> 20} MB")
        return decoded(path, file.read(size))


def decoded(path: Path, data: bytes) -> str:
    """From UTF-8 or -16, with or without a BOM."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise damaged(path, "it is not text") from error


def parse_json(text: str, **options: Any) -> Any:
    """Raises a ValueError for anything but JSON within the limits."""
    if sum(map(text.count, ",[{")) > MOST_VALUES:
        raise ValueError(f"it has over {MOST_VALUES:,} values")
    try:
        check_depth(document := json.loads(text, **options))
    except (RecursionError, UnreadableError):
        raise ValueError(f"it nests over {MAX_DEPTH} deep") from None
    return document


def damaged(path: Path, cause: object) -> TrustgapError:
    return TrustgapError(f"{path} is damaged ({brief(cause)}); download or save it again.")


def brief(cause: object) -> str:
    """A library's complaint, to fit in one sentence."""
    words = (word[:150] for word in str(cause)[:2000].split())
    return shorten(" ".join(words), 200, placeholder=" ...") or type(cause).__name__
