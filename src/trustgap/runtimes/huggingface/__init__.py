"""transformers, in this process."""

from collections.abc import Iterator
from contextlib import contextmanager

from trustgap.core import Build
from trustgap.extras import needing
from trustgap.runtimes.decoding.context import Context
from trustgap.runtimes.decoding.runtime import Decoder
from trustgap.runtimes.decoding.tokenizer import TokenizerFile

with needing("hf"):
    import torch
    import transformers

    from trustgap.runtimes.huggingface.builds import Folders, find, is_intact
    from trustgap.runtimes.huggingface.contexts import contexts_for
    from trustgap.runtimes.huggingface.model import load_model, placement

__all__ = ["find", "is_intact", "start"]


class Transformers(Decoder):
    def __init__(self, build: Build) -> None:
        self._folders = Folders.of(build)
        super().__init__(build, TokenizerFile(build, self._folders.both, self._folders.settings()))
        self._device, self._dtype = placement(build.precision)
        precision = str(self._dtype).removeprefix("torch.")
        self.engine = f"transformers {transformers.__version__} ({self._device}, {precision})"

    @contextmanager
    def contexts(self, longest: int, total: int) -> Iterator[list[Context]]:
        threads = torch.get_num_threads()
        contexts = contexts_for(load_model(self._folders, self._device, self._dtype), longest, total)
        try:
            yield contexts
        finally:
            torch.set_num_threads(threads)
            contexts.clear()
            if self._device != "cpu":
                getattr(torch, self._device).empty_cache()


start = Transformers
