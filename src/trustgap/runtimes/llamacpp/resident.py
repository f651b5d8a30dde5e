"""A model that stays loaded and answers one request at a time, for each of several threads."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from threading import Lock, Semaphore

import llama_cpp

from trustgap.core import Build, Reply, Request
from trustgap.machine import cores
from trustgap.runtimes.decoding.cache import shared
from trustgap.runtimes.decoding.context import Feed
from trustgap.runtimes.decoding.job import Job, advance
from trustgap.runtimes.llamacpp import LlamaCpp
from trustgap.runtimes.llamacpp.context import Context, load_model, start_context

# Logits depend slightly on a batch's make-up. Prompts are always read in the same blocks, and only
# whole blocks are kept, so a reply does not depend on what was asked before it.
BLOCK = 16


class _Seat:
    """A context, and the start of its last prompt."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._kept: tuple[int, ...] = ()

    def answer(self, job: Job) -> Reply:
        prompt = job.request.prompt.tokens
        # Short of the last token, whose logits are not kept.
        position = self._context.rewind(0, len(shared([self._kept, prompt[:-1]])) // BLOCK * BLOCK)
        self._kept = ()  # should a step fail
        while job.reply is None:
            tokens = job.upcoming(position)[:BLOCK]
            end = position + len(tokens)
            if logits := self._context.step([Feed(0, position, tokens, not job.upcoming(end))]):
                advance([(job, logits[0])])
            position = end
        self._kept = prompt[:-1]
        return job.reply


class Resident(LlamaCpp):
    def __init__(self, build: Build, cells: int) -> None:
        """`cells` is the most tokens that a prompt and its reply will have."""
        super().__init__(build)
        self._stack = ExitStack()
        # Not at exit, when a call that ran out of time may still be decoding.
        weakref.finalize(self, self._stack.close).atexit = False
        self._model = load_model(build)
        self._stack.callback(llama_cpp.llama_model_free, self._model)
        self._params = llama_cpp.llama_context_default_params()
        self._params.n_ctx = cells
        self._params.n_batch = self._params.n_ubatch = BLOCK
        self._params.n_outputs_max = self._params.n_threads = self._params.n_threads_batch = 1
        self._params.swa_full = True  # a sliding window must not overwrite cells that are rewound to
        self._lock, self._cores = Lock(), Semaphore(cores())
        self._idle = [self._new_seat()]

    def generate(self, requests: Sequence[Request]) -> Iterator[tuple[Request, Reply]]:
        for request in requests:
            with self._seat() as seat:
                reply = seat.answer(Job(request, self.vocabulary))
            yield request, reply

    @contextmanager
    def _seat(self) -> Iterator[_Seat]:
        """Seats are added as calls overlap, up to one a core: more would only take memory."""
        with self._cores:
            with self._lock:
                seat = self._idle.pop() if self._idle else self._new_seat()
            try:
                yield seat
            finally:
                self._idle.append(seat)

    def _new_seat(self) -> _Seat:
        return _Seat(start_context(self._stack, self._model, self.build, self._params))
