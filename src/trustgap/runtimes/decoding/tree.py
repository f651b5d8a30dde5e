"""Decodes many jobs as one growing tree, in which no token is computed twice.

A branch is a sequence in the cache, with the jobs whose tokens agree up to its end. It forks where
they part, be that in their prompts or in their samples. Jobs come in waves as others finish, and
each starts from what the cache still has: its neighbour's prompt, or its conversation so far.
A job that outgrows its room pauses, and comes back with more in the next wave.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from trustgap.runtimes.decoding.cache import Cache, Prefix, Tokens, shared
from trustgap.runtimes.decoding.context import Context, Feed
from trustgap.runtimes.decoding.job import Job, advance

REFILL = 3 / 4  # the share of jobs left when the next wave comes in; prompts are cheaper read together
ROWS = 4  # llama.cpp multiplies 4-bit weights by so many tokens at once, and by the rest at half the speed


@dataclass
class Branch:
    sequence: int
    position: int
    jobs: list[Job]

    def __post_init__(self) -> None:
        upcoming = [tuple(job.upcoming(self.position)) for job in self.jobs]
        self.run = shared(upcoming)  # the next tokens, as far as all its jobs have them
        self.reading = max(map(len, upcoming)) > 1


class Tree:
    def __init__(self, context: Context, jobs: Sequence[Job]) -> None:
        self._cache, self._cells, self._batch = Cache(context), context.cells, context.batch
        # Besides the stem, each job needs a sequence, and the one that it leaves may wait for the next wave.
        self._seats = (context.sequences - 1) // 2
        self._queue = deque(sorted(jobs, key=lambda job: job.request.prompt.tokens))
        self._branches: list[Branch] = []
        self._left: list[int] = []  # the sequences of finished jobs
        self._full = 0  # jobs in flight when the last wave had come in
        # What all the prompts start with. A recurrent model can fork nowhere but at a sequence's end.
        self._stem = Prefix(None, 0)

    def grow(self) -> Iterator[list[Job]]:
        """Yields the jobs that each step finishes."""
        stem, sequence = shared([_before_logits(job) for job in self._queue]), self._cache.fork(self._stem)
        for start in range(0, len(stem), self._batch):
            self._cache.step([Feed(sequence, start, stem[start : start + self._batch], False)])
            yield []
        self._stem = Prefix(sequence, len(stem))
        while self._queue or self._branches:
            if self._queue and self._in_flight() <= REFILL * self._full and not self._reading():
                self._admit()
            finished = self._step() if self._branches else []
            # A later turn that would not fit is left to whoever asked.
            following = filter(None, (job.next_turn() for job in finished))
            self._queue.extendleft(job for job in following if job.longest + len(stem) <= self._cells)
            yield finished

    def _in_flight(self) -> int:
        return sum(len(branch.jobs) for branch in self._branches)

    def _reading(self) -> list[Branch]:
        return [branch for branch in self._branches if branch.reading]

    def _admit(self) -> None:
        """Lets in a wave of jobs, each sure of a sequence and of cells for its room."""
        held = [self._stem, *(Prefix(branch.sequence, branch.position) for branch in self._branches)]
        kept = {cell for prefix in held for cell in self._cache.cells(prefix)}
        promised = sum(job.length - branch.position for branch in self._branches for job in branch.jobs)
        wave: dict[Tokens, tuple[Prefix, list[Job]]] = {}
        for _ in range(min(self._seats - self._in_flight(), len(self._queue))):
            job = self._queue[0]
            prompt, prefix = job.known, self._cache.longest_prefix(_before_logits(job))
            prefix, jobs = wave.get(start := prompt[: prefix.length + 1], (prefix, []))
            kept.update(self._cache.cells(prefix))
            promised += job.length - (len(shared([jobs[-1].known, prompt])) if jobs else prefix.length)
            if len(kept) + promised > self._cells:
                break
            wave[start] = prefix, [*jobs, self._queue.popleft()]
        self._branches += [self._fork(prefix, jobs) for prefix, jobs in wave.values()]
        while self._left:
            self._cache.drop(self._left.pop())
        self._full = self._in_flight()

    def _step(self) -> list[Job]:
        feeds = {feed.sequence: feed for feed in self._feeds()}
        logits = self._cache.step(list(feeds.values()))
        fed = [branch for branch in self._branches if branch.sequence in feeds]
        ends = {sequence: feed.position + len(feed.tokens) for sequence, feed in feeds.items()}
        waiting = [
            (job, logits[branch.sequence])
            for branch in fed
            for job in branch.jobs
            if not job.upcoming(ends[branch.sequence])
        ]
        advance(waiting)
        # In place, so that neighbours are read in the same step: a step's tokens look at all its cells.
        self._branches = [
            grown
            for branch in self._branches
            for grown in (
                self._extend(branch, ends[branch.sequence]) if branch.sequence in feeds else [branch]
            )
        ]
        self._queue.extendleft([job.widen() for job, _ in waiting if job.paused])
        return [job for job, _ in waiting if job.reply]

    def _feeds(self) -> Iterator[Feed]:
        # Prompts go in steps of their own: llama.cpp limits attention to each sequence's own cells
        # only when all the sequences of a step add equally many tokens.
        count = len(self._branches)
        room = self._batch
        for branch in (
            self._reading() or self._branches[: count - count % ROWS if count > 4 * ROWS else count]
        ):
            if tokens := branch.run[:room]:
                room -= len(tokens)
                wanted = any(not job.upcoming(branch.position + len(tokens)) for job in branch.jobs)
                yield Feed(branch.sequence, branch.position, tokens, wanted)

    def _extend(self, branch: Branch, end: int) -> list[Branch]:
        by_token = defaultdict(list)
        for job in branch.jobs:
            if not (job.reply or job.paused):
                by_token[job.upcoming(end)[0]].append(job)
        if not by_token:
            self._left.append(branch.sequence)
            return []
        first, *others = by_token.values()
        parent = Prefix(branch.sequence, end)
        return [Branch(branch.sequence, end, first), *(self._fork(parent, jobs) for jobs in others)]

    def _fork(self, prefix: Prefix, jobs: list[Job]) -> Branch:
        return Branch(self._cache.fork(prefix), prefix.length, jobs)


def _before_logits(job: Job) -> Tokens:
    """Its tokens short of the last, whose logits no cache keeps."""
    return job.known[:-1]
