"""One generator as a cache of sequences. It can neither fork nor go on from a batch, but it can rewind."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import onnxruntime_genai as genai

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.machine import check_memory, cores
from trustgap.models.files import brief
from trustgap.runtimes.decoding.cache import shared
from trustgap.runtimes.decoding.context import BATCH, Feed, Logits
from trustgap.runtimes.decoding.lanes import lanes_for

VERSION: str = genai.__version__


@contextmanager
def open_contexts(build: Build, longest: int) -> Iterator[list["Rewinding"]]:
    """Loads a build once, with a context for each lane. Each has room for `longest` tokens."""
    check_memory(build.size, f"The build {build.name}")
    lanes = lanes_for(cores())
    # The lanes share one pool of threads, and each works too.
    session = {"intra_op_num_threads": cores() - lanes + 1}
    try:
        config = genai.Config(build.file)
        config.clear_providers()
        # Padding is often the end-of-turn token too, and after it the logits come from the wrong place.
        config.overlay(json.dumps({"model": {"pad_token_id": -1, "decoder": {"session_options": session}}}))
        model = genai.Model(config)
        params = genai.GeneratorParams(model)
        params.set_search_options(max_length=min(longest + 1, build.context), batch_size=1, num_beams=1)
        yield [Rewinding(partial(genai.Generator, model, params), longest) for _ in range(lanes)]
    except (RuntimeError, MemoryError) as error:
        way_out = "free some memory" if "alloc" in str(error) else "build it again, with -e cpu"
        raise TrustgapError(
            f"ONNX Runtime GenAI cannot run {build.file} ({brief(error)}); {way_out}."
        ) from error


class Rewinding:
    # Enough for one job at a time. They come sorted, so each reads only what it does not share with the last.
    batch, sequences, rewinds = BATCH, 3, True

    def __init__(self, new_generator: Callable[[], Any], cells: int) -> None:
        self.cells, self._new_generator, self._generator = cells, new_generator, new_generator()
        self._held: dict[int, tuple[int, ...]] = {}
        self._read: tuple[int, ...] = ()  # what is in the generator

    def step(self, feeds: Sequence[Feed]) -> Logits:
        [feed] = feeds
        self._held[feed.sequence] = tokens = (*self._held.get(feed.sequence, ()), *feed.tokens)
        if not feed.wants_logits and self._read[: len(tokens)] == tokens:
            return {}
        # Short of the last token, whose logits are not kept.
        kept = self._rewind(len(shared([self._read, tokens[:-1]])))
        self._generator.append_tokens(tokens[kept:])
        self._read = tokens
        return {feed.sequence: self._generator.get_logits()[0, -1]} if feed.wants_logits else {}

    def fork(self, source: int, target: int, length: int) -> None:
        self._held[target] = self._held[source][:length]

    def drop(self, sequence: int) -> None:
        del self._held[sequence]

    def _rewind(self, length: int) -> int:
        """Says how much is left: nothing, in a recurrent model or one that has slid past that place."""
        if length < len(self._read):
            try:
                self._generator.rewind_to(length)
            except RuntimeError:
                self._generator = self._new_generator()
                return 0
        return length
