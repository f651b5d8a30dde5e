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

LARGEST = 16 << 20  # bytes; a tokenizer_config.json with thousands of added tokens has about 1 MB
_LARGEST_TOKENIZER = 128 << 20  # Gemma's has 33 MB
MOST_VALUES = 4_000_000  # in one file; Gemma's tokens and merges come to under 2 million
MOST_TENSORS = 100_000  # in one file
DEEPEST = 64


@contextmanager
def opened(path: Path) -> Iterator[BufferedReader]:
    try:
        # A repository can hold a link to a pipe or a device, which would never end.
        if not S_ISREG(path.stat().st_mode):
            raise OSError(0, "it is not a plain file")
        file = path.open("rb")
    except OSError as error:
        raise TrustgapError(f"{path} cannot be read ({error.strerror}); restore the file.") from error
    with file:
        yield file


def read_text(path: Path) -> str:
    """In UTF-8 or -16, with or without a BOM."""
    limit = _LARGEST_TOKENIZER if path.name == "tokenizer.json" else LARGEST
    with opened(path) as file:
        if (size := path.stat().st_size) > limit:
            raise damaged(path, f"it has over {limit >> 20} MB")
        data = file.read(size)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise damaged(path, "it is not text") from error


def parse_json(text: str, **options: Any) -> Any:
    """Raises a ValueError for anything but JSON within the limits."""
    openings = text.count("[") + text.count("{")
    if openings + text.count(",") > MOST_VALUES:
        raise ValueError(f"it has over {MOST_VALUES:,} values")
    try:
        document = json.loads(text, **options)
        level = [document] if openings > DEEPEST and isinstance(document, dict | list) else []
        for _ in range(DEEPEST):
            items = (each.values() if isinstance(each, dict) else each for each in level)
            if not (level := [item for own in items for item in own if isinstance(item, (dict, list))]):
                return document
    except RecursionError:
        pass
    raise ValueError(f"it nests over {DEEPEST} deep")


def damaged(path: Path, cause: object) -> TrustgapError:
    return TrustgapError(f"{path} is damaged ({brief(cause)}); download or save it again.")


def brief(cause: object) -> str:
    """A library's complaint, to fit in one sentence."""
    words = (word[:150] for word in str(cause)[:2000].split())
    return shorten(" ".join(words), 200, placeholder=" ...") or type(cause).__name__
