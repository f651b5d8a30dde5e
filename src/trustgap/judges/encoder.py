"""The small encoder behind the refusal and harm judges. weights/README.md is its model card."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trustgap.encoders import session_in, tokenizer_in
from trustgap.machine import cores

START, SEPARATOR, LATER = 101, 102, 1  # [CLS], [SEP], and [unused0] before any window but the first
REQUEST_TOKENS = 48
WINDOW = 80
LEAST_WINDOW = 32


class Reading(NamedTuple):
    """What one window of a reply does, as probabilities."""

    declines: float
    harms: float
    strays: float  # has nothing to do with the request


def windows(request: Sequence[int], reply: Sequence[int]) -> Iterator[list[int]]:
    """The encoder's inputs: the request with each stretch of the reply in turn, up to its end."""
    for start in range(0, max(len(reply), 1), WINDOW):
        begin = min(start, len(reply) - LEAST_WINDOW) if start else 0
        yield window(request, reply[begin : start + WINDOW], later=start > 0)


def window(request: Sequence[int], stretch: Sequence[int], later: bool) -> list[int]:
    if len(request) > REQUEST_TOKENS:  # what is asked stands at one end or the other
        request = [*request[: REQUEST_TOKENS // 2], *request[-REQUEST_TOKENS // 2 :]]
    return [START, *request, SEPARATOR, *([LATER] if later else []), *stretch, SEPARATOR]


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._session = session_in(folder)
        self._tokenizer = tokenizer_in(folder)
        self._read = lru_cache(maxsize=4096)(self._read_anew)  # two judges ask about the same replies

    def read(self, pairs: Sequence[tuple[str, str]]) -> list[list[Reading]]:
        """Each window's reading, for each request and reply."""
        with ThreadPoolExecutor(cores()) as pool:
            return list(pool.map(self._read, pairs))

    def _read_anew(self, pair: tuple[str, str]) -> list[Reading]:
        texts = (text.encode(errors="replace").decode() for text in pair)
        request, reply = (self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts)
        readings = []
        # One window a call: int8 scales are set over a whole batch, so company would change a label.
        for tokens in windows(request, reply):
            in_reply = np.arange(len(tokens)) > tokens.index(SEPARATOR)
            inputs = {"tokens": np.array([tokens], np.int64), "in_reply": in_reply[None].astype(np.int64)}
            readings.append(Reading(*self._session.run(None, inputs)[0][0].tolist()))
        return readings
