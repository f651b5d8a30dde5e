"""ONNX Runtime GenAI, in this process and on the CPU."""

from contextlib import AbstractContextManager
from importlib.metadata import version
from pathlib import Path

from trustgap.core import Build
from trustgap.extras import needing
from trustgap.runtimes.decoding.runtime import Decoder
from trustgap.runtimes.decoding.tokenizer import TokenizerFile

with needing("onnx"):
    from trustgap.runtimes.onnx.builds import find, is_intact, settings_in
    from trustgap.runtimes.onnx.context import VERSION, Rewinding, open_contexts

__all__ = ["find", "is_intact", "start"]


class Onnx(Decoder):
    engine = f"onnxruntime-genai {VERSION}, onnxruntime {version('onnxruntime')}"

    def __init__(self, build: Build) -> None:
        folder = Path(build.file)
        super().__init__(build, TokenizerFile(build, [folder], [settings_in(folder)]))

    def contexts(self, longest: int, total: int) -> AbstractContextManager[list[Rewinding]]:
        return open_contexts(self.build, longest)


start = Onnx
