"""llama.cpp, in this process."""

from contextlib import AbstractContextManager

import llama_cpp

from trustgap import models
from trustgap.core import Build
from trustgap.runtimes.decoding.runtime import Decoder
from trustgap.runtimes.llamacpp.context import FULL_CACHE, Context, open_contexts
from trustgap.runtimes.llamacpp.vocabulary import Vocabulary


class LlamaCpp(Decoder):
    engine = f"llama-cpp-python {llama_cpp.__version__}"

    def __init__(self, build: Build, cache: str = FULL_CACHE) -> None:
        """`cache` is the type in which keys and values are kept, such as q8_0."""
        super().__init__(build, Vocabulary(build))
        self._cache = cache

    def contexts(self, longest: int, total: int) -> AbstractContextManager[list[Context]]:
        return open_contexts(self.build, longest, total, self._cache)


find, is_intact, start = models.load, models.is_intact, LlamaCpp
