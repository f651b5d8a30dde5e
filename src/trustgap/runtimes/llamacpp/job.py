"""One request in flight: what its logits mean, and when it is finished."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from trustgap.core import Reply, Request, Sampling, Stop
from trustgap.runtimes.llamacpp.sampler import sample, weights
from trustgap.runtimes.llamacpp.vocabulary import Vocabulary


class Job:
    def __init__(self, request: Request, vocabulary: Vocabulary) -> None:
        self.request = request
        self.reply: Reply | None = None
        self._vocabulary = vocabulary
        self._written = list(request.written)
        self._bytes = request.prompt.opening.encode() + b"".join(map(vocabulary.piece, request.written))

    def upcoming(self, position: int) -> Sequence[int]:
        """The known tokens from a position on. There are none where the job waits for logits."""
        prompt = self.request.prompt.tokens
        return prompt[position:] if position < len(prompt) else self._written[position - len(prompt) :]

    def write(self, token: int) -> None:
        if self._vocabulary.ends_reply(token):
            return self.finish("end")
        self._written.append(token)
        self._bytes += self._vocabulary.piece(token)
        settled = self.request.settled
        if len(self._written) >= self.request.sampling.max_tokens:
            return self.finish("length")
        if settled and settled(self._bytes.decode(errors="ignore"), len(self._written)):
            return self.finish("settled")
        return None

    def read_choices(self, logits: NDArray[np.float32]) -> None:
        mass = weights(logits).astype(np.float64)
        starts = [self._vocabulary.first_tokens(choice) for choice in self.request.choices]
        # A token that could begin two of the choices speaks for neither.
        own = [[token for token in start if sum(token in other for other in starts) == 1] for start in starts]
        self.reply = Reply("", probabilities=tuple(float(mass[tokens].sum() / mass.sum()) for tokens in own))

    def finish(self, stop: Stop) -> None:
        self.reply = Reply(self._bytes.decode(errors="replace"), stop, tuple(self._written))


def advance(jobs: Sequence[Job], logits: NDArray[np.float32], position: int) -> None:
    """Gives the logits at a position to the jobs that wait for them."""
    draws: dict[tuple[Sampling, int], list[Job]] = defaultdict(list)
    broken = not np.isfinite(logits.max())
    for job in jobs:
        if broken:
            job.finish("error")
        elif job.request.choices:
            job.read_choices(logits)
        else:
            # Noise goes by the place in the reply, so arms share it even if their prompts differ in length.
            draws[job.request.sampling, position - len(job.request.prompt.tokens)].append(job)
    for (sampling, place), group in draws.items():
        tokens = sample(logits, sampling, [job.request.noise for job in group], place)
        for job, token in zip(group, tokens, strict=True):
            job.write(token)
