"""Grows a tree in each context, side by side."""

import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event

from trustgap.runtimes.decoding.cache import shared
from trustgap.runtimes.decoding.context import Context
from trustgap.runtimes.decoding.job import Job
from trustgap.runtimes.decoding.tree import Tree

LANES = 4  # contexts that decode side by side, at most
PIECES = 16  # for each lane: enough to even out a wrong guess of their cost
WASTE = 0.05  # the most of a piece that may be read twice because of a cut, unless a lane would go short


def lanes_for(cores: int, most: int = LANES) -> int:
    """As many as share the cores evenly.

    Threads of one context wait for each other after every operation, which on a busy machine is most
    of their time. Lanes never wait, and one computes while another runs Python.
    """
    return max(count for count in range(1, max(1, min(most, LANES)) + 1) if cores % count == 0)


def run_lanes(contexts: Sequence[Context], jobs: Sequence[Job]) -> Generator[Job, None, None]:
    """Yields each job as it finishes. Closing it stops the lanes before their contexts are freed."""
    finished: SimpleQueue[list[Job] | BaseException | None] = SimpleQueue()  # None ends a lane
    stop, started = Event(), time.perf_counter()
    for job in jobs:
        job.started = started  # now that the weights are loaded

    def work(context: Context, share: list[Job]) -> None:
        try:
            for done in Tree(context, share).grow():
                finished.put(done)
                if stop.is_set():
                    return
            finished.put(None)
        except BaseException as error:
            finished.put(error)

    with ThreadPoolExecutor(len(contexts)) as pool:
        try:
            for _ in [
                pool.submit(work, *lane) for lane in zip(contexts, deal(jobs, len(contexts)), strict=False)
            ]:
                while (done := finished.get()) is not None:
                    if isinstance(done, BaseException):
                        raise done
                    yield from done
        finally:
            stop.set()


def deal(jobs: Sequence[Job], lanes: int) -> list[list[Job]]:
    """Shares jobs out evenly, keeping long prefixes together.

    They are dealt beforehand, not taken as lanes come free: logits depend slightly on a batch's
    make-up, and equal builds must give equal replies.
    """
    ordered = sorted(jobs, key=lambda job: job.request.prompt.tokens)
    prompts = [job.request.prompt.tokens for job in ordered]
    overlaps = [len(shared(pair)) for pair in zip([(), *prompts], prompts, strict=False)]
    # Replies mostly end early, and a written token costs about twice a read one.
    costs = [
        len(prompt) - overlap + (job.length - len(prompt)) * job.turns
        for job, prompt, overlap in zip(ordered, prompts, overlaps, strict=True)
    ]
    whole = sum(costs)
    largest = whole / (lanes * PIECES)
    pieces = []
    spans = [(0, len(ordered))]
    while spans:
        start, end = spans.pop()
        cost = sum(costs[start:end])
        # Cut where neighbours share least and, among such places, nearest to the middle.
        places = range(start + 1, end) if cost > largest else ()
        cut = min(places, key=lambda index: (overlaps[index], abs(2 * index - start - end)), default=0)
        if cut and (overlaps[cut] - overlaps[start] < WASTE * cost or 2 * lanes * cost > whole):
            spans += [(cut, end), (start, cut)]
        else:
            pieces.append((cost, start, end))
    shares: list[list[Job]] = [[] for _ in range(lanes)]
    loads = [0] * lanes
    for cost, start, end in sorted(pieces, reverse=True):
        lane = loads.index(min(loads))
        shares[lane] += ordered[start:end]
        loads[lane] += cost
    return [share for share in shares if share]
