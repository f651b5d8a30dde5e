"""Cuts one build's requests into shards, each of which one core answers in one batch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import accumulate

from trustgap.core import Request
from trustgap.runtimes.decoding.cache import shared

TOKENS = 8192  # to read and write, at most: about 50 long replies, which fill a batch


def shards(requests: Iterable[Request]) -> list[list[Request]]:
    """Runs of neighbours in the prefix tree.

    Logits depend slightly on a batch's make-up, so the cuts depend on the requests alone, and never on the cluster:
    equal builds then give equal replies, whoever runs them.
    """
    ordered = sorted(requests, key=lambda request: (request.prompt.tokens, request.noise, request.choices))
    prompts = [request.prompt.tokens for request in ordered]
    overlaps = [len(shared(pair)) for pair in zip([(), *prompts], prompts, strict=False)]
    costs = (
        len(request.prompt.tokens) - overlap + written(request)
        for request, overlap in zip(ordered, overlaps, strict=True)
    )
    before = list(accumulate(costs, initial=0))
    cut, start = [], 0
    while start < len(ordered):
        end = max(start + 1, bisect_right(before, before[start] + TOKENS) - 1)
        if end < len(ordered):
            # Where neighbours share least, once the shard is half full.
            half = min(end, max(start + 1, bisect_left(before, before[start] + TOKENS / 2)))
            end = min(range(end, half - 1, -1), key=overlaps.__getitem__)
        cut.append(ordered[start:end])
        start = end
    return cut


def written(request: Request) -> int:
    """About the most tokens that follow the prompt. A choice has no more than it has characters."""
    return 1 + request.usual_length + request.whole * sum(map(len, request.choices))
