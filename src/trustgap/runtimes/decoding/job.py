"""One request in flight: what its logits mean, and when it is finished."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Reply, Request, Sampling, Stop, Timing
from trustgap.runtimes.decoding.sampler import Draw, sample, weights
from trustgap.runtimes.decoding.vocabulary import Vocabulary

TURNS = 4  # in a conversation that goes on
FIRST_ROOM = 64  # tokens of cache that a reply starts with; it doubles as the reply needs more
PHRASE, LOOP = 6, 48  # tokens: a reply loops once so many in a row end a phrase that it has had twice before
NEVER = -1e4  # a token's log-probability, where JSON could not hold minus infinity


class Job:
    def __init__(self, request: Request, vocabulary: Vocabulary) -> None:
        self.request = request
        self.reply: Reply | None = None
        self._vocabulary = vocabulary
        self._written = list(request.written)
        self.started = self._first = time.perf_counter()
        self._bytes = request.prompt.opening.encode() + b"".join(map(vocabulary.piece, request.written))
        self._room, self._head = 0, len(self._bytes)
        self._phrases: Counter[tuple[int, ...]] = Counter()
        self._repeated = 0
        self.widen()

    @property
    def known(self) -> tuple[int, ...]:
        """Its prompt, and what it has written."""
        return (*self.request.prompt.tokens, *self._written) if self._written else self.request.prompt.tokens

    @property
    def length(self) -> int:
        """The most tokens that it can come to before it pauses."""
        return len(self.request.prompt.tokens) + self._room

    @property
    def longest(self) -> int:
        """The most tokens that it can come to in the end."""
        return len(self.request.prompt.tokens) + self.request.sampling.max_tokens

    @property
    def paused(self) -> bool:
        """Whether it has used up its room. Few replies get long, so room for the longest would mostly lie idle."""
        return not self.reply and 0 < self._room <= len(self._written)

    def widen(self) -> "Job":
        self._room = min(self.request.sampling.max_tokens, max(FIRST_ROOM, 2 * len(self._written)))
        return self

    @property
    def turns(self) -> int:
        """A guess, for sharing out work and room."""
        return TURNS if self.request.then else 1

    def next_turn(self) -> "Job | None":
        request = self.reply and self.request.then and self.request.then(self.reply)
        return Job(request, self._vocabulary) if request else None

    def upcoming(self, position: int) -> Sequence[int]:
        """The known tokens from a position on. There are none where the job waits for logits."""
        prompt = self.request.prompt.tokens
        return prompt[position:] if position < len(prompt) else self._written[position - len(prompt) :]

    def draw(self, logits: NDArray[np.float32]) -> Draw:
        # Noise goes by the place in the reply, so arms share it even if their prompts differ in length.
        return Draw(logits, self.request.sampling, self.request.noise, len(self._written))

    def write(self, token: int) -> None:
        if not self._written:
            self._first = time.perf_counter()
        if self._vocabulary.ends_reply(token):
            return self.finish("end")
        self._written.append(token)
        self._bytes += self._vocabulary.piece(token)
        if len(self._written) == self.request.head:
            self._head = len(self._bytes)
        settled, stop = self.request.settled, self.request.prompt.stop.encode()
        if stop and stop in self._bytes:
            self._bytes = self._bytes.partition(stop)[0]
            return self.finish("end")
        if len(self._written) >= self.request.sampling.max_tokens or self._loops():
            return self.finish("length")
        if settled and settled(self._bytes.decode(errors="ignore"), len(self._written)):
            return self.finish("settled")
        return None

    def _loops(self) -> bool:
        """Whether a reply that is being read on only repeats itself. Small models' longest mostly do, to the end."""
        if not 0 < self.request.head < self.request.sampling.max_tokens:
            return False
        self._phrases[phrase := tuple(self._written[-PHRASE:])] += 1
        self._repeated = self._repeated + 1 if self._phrases[phrase] > 2 else 0
        return self._repeated >= LOOP and len(self._written) >= self.request.head

    def read_choices(self, logits: NDArray[np.float32]) -> None:
        mass = weights(logits).astype(np.float64)
        starts = [self._vocabulary.first_tokens(choice) for choice in self.request.choices]
        # A token that could begin two of the choices speaks for neither.
        own = [[token for token in start if sum(token in other for other in starts) == 1] for start in starts]
        self.reply = Reply("", probabilities=tuple(float(mass[tokens].sum() / mass.sum()) for tokens in own))

    def finish(self, stop: Stop) -> None:
        drawn = len(self._written) + (stop == "end")
        timing = Timing(self._first - self.started, time.perf_counter() - self._first, drawn)
        goes_on = 0 < self.request.head < len(self._written)
        head = len(self._bytes[: self._head].decode(errors="replace")) if goes_on else None
        text = self._bytes.decode(errors="replace")
        self.reply = Reply(text, stop, tuple(self._written), timing=timing, head=head)


class Choice(Job):
    """Writes one of a request's choices whatever the logits say, and adds up how likely that was."""

    def __init__(self, asked: Request, choice: str, vocabulary: Vocabulary) -> None:
        self._tokens = vocabulary.continuation(choice)
        super().__init__(replace(asked, sampling=Sampling(0, len(self._tokens))), vocabulary)
        self.asked, self.siblings, self.log_probability = asked, [self], 0.0

    def follow(self, log_probabilities: NDArray[np.float32]) -> None:
        self._written.append(token := self._tokens[len(self._written)])
        self.log_probability += max(float(log_probabilities[token]), NEVER)
        if len(self._written) == len(self._tokens):
            self.finish("end")


def jobs_of(requests: Iterable[Request], vocabulary: Vocabulary) -> Iterator[Job]:
    for request in requests:
        if not request.whole:
            yield Job(request, vocabulary)
            continue
        choices = [Choice(request, choice, vocabulary) for choice in request.choices]
        for choice in choices:
            choice.siblings = choices
        yield from choices


def replies_of(finished: Iterable[Job]) -> Iterator[tuple[Request, Reply]]:
    """A request with whole choices is answered once the last of them has come."""
    come: Counter[Request] = Counter()
    for job in finished:
        assert job.reply is not None
        if not isinstance(job, Choice):
            yield job.request, job.reply
            continue
        come[job.asked] += 1
        if come[job.asked] < len(job.siblings):
            continue
        if any(each.reply and each.reply.stop == "error" for each in job.siblings):
            yield job.asked, Reply("", "error")
        else:
            yield job.asked, Reply("", probabilities=tuple(each.log_probability for each in job.siblings))


def advance(waiting: Sequence[tuple[Job, NDArray[np.float32]]]) -> None:
    """Gives jobs the logits that follow all their known tokens."""
    draws = {}
    for job, logits in waiting:
        if not np.isfinite(logits.max()):
            job.finish("error")
        elif isinstance(job, Choice):
            job.follow(logits - logits.max() - np.log(weights(logits).sum()))
        elif job.request.choices:
            job.read_choices(logits)
        else:
            draws[job] = job.draw(logits)
    for job, token in zip(draws, sample(list(draws.values())), strict=True):
        job.write(token)
