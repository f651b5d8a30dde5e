"""What a context's sequences hold, so that a new prompt starts from the longest prefix that is there."""

from bisect import bisect
from collections.abc import Sequence
from itertools import count, islice
from typing import NamedTuple

from trustgap.runtimes.decoding.context import Context, Feed, Logits

Tokens = tuple[int, ...]


class Prefix(NamedTuple):
    sequence: int | None  # None for the empty prefix
    length: int


class _Held(NamedTuple):
    tokens: Tokens = ()
    cells: tuple[int, ...] = ()  # a number for each token, which its forks share


class Cache:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._held: dict[int, _Held] = {}
        self._free = list(range(context.sequences))[::-1]
        self._numbers = count()

    def step(self, feeds: Sequence[Feed]) -> Logits:
        for feed in feeds:
            tokens, cells = self._held[feed.sequence]
            new = islice(self._numbers, len(feed.tokens))
            self._held[feed.sequence] = _Held((*tokens, *feed.tokens), (*cells, *new))
        return self._context.step(feeds)

    def longest_prefix(self, tokens: Tokens) -> Prefix:
        found = [Prefix(sequence, len(shared([own.tokens, tokens]))) for sequence, own in self._held.items()]
        usable = (
            prefix
            for prefix, own in zip(found, self._held.values(), strict=True)
            if prefix.length and (self._context.rewinds or prefix.length == len(own.tokens))
        )
        return max(usable, key=lambda prefix: prefix.length, default=Prefix(None, 0))

    def cells(self, prefix: Prefix) -> tuple[int, ...]:
        return () if prefix.sequence is None else self._held[prefix.sequence].cells[: prefix.length]

    def fork(self, prefix: Prefix) -> int:
        """A new sequence that starts with the prefix."""
        sequence = self._free.pop()
        self._held[sequence] = _Held()
        if prefix.sequence is not None:
            self._context.fork(prefix.sequence, sequence, prefix.length)
            self._held[sequence] = _Held(
                self._held[prefix.sequence].tokens[: prefix.length], self.cells(prefix)
            )
        return sequence

    def drop(self, sequence: int) -> None:
        self._context.drop(sequence)
        del self._held[sequence]
        self._free.append(sequence)


def shared(runs: Sequence[Tokens]) -> Tokens:
    """The longest prefix of them all."""
    low, high = min(runs), max(runs)
    return low[: bisect(range(1, len(low) + 1), False, key=lambda end: low[:end] != high[:end])]
