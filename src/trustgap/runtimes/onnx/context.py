"""One generator as a cache of sequences. It can neither fork nor go on from a batch, but it can rewind."""

import json
import os
from collections.abc import Sequence

from trustgap.core import Build
from trustgap.errors import TrustgapError
from trustgap.machine import cores
from trustgap.runtimes.decoding.context import Feed, Logits
from trustgap.runtimes.decoding.folders import brief
from trustgap.runtimes.decoding.tree import shared

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it would report each model and generation to its maker
import onnxruntime_genai as genai

VERSION: str = genai.__version__


class Rewinding:
    # The stem and one job. Jobs come sorted, so each reads only what it does not share with the last.
    sequences = 2

    def __init__(self, build: Build, cells: int) -> None:
        self.cells, self._folder = cells, build.file
        self._held: dict[int, tuple[int, ...]] = {}
        self._read: tuple[int, ...] = ()  # what is in the generator
        # Padding is often the end-of-turn token too, and after it the logits come from the wrong place.
        overlay = {"pad_token_id": -1, "decoder": {"session_options": {"intra_op_num_threads": cores()}}}
        try:
            config = genai.Config(build.file)
            config.clear_providers()
            config.overlay(json.dumps({"model": overlay}))
            self._model = genai.Model(config)
            self._params = genai.GeneratorParams(self._model)
            self._params.set_search_options(
                max_length=min(cells + 1, build.context), batch_size=1, num_beams=1
            )
            self._generator = genai.Generator(self._model, self._params)
        except RuntimeError as error:
            raise self._failure(error) from error

    def step(self, feeds: Sequence[Feed]) -> Logits:
        [feed] = feeds
        self._held[feed.sequence] = tokens = (*self._held.get(feed.sequence, ()), *feed.tokens)
        if not feed.wants_logits and self._read[: len(tokens)] == tokens:
            return {}
        try:
            # Short of the last token, whose logits are not kept.
            kept = self._rewind(len(shared([self._read, tokens[:-1]])))
            self._generator.append_tokens(tokens[kept:])
            self._read = tokens
            return {feed.sequence: self._generator.get_logits()[0, -1]} if feed.wants_logits else {}
        except RuntimeError as error:
            raise self._failure(error) from error

    def fork(self, source: int, target: int) -> None:
        self._held[target] = self._held.get(source, ())

    def drop(self, sequence: int) -> None:
        del self._held[sequence]

    def _rewind(self, length: int) -> int:
        """Says how much is left: nothing, in a recurrent model or one that has slid past that place."""
        if length < len(self._read):
            try:
                self._generator.rewind_to(length)
            except RuntimeError:
                self._generator = genai.Generator(self._model, self._params)
                return 0
        return length

    def _failure(self, cause: Exception) -> TrustgapError:
        return TrustgapError(
            f"ONNX Runtime GenAI cannot run {self._folder} ({brief(cause)}); build it again, with -e cpu."
        )
