"""Decodes many jobs as one growing tree, in which no token is computed twice.

A branch is a sequence in the cache, with the jobs whose tokens agree up to its end. It forks where
they part, be that in their prompts or in their samples. Nothing is ever rolled back, so recurrent
and sliding-window models work too.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trustgap.runtimes.decoding.context import BATCH, Context, Feed
from trustgap.runtimes.decoding.job import Job, advance

STEM = 0  # the sequence that keeps what all the prompts start with


@dataclass
class Branch:
    sequence: int
    position: int
    jobs: list[Job]
    run: Sequence[int]  # the tokens from `position` that all its jobs share


class Tree:
    def __init__(self, context: Context, jobs: Sequence[Job]) -> None:
        self._context = context
        self._queue = deque(sorted(jobs, key=lambda job: job.request.prompt.tokens))
        self._free = list(range(context.sequences - 1, STEM, -1))
        self._branches: list[Branch] = []
        self._waves: list[list[Job]] = []  # the jobs in flight, by when they were let in
        # Short of the last token, whose logits the stem does not keep.
        self._stem = shared([job.request.prompt.tokens[:-1] for job in jobs])

    def grow(self) -> Iterator[list[Job]]:
        """Yields the jobs that each step finishes."""
        for start in range(0, len(self._stem), BATCH):
            self._context.step([Feed(STEM, start, self._stem[start : start + BATCH], False)])
            yield []
        while self._queue or self._branches:
            self._admit()
            yield list(self._step())

    def _admit(self) -> None:
        """Lets in a wave of jobs, each sure of a sequence and of cells for its longest reply."""
        self._waves = [live for wave in self._waves if (live := [job for job in wave if not job.reply])]
        capacity = self._context.sequences - 1
        seats = capacity - sum(map(len, self._waves))
        # Waves share only the stem, so wait until a large one fits.
        if not self._queue or seats < capacity // 2:
            return
        capacity = self._context.cells - len(self._stem)
        room = capacity - sum(sum(self._cells(wave)) for wave in self._waves)
        if room < capacity // 2:
            return
        wave = []
        for cells in self._cells([self._queue[index] for index in range(min(seats, len(self._queue)))]):
            if (room := room - cells) < 0:
                break
            wave.append(self._queue.popleft())
        if wave:
            self._waves.append(wave)
            self._branches += [
                self._fork(STEM, len(self._stem), jobs) for jobs in _split(wave, len(self._stem))
            ]

    def _cells(self, wave: Sequence[Job]) -> Iterator[int]:
        """What each job of a sorted wave may add to the cache."""
        previous = self._stem
        for job in wave:
            prompt = job.request.prompt.tokens
            yield len(prompt) - len(shared([previous, prompt])) + job.request.sampling.max_tokens
            previous = prompt

    def _step(self) -> Iterator[Job]:
        # Prompts go in steps of their own: llama.cpp limits attention to each sequence's own cells
        # only when all the sequences of a step add equally many tokens.
        reading = [branch for branch in self._branches if len(branch.run) > 1]
        feeds: dict[int, Feed] = {}
        room = BATCH
        for branch in reading or self._branches:
            if tokens := branch.run[:room]:
                room -= len(tokens)
                end = branch.position + len(tokens)
                wanted = any(not job.upcoming(end) for job in branch.jobs)
                feeds[branch.sequence] = Feed(branch.sequence, branch.position, tokens, wanted)
        logits = self._context.step(list(feeds.values()))

        fed = [branch for branch in self._branches if branch.sequence in feeds]
        self._branches = [branch for branch in self._branches if branch.sequence not in feeds]
        for branch in fed:
            end = branch.position + len(feeds[branch.sequence].tokens)
            if waiting := [job for job in branch.jobs if not job.upcoming(end)]:
                advance(waiting, logits[branch.sequence], end)
                yield from (job for job in waiting if job.reply)
            self._extend(branch.sequence, end, [job for job in branch.jobs if not job.reply])

    def _extend(self, sequence: int, position: int, jobs: list[Job]) -> None:
        if not jobs:
            self._context.drop(sequence)
            self._free.append(sequence)
            return
        first, *others = _split(jobs, position)
        self._branches.append(_branch(sequence, position, first))
        self._branches += [self._fork(sequence, position, group) for group in others]

    def _fork(self, parent: int, position: int, jobs: list[Job]) -> Branch:
        sequence = self._free.pop()
        self._context.fork(parent, sequence)
        return _branch(sequence, position, jobs)


def _branch(sequence: int, position: int, jobs: list[Job]) -> Branch:
    return Branch(sequence, position, jobs, shared([tuple(job.upcoming(position)) for job in jobs]))


def _split(jobs: Sequence[Job], position: int) -> list[list[Job]]:
    by_token = defaultdict(list)
    for job in jobs:
        by_token[job.upcoming(position)[0]].append(job)
    return list(by_token.values())


def shared(runs: Sequence[tuple[int, ...]]) -> tuple[int, ...]:
    """The longest prefix of them all."""
    low, high = min(runs), max(runs)
    return low[: next((index for index, token in enumerate(low) if token != high[index]), len(low))]
